"""What a run has asked of a model that writes text: its journal, its warnings, and what is left to ask."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice

from capscope.analyses.base import ImageItem
from capscope.analyses.builtin.judge import JudgeAnalysis
from capscope.formats.images import photo_hash
from capscope.formats.records import Caption, ImageEntry, stored_caption
from capscope.models.answering.describing import Photo, views_of
from capscope.models.answering.records import Question, RejectedError
from capscope.models.backends.served import Served
from capscope.models.backends.writer import Writer
from capscope.models.judging.asking import open_questions
from capscope.tasks.decoding import decoded_images
from capscope.tasks.journals import journal_of
from capscope.tasks.manifest import item_with_caption
from capscope.tasks.plan import Plan, Row
from capscope.warehouse.layout import replies_of
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.parts import lookup
from capscope.warehouse.tables import MIRRORED, OUTCOMES

_ROWS_PER_FETCH = 500
_ANSWERS = """
select image_id, answers, [one.caption for one in captions] as texts,
    [one.caption for one in reference_list] as "references"
from staging.stg_images
"""


def answer_warnings(run: OpenRun, backend: Writer) -> list[str]:
    review = backend.review()
    with run.connect(_ANSWERS) as connection:
        for batch in connection.sql(_ANSWERS).to_arrow_reader(_ROWS_PER_FETCH):
            for row in batch.to_pylist():
                review.add(row["image_id"], row["answers"] or [], row["texts"], row["references"] or [])
    return review.warnings()


def requests_left(plan: Plan, backend: Served, images: Sequence[ImageEntry]) -> int:
    """Exact, but for proposed regions: an image that is still to do counts with the most it may have."""
    journal, asked = journal_of(plan), set[tuple[str, ...]]()
    rows: list[Row] = [
        {"path": entry.path, "image_hash": hashed, "entry": entry, "item": item_with_caption(hashed, entry)}
        for entry in images
        if (hashed := _hash_of(entry, plan))
    ]
    for work in [work for work in (OUTCOMES.name, MIRRORED) if work in plan.stages]:
        items = [row["item"] for row in rows]
        stored = lookup(plan.warehouse, OUTCOMES.name, plan.bases[work], items, ["reason"])
        done = {item for item, row in stored.items() if not (row["reason"] and plan.retry_rejected)}
        left = [row for row in rows if row["item"] not in done]
        if backend.proposes:
            most = range(backend.most_regions * backend.samples)
            asked |= {(row["image_hash"], work, str(number)) for row in left for number in most}
            continue
        for row, pixels in decoded_images(left, backend, work):
            boxes = (
                [one.box for one in row["entry"].references if one.box] if plan.on_reference_boxes else None
            )
            if not isinstance(pixels, Exception):
                known = journal.read(row["image_hash"])
                with suppress(RejectedError):
                    views = views_of(backend, Photo(None, *pixels, "", boxes, row["entry"].caption), known)
                    asked |= {(row["image_hash"], view.key) for view in views if view.key not in known}
    return len(asked) + backend.opening_requests(journal) if asked else 0


def judge_requests_left(
    plan: Plan, judge: JudgeAnalysis, captioned: Iterable[tuple[ImageEntry, Sequence[Caption]]]
) -> int:
    """Exact, for a served judge and these captions."""
    model, journal, asked = judge.asked_model(), journal_of(plan, replies_of(judge.name)), set[Question]()
    assert isinstance(model, Served)
    items = (
        ImageItem(captions, _file=(str(entry.path), hashed))
        for entry, captions in captioned
        if (hashed := _hash_of(entry, plan))
    )
    while batch := list(islice(items, judge.shard_size)):
        asked |= open_questions(model, judge.brief(batch).cases, journal)
    return len(asked) + model.opening_requests(journal) if asked else 0


def stored_captions(plan: Plan, images: Sequence[ImageEntry]) -> list[tuple[ImageEntry, list[Caption]]]:
    """Of those images that the run's model has captioned."""
    hashes = [item_with_caption(_hash_of(entry, plan) or "", entry) for entry in images]
    stored = lookup(plan.warehouse, OUTCOMES.name, plan.bases[OUTCOMES.name], hashes, ["captions"])
    return [
        (entry, list(map(stored_caption, stored[hashed]["captions"] or ())))
        for entry, hashed in zip(images, hashes, strict=True)
        if hashed in stored
    ]


def _hash_of(entry: ImageEntry, plan: Plan) -> str | None:
    with suppress(OSError):  # a run leaves it out
        return photo_hash(entry.path, plan.exif) if entry.path else None
    return None

"""Listing a run's images in the warehouse, and landing imported captions."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, repeat

from capscope.base.sources import is_machines_fault
from capscope.base.storage import hash_value
from capscope.formats.datasets import sample_references
from capscope.formats.images import file_hash_of, photo_hash, seen_as
from capscope.formats.predictions import PredictedImage
from capscope.formats.records import Exif, ImageEntry, Rejection, text_and_box
from capscope.tasks import outcomes
from capscope.tasks.plan import Advance, Plan, Row
from capscope.warehouse.open_run import CAPTIONS_PER_IMAGE
from capscope.warehouse.parts import commit
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.tables import MANIFEST, OUTCOMES

_HASHING_THREADS, _HASHED_AT_ONCE = 8, 64
_CAPTIONS_PER_PART = 100_000
_Answered = tuple[PredictedImage, list[Row]]


def list_images(
    plan: Plan, images: Sequence[ImageEntry], max_references: int | None, advance: Advance
) -> tuple[dict[str, str], list[Rejection]]:
    """Write the manifest of a model's run. Returns each listed file's hash, and the unopenable files."""
    rows, unopenable = list[Row](), []
    with ThreadPoolExecutor(_HASHING_THREADS) as pool:
        for entry, hashed in zip(images, pool.map(_hash_image, images, repeat(plan.exif)), strict=True):
            advance(1)
            if isinstance(hashed, Rejection):
                unopenable.append(hashed)
                continue
            row = _manifest_row(entry, max_references, len(rows) + 1)
            item = hash_value([hashed, row["references_hash"]]) if plan.on_reference_boxes else hashed
            row |= {"image_hash": hashed, "outcome_item": item_with_caption(item, entry)}
            row["given_caption"] = entry.caption
            rows.append(row)
    write_run_table(plan.warehouse, plan.run, MANIFEST, rows)
    return {row["image_id"]: file_hash_of(row["image_hash"]) for row in rows}, unopenable


def item_with_caption(item: str, entry: ImageEntry) -> str:
    """Where the prompt holds an image's present caption, that decides the new one too."""
    return item if entry.caption is None else hash_value([item, entry.caption])


def land_predictions(
    plan: Plan,
    predictions: Iterable[_Answered],
    max_references: int | None,
    advance: Advance,
) -> list[Rejection]:
    """Commit another model's captions as outcomes and write the manifest, holding little of either."""
    unopenable: list[Rejection] = []

    def manifest_rows() -> Iterator[Row]:
        waiting: list[Row] = []
        caption_count = 0
        for outcome, listed in imported_rows(plan, predictions, max_references, unopenable):
            waiting.append(outcome)
            caption_count += outcome["caption_count"] + CAPTIONS_PER_IMAGE
            if caption_count >= _CAPTIONS_PER_PART:
                commit(plan.warehouse, OUTCOMES, plan.bases["outcomes"], waiting)
                waiting, caption_count = [], 0
            advance(1)
            yield listed
        commit(plan.warehouse, OUTCOMES, plan.bases["outcomes"], waiting)

    write_run_table(plan.warehouse, plan.run, MANIFEST, manifest_rows())
    return unopenable


def imported_rows(
    plan: Plan,
    predictions: Iterable[_Answered],
    max_references: int | None,
    unopenable: list[Rejection],
) -> Iterator[tuple[Row, Row]]:
    """Each image's outcome and its row of the manifest. Adds to `unopenable` as it goes."""
    for position, ((image, answers), hashed) in enumerate(_with_hashes(predictions, plan.exif), 1):
        size = image.entry.width, image.entry.height
        outcome = outcomes.given(image.captions, size, image.box_frame, answers)
        if isinstance(hashed, Rejection):
            unopenable.append(hashed._replace(reason=f"{hashed.reason}; its captions were kept"))
            hashed = None
        yield (
            outcome | {"answers": answers},
            _manifest_row(image.entry, max_references, position)
            | {"outcome_item": outcome["item"], "image_hash": hashed},
        )


def _with_hashes(
    images: Iterable[_Answered], exif: Exif
) -> Iterator[tuple[_Answered, str | Rejection | None]]:
    def hash_of(entry: ImageEntry) -> str | Rejection | None:
        return _hash_image(entry, exif) if entry.path else None

    stream = iter(images)
    with ThreadPoolExecutor(_HASHING_THREADS) as pool:
        while batch := list(islice(stream, _HASHED_AT_ONCE)):
            entries = [image.entry for image, _ in batch]
            needs_reading = any(entry.path and not entry.listed_hash for entry in entries)
            yield from zip(
                batch, pool.map(hash_of, entries) if needs_reading else map(hash_of, entries), strict=True
            )


def _hash_image(entry: ImageEntry, exif: Exif) -> str | Rejection:
    assert entry.path is not None
    try:
        return seen_as(entry.listed_hash, exif) if entry.listed_hash else photo_hash(entry.path, exif)
    except OSError as error:
        if is_machines_fault(error):
            raise
        return Rejection(str(entry.path), entry.image_id, f"cannot be opened: {error.strerror}")


def _manifest_row(entry: ImageEntry, max_references: int | None, position: int) -> Row:
    references = sample_references(entry, max_references) if max_references else entry.references
    return {
        "image_id": entry.image_id,
        "file_name": entry.file_name,
        "path": str(entry.path) if entry.path else None,
        "references_hash": hash_value(references) if references else None,
        "reference_list": [text_and_box(reference) for reference in references],
        "objects": entry.objects,
        "metadata": list((entry.metadata or {}).items()),
        "position": position,
    }

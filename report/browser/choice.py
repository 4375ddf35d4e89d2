"""Which images the browser is to hold, and which of them with their photos."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile
from typing import NamedTuple

from capscope.analyses.finding import Kind
from capscope.report.browser.curation import photos_of_dropped
from capscope.report.browser.entries import Source
from capscope.report.browser.sampling import draw_sample, in_turns, shuffled
from capscope.report.reader import Row
from capscope.report.relevance import merits

TEXTS_PER_PHOTO = 20
_MOST_CAPTIONS = 100_000  # more would not fit, and they are held in memory
_BYTES_PER_CAPTION, _BYTES_PER_CHARACTER = 300, 5  # about, with their marks
_FIRST_SCORES = "select image_id, score from captions where rank = 1 and score is not null"
_JUDGED_FALSE = "select distinct image_id from staging.judge_by_caption where is_false"


@dataclass(frozen=True)
class Wanted:
    """
    Attributes:
        shared: the images that the scores are of.
        named: those that the page names, which come before all others.
        offenders: for each of the objects invented most often, its images.
        quoted: the places of the runs that the first screen quotes.
        size: the most photos.
    """

    shared: list[str]
    named: list[str]
    offenders: list[list[str]]
    quoted: list[int]
    size: int


class Choice(NamedTuple):
    """
    Attributes:
        groups: the images, the most needed first, each with the group that it was drawn for.
        lent: where the photos are of those that only a curated run's sources list.
        merit: the measure that best and worst go by.
        total: how many images there were to choose from.
    """

    groups: dict[str, str]
    photos: set[str]
    lent: dict[str, Row]
    merit: str
    total: int
    text_bytes: int


def choose_images(sources: Sequence[Source], wanted: Wanted, kind: Kind) -> Choice:
    """Texts are drawn from all images, so that the worst are there even if they have no photo."""
    merit, scores = _merits(sources, kind)
    marked: dict[str, Sequence[Collection[str]]] = {"invents": wanted.offenders, **_marked_images(sources)}
    held = {image for one in sources for image in one.side.images}
    dropped = {image for own in marked.get("curated", ()) for image in own} - held
    pool = [*shuffled(wanted.shared), *shuffled((held | dropped).difference(wanted.shared))]
    texts = draw_sample(pool, scores, marked, wanted.size * TEXTS_PER_PHOTO)
    lent: dict[str, Row] = {}
    for one in sources:
        lent |= photos_of_dropped(one.reader, [image for image in texts if image in dropped])
    pictured = dict.fromkeys(image for image in pool if _has_photo(sources, image, lent))
    photos = draw_sample(list(pictured), scores, marked, wanted.size)
    named = [image for image in dict.fromkeys(wanted.named) if image in held]
    # The page's own examples have their photos too, but never take more than half of them.
    with_photo = [*[image for image in named if image in pictured][: wanted.size // 2], *photos]
    ids = list(dict.fromkeys([*named, *in_turns([photos, texts])]))[: max(len(named), len(texts))]
    ids = _not_too_many(sources, ids)
    return Choice(
        {image: texts.get(image) or photos.get(image) or "named" for image in ids},
        {*list(dict.fromkeys(with_photo))[: wanted.size]},
        lent,
        merit,
        len(pool),
        _text_bytes(sources, ids),
    )


def _merits(sources: Sequence[Source], kind: Kind) -> tuple[str, list[dict[str, float]]]:
    for finding in merits(sources[0].side.findings.values(), kind):
        measure = finding.measure
        if all(finding.name in one.side.stored and measure in one.side.measures() for one in sources):
            return measure, [one.side.values(measure) for one in sources]
    return "score", [dict(tuple(row.values()) for row in one.reader.fetch(_FIRST_SCORES)) for one in sources]


def _marked_images(sources: Sequence[Source]) -> dict[str, list[Collection[str]]]:
    marked: dict[str, list[Collection[str]]] = defaultdict(list)
    for reader in (one.reader for one in sources):
        if "judge" in reader.record.bases:
            marked["doubted"].append([row["image_id"] for row in reader.fetch(_JUDGED_FALSE)])
        for row in sorted(reader.query("marked_images"), key=lambda row: sorted(row["image_ids"])):
            marked[row["group_name"]].append(row["image_ids"])
    return dict(sorted(marked.items()))


def _has_photo(sources: Sequence[Source], image: str, lent: dict[str, Row]) -> bool:
    unlisted = lent.get(image) or {"image_id": image, "file_name": None, "path": None}
    return any(one.photos.has(one.side.images.get(image, unlisted)) for one in sources)


def _rows_of(sources: Sequence[Source], image: str) -> list[Row]:
    return [one.side.images[image] for one in sources if image in one.side.images]


def _not_too_many(sources: Sequence[Source], ids: list[str]) -> list[str]:
    sizes = (sum(row["caption_count"] for row in _rows_of(sources, image)) for image in ids)
    return ids[: len(list(takewhile(lambda before: before < _MOST_CAPTIONS, accumulate(sizes, initial=0))))]


def _text_bytes(sources: Sequence[Source], ids: list[str]) -> int:
    return sum(
        row["caption_count"] * (_BYTES_PER_CAPTION + _BYTES_PER_CHARACTER * len(row["best_caption"] or ""))
        for image in ids
        for row in _rows_of(sources, image)
    )

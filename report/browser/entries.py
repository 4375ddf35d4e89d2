"""One image as the browser's script reads it: its photo, and what each run says of it."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PIL import Image

from capscope.report.browser.curation import with_decisions
from capscope.report.browser.marks import marked
from capscope.report.compare.side import Side
from capscope.report.photos import Photos, Scene, has_shape
from capscope.report.privacy import file_name
from capscope.report.reader import Row, RunReader
from capscope.report.style import data_url

_OF_SETS = ("distinct", "selected", "delta", "reference")


@dataclass
class Source:
    """A run, as the browser draws on it."""

    reader: RunReader
    side: Side
    photos: Photos


def entry_of(
    sources: Sequence[Source], rows: Sequence[Row], measures: Sequence[Row], *, with_photo: bool
) -> Row:
    """From each run's row of the image, and its measures of it."""
    scenes, image = _scenes(sources, rows, with_photo), rows[0]["image_id"]
    found = [scene for scene in scenes if scene]
    shown = next((scene for scene in found if scene.photo), found[0])
    blind = [list(_blind_spots(sources, row)) for row in rows]
    runs = [_said(*own, shown) for own in zip(sources, rows, scenes, measures, blind, strict=True)]
    return {
        "id": file_name(image),
        "name": file_name(next((row["file_name"] for row in rows if row["file_name"]), image)),
        "photo": shown.photo and _photo_url(shown.photo),
        "frame": shown.frame or next((run["frame"] for run in runs if run.get("frame")), None),
        "problem": shown.problem,
        "references": list(dict.fromkeys(text for row in rows for text in row["reference_texts"])),
        "runs": runs,
    }


def _scenes(sources: Sequence[Source], rows: Sequence[Row], with_photo: bool) -> list[Scene | None]:
    """Once a photo is found, it is read again only for another run's boxes, in their own frame."""
    scenes: list[Scene | None] = []
    is_held = any(row["is_held"] for row in rows)
    for source, row in zip(sources, rows, strict=True):
        is_needed = row["box_frame"] or not any(scene and scene.photo for scene in scenes)
        is_needed = is_needed and (row["is_held"] or not is_held)
        scenes.append(source.photos.scene(row, with_photo=with_photo) if is_needed else None)
    return scenes


def _said(
    source: Source, row: Row, scene: Scene | None, measures: Row, blind: list[str], shown: Scene
) -> Row:
    frame = scene and scene.frame
    if frame and shown.photo and not has_shape(shown.photo, frame):
        frame = None  # its boxes are of another crop or rotation than the photo that is shown
    left_out: tuple[str, ...] = () if source.side.kind == "dense" else _OF_SETS
    left_out += () if row["has_checked_claims"] else ("unchecked",)
    is_judged = _is_judged(row)
    captions = [marked(one) | {"unjudged": is_judged and one["belief"] is None} for one in row["captions"]]
    captions, dropped = with_decisions([_trimmed(one, left_out) for one in captions], row["decisions"])
    own = {"frame": frame, "added": row["added"], "defects": row["defects"], "dropped": dropped}
    own |= {"absent": not row["is_held"], "blind": blind}
    return _trimmed(own, ()) | {"measures": measures, "captions": captions}


def _blind_spots(sources: Sequence[Source], row: Row) -> Iterator[str]:
    """The marks that other images or runs can have and this one cannot, so that it does not look clean."""
    readers = [one.reader for one in sources if row["is_held"]]
    if not row["has_objects"] and any("objects" in one.truths for one in readers):
        yield "objects"
    if not row["reference_texts"] and any(one.overview["scored_count"] for one in readers):
        yield "references"
    if not _is_judged(row) and any("judge" in one.record.bases for one in readers):
        yield "judge"


def _is_judged(row: Row) -> bool:
    return any(one["belief"] is not None for one in row["captions"])


def _trimmed(values: Row, left_out: Sequence[str]) -> Row:
    return {
        key: value
        for key, value in values.items()
        if value is not None and value is not False and value != [] and key not in left_out
    }


def _photo_url(photo: Image.Image) -> str:
    content = io.BytesIO()
    photo.save(content, "JPEG", quality=78, optimize=True)
    return data_url("image/jpeg", content.getvalue())

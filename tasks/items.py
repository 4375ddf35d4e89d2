"""The items that an analysis is given, made from the rows of its work list."""

from collections.abc import Iterator

from capscope.analyses.base import UNDECLARED, AllResults, CaptionItem, ImageItem, Results
from capscope.analyses.declaration import Declaration
from capscope.analyses.inputs import INPUTS
from capscope.formats.records import Caption, stored_caption
from capscope.tasks.plan import Row


def image_item(row: Row, declared: Declaration, image_id: str | None = None) -> ImageItem:
    kind = AllResults if {*declared.optional} <= {*INPUTS} else Results
    return ImageItem(
        list(map(stored_caption, row["captions"]) if "captions" in row else map(Caption, row["texts"])),
        list(map(stored_caption, row["reference_list"] or ())) if "reference_list" in row else UNDECLARED,
        row.get("width"),
        row.get("height"),
        row.get("box_frame"),
        results=kind(row.get("results") or {}),
        image_id=image_id,
        objects=row.get("objects", UNDECLARED),
        _file=(row["path"], row["image_hash"])
        if row.get("image_hash")
        else row.get("image_hash", UNDECLARED),
    )


def caption_items(image: ImageItem, row: Row) -> Iterator[CaptionItem]:
    results = row.get("caption_results") or [{}] * len(image.captions)
    for rank, (caption, found) in enumerate(zip(image.captions, results, strict=True), 1):
        yield CaptionItem(*caption, rank, image, type(image.results)(found))

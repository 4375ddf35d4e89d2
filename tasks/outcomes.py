"""The row that records what became of an image."""

from collections.abc import Sequence

from capscope.formats.records import Box, Caption
from capscope.formats.storage import hash_value
from capscope.tasks.plan import Row


def captioned(
    item: str, captions: Sequence[Caption], width: int | None, height: int | None, box_frame: str | None
) -> Row:
    return {
        "item": item,
        "width": width,
        "height": height,
        "box_frame": box_frame,
        "captions_hash": hash_value([caption.text for caption in captions]),
        "captions": [
            {"rank": rank, "score": caption.score, **text_and_box(caption)}
            for rank, caption in enumerate(captions, 1)
        ],
    }


def rejected(item: str, reason: str) -> Row:
    return {"item": item, "reason": reason}


def text_and_box(caption: Caption) -> Row:
    if caption.box is None:
        return {"caption": caption.text}
    x, y, w, h = caption.box
    return {"caption": caption.text, "x": x, "y": y, "w": w, "h": h}


def stored_caption(row: Row) -> Caption:
    """The inverse, for a stored caption or reference."""
    box = None if row["x"] is None else Box(row["x"], row["y"], row["w"], row["h"])
    return Caption(row["caption"], box, row.get("score"))

"""A caption or reference as the warehouse stores it."""

from collections.abc import Mapping
from typing import Any

from capscope.formats.records import Box, Caption


def text_and_box(caption: Caption) -> dict[str, Any]:
    if caption.box is None:
        return {"caption": caption.text}
    x, y, w, h = caption.box
    return {"caption": caption.text, "x": x, "y": y, "w": w, "h": h}


def stored_caption(row: Mapping[str, Any]) -> Caption:
    box = None if row["x"] is None else Box(row["x"], row["y"], row["w"], row["h"])
    return Caption(row["caption"], box, row.get("score"))

"""The plain records that readers, models and metrics exchange."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

__all__ = ["Box", "Caption", "Dataset", "ImageEntry", "Rejection"]

# Whether a photo is turned upright by its EXIF tag. Sizes and boxes are in the frame that results.
Exif = Literal["apply", "ignore"]


class Box(NamedTuple):
    """Left edge, top edge, width and height, in 0-based pixels. It may reach beyond its image."""

    x: float
    y: float
    w: float
    h: float


class Caption(NamedTuple):
    """A caption, with its region and the model's confidence where there are any."""

    text: str
    box: Box | None = None
    score: float | None = None


class Rejection(NamedTuple):
    """A record that was left out: the file that it came from, which record, and why."""

    source: str
    record: str
    reason: str


@dataclass(frozen=True, slots=True)
class ImageEntry:
    """An image of a data set. `path` is None where only its references are at hand.

    `listed_hash` is its photo's, turned upright, where a listing has read it already. `caption` is the one
    that it has at present, for a prompt.
    """

    image_id: str
    file_name: str | None = None
    path: Path | None = None
    width: int | None = None
    height: int | None = None
    references: tuple[Caption, ...] = ()
    metadata: Mapping[str, str] | None = field(default=None, compare=False)
    objects: list[str] | None = field(default=None, compare=False)
    listed_hash: str | None = field(default=None, compare=False)
    caption: str | None = None


@dataclass(slots=True)
class Dataset:
    """Images with distinct ids, the records left out, and what the user should know about the input."""

    images: list[ImageEntry] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def text_and_box(caption: Caption) -> dict[str, Any]:
    """A caption or reference as the warehouse stores it."""
    if caption.box is None:
        return {"caption": caption.text}
    x, y, w, h = caption.box
    return {"caption": caption.text, "x": x, "y": y, "w": w, "h": h}


def stored_caption(row: Mapping[str, Any]) -> Caption:
    box = None if row.get("x") is None else Box(row["x"], row["y"], row["w"], row["h"])
    return Caption(row["caption"], box, row.get("score"))


def file_rejected(source: object, error: Exception) -> Rejection:
    """For one of several files that cannot be read at all. The error begins with its name."""
    return Rejection(str(source), "the file", str(error).removeprefix(str(source)).lstrip(",: "))

"""Finds a run's photos, and the frame in which their boxes are given."""

import math
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from capscope.base.errors import InputError, RemoteError
from capscope.base.storage import hash_bytes
from capscope.formats.geometry.densecap_frame import DENSECAP_IMAGE_SIZE, resized_size
from capscope.formats.held_photos import file_of, photo_bytes
from capscope.formats.images import file_hash_of, read_pixels
from capscope.formats.naming.folders import index_files, list_images
from capscope.formats.naming.ids import ImageName
from capscope.report.reader import Row
from capscope.warehouse.runs import RunRecord

_LONGER_SIDE = 720
_SAME_SHAPE = 0.02

NOT_GIVEN = "no file was known to the run; --images DIR adds photos"
NOT_FOUND = "the photo was not found; --images DIR names the folder that has it"
CHANGED = "the file has changed since the run"
OTHER_SHAPE = "the photo has another shape than the one that the boxes were given for"
UNREADABLE = "the photo cannot be read"
LEFT_OUT = "only the text of this image is on the page"


class Scene(NamedTuple):
    """What to draw an image's boxes on.

    Attributes:
        photo: reduced for display, or None, and then `problem` says why.
        frame: the width and height that the boxes refer to; None with neither a photo nor a box.
    """

    photo: Image.Image | None
    frame: tuple[float, float] | None
    problem: str | None = None


class Photos:
    """The photos in `folder` if one is given, else where the run read them."""

    def __init__(self, record: RunRecord, folder: Path | None) -> None:
        self.image_size: int = record.settings.get("image_size") or DENSECAP_IMAGE_SIZE
        self._exif = record.exif
        self._files = index_files(list_images(folder)) if folder else None
        self._known: dict[Path, bool] = {}
        self._failing: set[tuple[str, ...]] = set()

    def scene(self, image: Row, *, with_photo: bool = True) -> Scene:
        if not with_photo and self.has(image):
            return Scene(None, _blank_frame(image), LEFT_OUT)
        problems = []
        for path in self._paths(image):
            if isinstance(found := self._read(path, image), Scene):
                return found
            problems.append(found)
        absence = NOT_FOUND if image["path"] or self._files else NOT_GIVEN
        return Scene(None, _blank_frame(image), problems[0] if problems else absence)

    def has(self, image: Row) -> bool:
        return bool(self._paths(image))

    def _paths(self, image: Row) -> list[Path]:
        moved = self._files and self._files.find(ImageName(image["image_id"], image["file_name"]))
        paths = [moved and moved.path, image["path"] and Path(image["path"])]
        return [path for path in paths if path and self._is_there(file_of(path))]

    def _is_there(self, file: Path) -> bool:
        """A server that fails is not asked again, since each try may take a minute."""
        if file not in self._known and file.parts[:2] not in self._failing:
            try:
                self._known[file] = file.is_file()
            except (InputError, RemoteError):
                self._failing.add(file.parts[:2])
        return self._known.get(file, False)

    def _read(self, path: Path, image: Row) -> Scene | str:
        try:
            content = photo_bytes(path)
            if image["image_hash"] and hash_bytes(content) != file_hash_of(image["image_hash"]):
                return CHANGED
            # In the frame of the run's boxes, whatever a browser would make of the file's EXIF tag.
            photo = read_pixels(path, self._exif, content=content).image
        except (InputError, OSError):
            return UNREADABLE
        frame = photo.size
        if image["box_frame"] == "resized":
            frame = resized_size(*photo.size, self.image_size)
        elif image["box_frame"] and image["width"] and image["height"]:
            frame = image["width"], image["height"]
            if not has_shape(photo, frame):
                return OTHER_SHAPE
        photo.thumbnail((_LONGER_SIDE, _LONGER_SIDE))
        return Scene(photo, frame)


def has_shape(photo: Image.Image, frame: tuple[float, float]) -> bool:
    return math.isclose(frame[0] / frame[1], photo.width / photo.height, rel_tol=_SAME_SHAPE)


def _blank_frame(image: Row) -> tuple[float, float] | None:
    boxes = [caption["box"] for caption in image["captions"] if caption["box"]]
    if not boxes:
        return None
    if image["box_frame"] == "source" and image["width"] and image["height"]:
        return image["width"], image["height"]
    return max(1, *(x + w for x, _, w, _ in boxes)), max(1, *(y + h for _, y, _, h in boxes))

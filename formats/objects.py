"""Reads which COCO objects each image shows: COCO's instances, or a mapping of image ids to categories."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from capscope.formats.errors import InputError
from capscope.formats.naming.ids import coco_id, is_image_name
from capscope.formats.readers.json_stream import JsonCursor
from capscope.formats.readers.reading import shown
from capscope.formats.readers.sources import open_sources
from capscope.formats.records import ImageEntry

_SHAPES = "COCO's instances, or a JSON object that maps image ids to lists of categories"


@dataclass(frozen=True)
class Objects:
    by_image: Mapping[str, list[str]]

    def of(self, image: ImageEntry) -> list[str] | None:
        """None for an image that the file does not list."""
        keys = (_key(name) for name in (image.image_id, image.file_name) if name)
        return next((self.by_image[key] for key in keys if key in self.by_image), None)


def read_objects(path: Path, categories: Mapping[str, str]) -> Objects:
    """Streams the file. `categories` gives the COCO category of each name that it may use."""
    with open_sources(path) as sources:
        if len(sources) != 1:
            raise InputError(f"{path} holds {len(sources)} files: name the one that is {_SHAPES}")
        with sources[0].text() as file:
            cursor = JsonCursor(file, str(path))
            if cursor.peek() != "{":
                raise InputError(f"{path}: expected {_SHAPES}")
            try:
                named = _read(cursor, path)
            except (KeyError, TypeError) as error:
                raise InputError(
                    f"{path}: expected {_SHAPES}, but a record lacks or misstates {error}"
                ) from None
            if cursor.peek():
                raise InputError(f"{path}: expected {_SHAPES}, but more follows the first object")
    plain = {
        name: " ".join(str(name).lower().replace("_", " ").split()) for own in named.values() for name in own
    }
    if unknown := sorted(str(name) for name, spelt in plain.items() if spelt not in categories):
        raise InputError(f"{path}: {shown(unknown[0])} is none of COCO's 80 categories, nor a word for one")
    if not named:
        raise InputError(f"{path} lists no images")
    return Objects({image: sorted({categories[plain[name]] for name in own}) for image, own in named.items()})


def _read(cursor: JsonCursor, path: Path) -> dict[str, set[Any]]:
    found: dict[str, set[Any]] = defaultdict(set)
    names: dict[int, str] | None = None
    numbers: dict[Any, set[int]] = defaultdict(set)
    for member in cursor.members():
        values: Iterable[Any] = cursor.items() if cursor.peek() == "[" else cursor.value()
        if member == "annotations":
            for annotation in values:
                numbers[annotation["image_id"]].add(annotation["category_id"])
        elif member == "images":
            numbers |= {image["id"]: numbers.get(image["id"], set()) for image in values}
        elif member == "categories":
            names = {category["id"]: category["name"] for category in values}
        elif member in ("info", "licenses", "type"):
            list(values or ())
        elif isinstance(values, str | dict | int | float | None):
            raise InputError(f"{path}: image {shown(member)} has {shown(values)}, not a list of categories")
        else:
            found[_key(member)].update(values)
    if numbers and names is None:
        raise InputError(f"{path}: expected {_SHAPES}, but it has no list of categories")
    return found | {_key(str(image)): {(names or {})[one] for one in own} for image, own in numbers.items()}


def _key(name: str) -> str:
    name = name.strip()
    stem = Path(name).stem if is_image_name(name) else name
    return coco_id(stem) or stem

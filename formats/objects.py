"""Reads which objects each image shows: COCO's instances, or names in any layout that captions come in."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError
from capscope.base.sources import is_image_name, open_sources
from capscope.formats.naming.ids import coco_id
from capscope.formats.readers.files import read_records
from capscope.formats.readers.json_stream import JsonCursor
from capscope.formats.readers.reading import Reading, shown
from capscope.formats.records import ImageEntry

_SHAPES = (
    "COCO's instances, with category_id and categories, or each image's id with the names of its objects"
)
_NO_OBJECTS = {"", "background", "n/a", "none"}
_ANSWERS = ({"yes"}, {"no"})  # AMBER lists its questions among its images
_MOST_WORDS = 4


@dataclass(frozen=True)
class Objects:
    """`words` is the file's own vocabulary. It is empty where COCO's 80 categories cover the file."""

    by_image: Mapping[str, list[str]]
    ids: Mapping[str, str]  # by file name
    words: tuple[str, ...]

    def of(self, image: ImageEntry) -> list[str] | None:
        """None for an image that the file does not list."""
        own, file = _key(image.image_id), _key(image.file_name or "")
        keys = (self.ids.get(file, own), self.ids.get(own, file), file)
        return next((self.by_image[key] for key in keys if key in self.by_image), None)


@dataclass
class _Listed:
    by_image: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    ids: dict[str, str] = field(default_factory=dict)
    absent: set[str] = field(default_factory=set)  # named as missing from an image
    declared: set[str] = field(default_factory=set)


def read_objects(path: Path, categories: Mapping[str, str]) -> Objects:
    """`categories` gives the COCO category of each word for one."""
    listed = _instances(path) or _records(path)
    if not listed.by_image:
        raise InputError(f"{path} lists no images (expected {_SHAPES})")
    used = listed.absent.union(*listed.by_image.values())
    spelt = {name: plain for name in used if (plain := _plain(name)) not in _NO_OBJECTS}
    texts = [name for name, one in spelt.items() if len(one.split()) > _MOST_WORDS or name.strip()[-1] == "."]
    if 2 * len(texts) > len(spelt):
        raise InputError(f"{path}: expected {_SHAPES}, but it has texts such as {shown(max(spelt, key=len))}")
    if spelt and not any(map(str.isalpha, "".join(spelt))):
        raise InputError(f"{path}: expected {_SHAPES}, but it has numbers such as {min(spelt)}")
    words: set[str] = set()
    if categories.keys() >= {*spelt.values()}:
        spelt = {name: categories[plain] for name, plain in spelt.items()}
    else:
        words = {*spelt.values(), *map(_plain, listed.declared)} - _NO_OBJECTS
    by_image = {
        key: sorted({spelt[one] for one in own if one in spelt}) for key, own in listed.by_image.items()
    }
    return Objects(by_image, listed.ids, tuple(sorted(words)))


def _records(path: Path) -> _Listed:
    listed, reading = _Listed(), Reading("objects", None)
    try:
        for record in read_records(path, reading):
            names = {caption[0] for caption in record.captions}
            if not record.is_whole:
                if {name.strip().lower() for name in names} in _ANSWERS:
                    continue
                names = _split(names)
            listed.by_image[key := _key(str(record.name))] |= names
            listed.ids |= {_key(file): key for file in [record.name.file_name] if file}
            listed.absent |= _split(record.references)
    except InputError as error:
        cause = str(error).replace("holds no captions", "lists no images").replace("no usable captions; ", "")
        raise InputError(f"{cause} (expected {_SHAPES})") from None
    for source, position, reason in reading.rejected[:1]:  # a lost object would count as an invention
        raise InputError(f"{source}, {position}: {reason} (expected {_SHAPES})")
    return listed


def _instances(path: Path) -> _Listed | None:
    """Streams a file in COCO's layout, and gives None for any other."""
    names: dict[int, str] = {}
    numbers: dict[Any, set[int]] = defaultdict(set)
    with open_sources(path) as sources, suppress(InputError, KeyError, TypeError):
        if len(sources) != 1:
            return None
        with sources[0].text() as file:
            cursor = JsonCursor(file, str(path))
            for member in cursor.members() if cursor.peek() == "{" else ():
                values: Iterable[Any] = cursor.items() if cursor.peek() == "[" else [cursor.value()]
                if member == "annotations":
                    for annotation in values:
                        numbers[annotation["image_id"]].add(annotation["category_id"])
                elif member == "images":
                    numbers |= {image["id"]: numbers.get(image["id"], set()) for image in values}
                elif member == "categories":
                    names = {category["id"]: str(category["name"]) for category in values}
                else:
                    list(values)
            if names and numbers and not cursor.peek():
                found = {_key(str(image)): {names[one] for one in own} for image, own in numbers.items()}
                return _Listed(defaultdict(set, found), declared={*names.values()})
    return None


def _split(cells: Iterable[str]) -> set[str]:
    return {name for cell in cells for name in re.split(r"[,;|\t\n]", cell)}


def _plain(name: str) -> str:
    """LVIS adds a word's sense in brackets."""
    return " ".join(re.sub(r"_|\(.*\)|\.\s*$", " ", unicodedata.normalize("NFKC", name).lower()).split())


def _key(name: str) -> str:
    name = name.strip()
    stem = Path(name).stem if is_image_name(name) else name
    return coco_id(stem) or stem

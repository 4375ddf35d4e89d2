"""Reads the object boxes of a COCO instances file."""

import json
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, PositiveInt, ValidationError

from capscope.base.errors import InputError
from capscope.base.sources import open_sources
from capscope.formats.naming.ids import ImageIndex, ImageName
from capscope.formats.records import Box, Caption, ImageEntry
from capscope.formats.text import normalise


class _Image(BaseModel):
    id: int | str
    file_name: str | None = None
    width: PositiveInt | None = None
    height: PositiveInt | None = None


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool = False


class _Category(BaseModel):
    id: int | str
    name: str


class _Instances(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_object_boxes(path: Path) -> ImageIndex:
    """Each image, with one reference per object: its category's name and its box. Crowds are no objects."""
    instances = _read(path)
    names = {category.id: normalise(category.name.replace("_", " ")) for category in instances.categories}
    objects: dict[int | str, list[Caption]] = {image.id: [] for image in instances.images}
    for place, found in enumerate(instances.annotations, 1):
        if found.image_id not in objects or not names.get(found.category_id):
            raise InputError(f"{path}: annotation {place} names an image or a category that is not listed")
        if not found.iscrowd:
            objects[found.image_id].append(Caption(names[found.category_id], Box(*found.bbox)))
    return ImageIndex(
        (
            ImageName(str(image.id), image.file_name),
            ImageEntry(str(image.id), None, None, image.width, image.height, tuple(objects[image.id])),
        )
        for image in instances.images
    )


def _read(path: Path) -> _Instances:
    with open_sources(path) as sources:
        if len(sources) != 1:
            raise InputError(f"{path} holds {len(sources)} files: name the one with the object boxes")
        with sources[0].text() as text:
            content = text.read()
    try:
        # Outlines are nine tenths of the file.
        value = json.loads(content, object_hook=lambda fields: fields | {"segmentation": None})
        return _Instances.model_validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    except (ValueError, RecursionError) as error:
        reason = str(error)
    raise InputError(f"{path} is not a COCO instances file ({reason})")

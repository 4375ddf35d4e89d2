"""Reads a file of references into one entry per image."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from capscope.formats.answers.grounding import UNKNOWN_SCALE
from capscope.formats.errors import BoxWarning, InputError
from capscope.formats.geometry.boxes import Size, needs_size, to_xywh
from capscope.formats.limits import check_caption_count
from capscope.formats.naming.folders import index_files, list_images
from capscope.formats.naming.ids import ImageName, coco_id, merge_names
from capscope.formats.readers.files import read_records
from capscope.formats.readers.metadata import Gathered, gather, settled
from capscope.formats.readers.options import ReferenceOptions
from capscope.formats.readers.reading import Coordinates, ImageRecord, Reading
from capscope.formats.records import Box, Caption, Dataset, Exif, ImageEntry


@dataclass(slots=True)
class _Listed:
    name: ImageName
    size: Size | None = None
    split: str | None = None
    references: list[Caption] = field(default_factory=list)
    relative_format: str | None = None  # of boxes that wait for the image's size
    stated: Gathered | None = None  # by the image's own record, which wins over its captions' rows
    gathered: Gathered | None = None

    def add(self, record: ImageRecord, reading: Reading) -> None:
        self.size, self.split = self.size or record.size, self.split or record.split
        if record.metadata and record.captions:
            gather(gathered := self.gathered or {}, record.metadata)
            self.gathered = gathered
        elif record.metadata:
            self.stated = dict(record.metadata)
        box_format = record.box_format
        if box_format and (needs_size(box_format) or box_format == UNKNOWN_SCALE):
            self.relative_format, box_format = box_format, None
        added = [Caption(one[0], one[1] and _box(one[1], box_format)) for one in record.captions]
        if record.is_whole and len(added) > 1 and added == self.references:
            reading.counted["rows repeat their image's list of references, which was taken once"] += 1
        else:
            self.references += added

    def entry(self, image_id: str) -> ImageEntry:
        width, height = self.size or (None, None)
        metadata = (
            settled((self.gathered or {}) | (self.stated or {})) if self.gathered or self.stated else None
        )
        references = tuple(self.references)
        return ImageEntry(image_id, self.name.file_name, None, width, height, references, metadata)


def read_references(path: Path, options: ReferenceOptions, photos: Path | None, exif: Exif) -> Dataset:
    reading = Reading("references", options.reference_columns, where=options.reference_where)
    listed: dict[str, _Listed] = {}
    has_undeclared_boxes = False
    for record in read_records(path, reading):
        own_id = record.name.own_id
        image_id = coco_id(own_id) or own_id
        image = listed.get(image_id) or listed.setdefault(image_id, _Listed(record.name))
        if record.name.file_name:
            image.name = merge_names(image.name, record.name, image_id, path)
        image.add(record, reading)
        has_undeclared_boxes |= not record.box_format and any(caption[1] for caption in record.captions)
        check_caption_count(len(image.references), image_id, path)
    if has_undeclared_boxes:
        reading.warnings.append(BoxWarning(f"{path}: boxes were read as left, top, width and height"))
    if unscaled := _scale([image for image in listed.values() if image.relative_format], photos, exif):
        lost = "lost their boxes, whose scale is not known; relative ones need --images"
        reading.warnings.append(BoxWarning(f"{path}: the references of {unscaled:,} images {lost}"))
    reading.check_split({image.split for image in listed.values()}, options.split, path)
    entries = [image.entry(key) for key, image in listed.items() if options.split in (None, image.split)]
    if bare := sum(not entry.references for entry in entries):
        reading.warnings.append(f"{path}: {bare:,} of {len(entries):,} images have no references")
    return Dataset(entries, reading.rejected, reading.warnings)


def _scale(images: list[_Listed], photos: Path | None, exif: Exif) -> int:
    """Turn relative boxes into pixels. Returns the number of images whose boxes had to be dropped."""
    files, unscaled = index_files(list_images(photos)) if images and photos else None, 0
    for image in images:
        if files and (file := files.find(image.name)) and file.path:
            from capscope.formats.images import image_size

            with suppress(InputError):
                image.size = image_size(file.path, exif)
        is_known = image.size and image.relative_format != UNKNOWN_SCALE
        unscaled += not is_known
        image.references = [
            Caption(text, _box(box, image.relative_format, image.size) if box and is_known else None)
            for text, box, _ in image.references
        ]
    return unscaled


def _box(given: Coordinates, box_format: str | None, size: Size | None = None) -> Box:
    if box_format not in (None, "xywh"):
        given = to_xywh(np.array([given]), box_format, size, 0)[0].tolist()
    return Box(*map(_shared, given))


# Visual Genome's 22 million coordinates are a few thousand numbers: sharing them saves half a gigabyte.
_shared = lru_cache(maxsize=8_192)(float)

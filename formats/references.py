"""Reads a file of references into one entry per image."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from capscope.base.errors import BoxWarning, InputError
from capscope.base.limits import check_caption_count
from capscope.formats.answers.grounding import UNKNOWN_SCALE
from capscope.formats.geometry.boxes import Size, check_box_format, needs_size, to_xywh
from capscope.formats.geometry.undeclared import Evidence
from capscope.formats.naming.folders import index_files, list_images
from capscope.formats.naming.ids import ImageName, coco_id, merge_names
from capscope.formats.readers.files import read_records
from capscope.formats.readers.metadata import Gathered, gather, settled
from capscope.formats.readers.options import ReferenceOptions
from capscope.formats.readers.reading import Coordinates, ImageRecord, Reading
from capscope.formats.records import Box, Caption, Dataset, Exif, ImageEntry
from capscope.formats.splits import is_wanted, left_out

_UNDECLARED = "undeclared"
Use = Literal["all", "texts", "training"]


@dataclass(slots=True)
class _Listed:
    name: ImageName
    size: Size | None = None
    split: str | None = None
    references: list[Caption] = field(default_factory=list)
    relative_format: str | None = None  # of boxes that wait for the image's size, or for the rest of the file
    stated: Gathered | None = None  # by the image's own record, which wins over its captions' rows
    gathered: Gathered | None = None

    def add(self, record: ImageRecord, reading: Reading, declared: str | None) -> None:
        self.size, self.split = self.size or record.size, self.split or record.split
        if record.metadata and record.captions:
            gather(gathered := self.gathered or {}, record.metadata)
            self.gathered = gathered
        elif record.metadata:
            self.stated = dict(record.metadata)
        box_format: str | None = declared or record.box_format or _UNDECLARED
        if not any(one[1] for one in record.captions):
            box_format = None
        elif box_format in (UNKNOWN_SCALE, _UNDECLARED) or needs_size(box_format or ""):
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


def read_references(
    path: Path,
    options: ReferenceOptions | None,
    photos: Path | None,
    exif: Exif,
    use: Use,
    beside: Mapping[str, str] | None = None,
    is_raw: bool = False,
) -> Dataset:
    """For `texts`, boxes of no known format are dropped. For `training`, held-out splits are.

    Args:
        options: None for an input that has no flags of its own.
        beside: where this is also the file of predictions, the columns that were chosen for those.
    """
    has_flags, options = options is not None, options or ReferenceOptions()
    if options.reference_box_format:
        check_box_format(options.reference_box_format, "--reference-box-format")
    reading = Reading("references", options.reference_columns, where=options.reference_where)
    reading.has_flags, reading.beside, reading.is_raw = has_flags, beside, is_raw
    listed: dict[str, _Listed] = {}
    for record in read_records(path, reading):
        own_id = record.name.own_id
        image_id = coco_id(own_id) or own_id
        image = listed.get(image_id) or listed.setdefault(image_id, _Listed(record.name))
        if record.name.file_name:
            image.name = merge_names(image.name, record.name, image_id, path)
        image.add(record, reading, options.reference_box_format)
        check_caption_count(len(image.references), image_id, path)
    waiting = [image for image in listed.values() if image.relative_format]
    _measure(waiting, photos, exif)
    if undeclared := [image for image in waiting if image.relative_format == _UNDECLARED]:
        found = UNKNOWN_SCALE if use == "texts" else _format_of(undeclared, path)
        for image in undeclared:
            image.relative_format = found
    if unscaled := _scale(waiting):
        lost = "lost their boxes, whose scale is not known; relative ones need --images"
        reading.warnings.append(BoxWarning(f"{path}: the references of {unscaled:,} images {lost}"))
    splits = {image.split for image in listed.values()}
    held_out = left_out(splits, path, "--split") if use == "training" and options.split is None else []
    if held_out:
        reading.warnings.append(f"{path}: the splits {', '.join(held_out)} are held out, and were left out")
    else:
        reading.check_split(splits, options.split, path)
    is_whole = options.split is None and not held_out
    entries = [
        one.entry(key) for key, one in listed.items() if is_whole or is_wanted(one.split, options.split)
    ]
    if bare := sum(not entry.references for entry in entries):
        reading.warnings.append(f"{path}: {bare:,} of {len(entries):,} images have no references")
    return Dataset(entries, reading.rejected, reading.warnings)


def _measure(images: list[_Listed], photos: Path | None, exif: Exif) -> None:
    files = index_files(list_images(photos)) if images and photos else None
    for image in images:
        if files and (file := files.find(image.name)) and file.path:
            from capscope.formats.images import image_size

            with suppress(InputError):
                image.size = image_size(file.path, exif)


def _format_of(images: list[_Listed], path: Path) -> str:
    evidence = Evidence()
    for image in images:
        evidence.add(np.array([one.box for one in image.references if one.box]), image.size)
    if not (found := evidence.settled()):
        raise evidence.question(path, "--reference-box-format")
    return found


def _scale(images: list[_Listed]) -> int:
    """Turn the boxes that have waited into pixels. Returns the number of images that had to drop theirs."""
    unscaled = 0
    for image in images:
        is_known = image.relative_format != UNKNOWN_SCALE and (
            image.size or not needs_size(image.relative_format or "")
        )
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

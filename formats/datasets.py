"""Lists a data set: a folder of images, a file of references, or the two matched."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from capscope.formats.errors import BoxWarning, InputError
from capscope.formats.geometry.boxes import to_xywh
from capscope.formats.limits import check_caption_count
from capscope.formats.naming.folders import index_files, list_images
from capscope.formats.naming.ids import ImageName, coco_id, collision, merge_names, no_match
from capscope.formats.readers.files import read_records
from capscope.formats.readers.reading import Coordinates, Reading
from capscope.formats.records import Box, Caption, Dataset, ImageEntry, Rejection

__all__ = ["load_dataset"]


def load_dataset(
    images: Path | None,
    references: Path | None,
    *,
    columns: Mapping[str, str] | None = None,
    split: str | None = None,
) -> Dataset:
    """The references' images in their order, matched to the folder's files; or either of the two alone.

    Args:
        columns: the name of the column for a role (`columns.ROLES`), where it is not a usual one.
        split: keeps one split of references that name splits, as Karpathy's do.
    """
    if references is None:
        if images is None:
            raise InputError("name a folder of images, a file of references, or both")
        return _without_collisions(list_images(images), images)
    if images is None:
        return _read_references(references, columns, split)
    files = list_images(images)
    return _matched(_read_references(references, columns, split), references, files, images)


def sample_references(entry: ImageEntry, limit: int | None, seed: int = 0) -> tuple[Caption, ...]:
    """At most `limit` references, in their order. The draw depends on the seed and this image alone."""
    if limit is None or len(entry.references) <= limit:
        return entry.references
    drawn = random.Random(f"{seed}:{entry.image_id}").sample(range(len(entry.references)), limit)
    return tuple(entry.references[place] for place in sorted(drawn))


def _without_collisions(files: Dataset, folder: Path) -> Dataset:
    seen: dict[str, ImageEntry] = {}
    for file in files.images:
        if (first := seen.setdefault(file.image_id, file)) is not file:
            raise collision(folder, str(first.file_name), str(file.file_name), file.image_id)
    return files


def _matched(listed: Dataset, references: Path, files: Dataset, folder: Path) -> Dataset:
    index = index_files(files)
    dataset = Dataset([], listed.rejected, listed.warnings)
    owners: dict[Path | None, str] = {}
    for entry in listed.images:
        file = index.find(ImageName(entry.image_id, entry.file_name))
        if file is None:
            reason = f"no image file for {entry.file_name or entry.image_id!r} in {folder}"
            dataset.rejected.append(Rejection(str(references), entry.image_id, reason))
        elif (owner := owners.setdefault(file.path, entry.image_id)) != entry.image_id:
            raise InputError(f"{references}: images {owner!r} and {entry.image_id!r} both match {file.path}")
        else:
            dataset.images.append(replace(entry, file_name=file.file_name, path=file.path))
    if not dataset.images:
        name = ImageName(listed.images[0].image_id, listed.images[0].file_name)
        raise no_match(references, name, folder, ImageName(None, files.images[0].file_name))
    if unlisted := [file for file in files.images if file.path not in owners]:
        dataset.warnings.append(
            f"{len(unlisted):,} of the {len(files.images):,} images in {folder} are not in the references "
            f"and were left out, such as {unlisted[0].file_name!r}"
        )
    return dataset


@dataclass(slots=True)
class _Listed:
    name: ImageName
    size: tuple[int, int] | None = None
    split: str | None = None
    references: list[Caption] = field(default_factory=list)

    def entry(self, image_id: str) -> ImageEntry:
        width, height = self.size or (None, None)
        return ImageEntry(image_id, self.name.file_name, None, width, height, tuple(self.references))


def _read_references(path: Path, columns: Mapping[str, str] | None, split: str | None) -> Dataset:
    reading = Reading("references", columns)
    listed: dict[str, _Listed] = {}
    has_undeclared_boxes = False
    for record in read_records(path, reading):
        own_id = record.name.own_id
        image_id = coco_id(own_id) or own_id
        image = listed.get(image_id) or listed.setdefault(image_id, _Listed(record.name))
        if record.name.file_name:
            image.name = merge_names(image.name, record.name, image_id, path)
        image.size, image.split = image.size or record.size, image.split or record.split
        for text, box, _, _ in record.captions:
            image.references.append(Caption(text, box and _box(box, record.box_format)))
            has_undeclared_boxes |= bool(box and not record.box_format)
        check_caption_count(len(image.references), image_id, path)
    if has_undeclared_boxes:
        reading.warnings.append(BoxWarning(f"{path}: boxes were read as left, top, width and height"))
    reading.check_split({image.split for image in listed.values()}, split, path)
    entries = [image.entry(image_id) for image_id, image in listed.items() if split in (None, image.split)]
    if bare := sum(not entry.references for entry in entries):
        reading.warnings.append(f"{path}: {bare:,} of {len(entries):,} images have no references")
    return Dataset(entries, reading.rejected, reading.warnings)


def _box(given: Coordinates, box_format: str | None) -> Box:
    if box_format not in (None, "xywh"):
        given = to_xywh(np.array([given]), box_format, None, 0)[0].tolist()
    return Box(*map(_shared, given))


# Visual Genome's 22 million coordinates are a few thousand numbers: sharing them saves half a gigabyte.
_shared = lru_cache(maxsize=8_192)(float)

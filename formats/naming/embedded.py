"""Lists the photos inside WebDataset shards and Parquet files, which stay where they are."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from capscope.base.errors import InputError
from capscope.base.remote import located, version_of
from capscope.base.sources import Source, is_image_name
from capscope.base.storage import cache_folder, hash_value, replacing
from capscope.formats.held_photos import held_path
from capscope.formats.naming.ids import ImageName
from capscope.formats.naming.samples import Sample, keys_of, told_apart
from capscope.formats.readers.parquet import parquet_photos
from capscope.formats.readers.shard_scan import scan
from capscope.formats.readers.webdataset import SHARD_SUFFIXES, place_of
from capscope.formats.records import Dataset, ImageEntry, Rejection, file_rejected

_Photo = tuple[str, str | None, str, str | None]  # its id, file name, path and hash
_Listing = tuple[list[_Photo], list[tuple[str, str]]]  # with what cannot be read, and why
_LISTING_VERSION = 1


def may_hold_photos(file: Path) -> bool:
    return Source(file).suffix in (*SHARD_SUFFIXES, ".parquet")


def embedded_photos(files: list[Path], are_many: bool, *, is_noted: bool = True) -> Dataset:
    """Named as the readers of their captions name them. A shard's listing is noted in the cache."""
    dataset, samples = Dataset(), []
    for file in files:
        try:
            photos, losses = (_noted_listing if is_noted else _listing)(file.absolute(), are_many)
        except InputError as error:
            if len(files) == 1:
                raise
            photos, losses = [], [file_rejected(file.absolute(), error)[1:]]
        place, is_table = place_of(Source(file)), Source(file).suffix == ".parquet"
        dataset.rejected += [Rejection(str(file), *loss) for loss in losses]
        for image_id, name, path, hashed in photos:
            dataset.images.append(ImageEntry(image_id, name, located(path), listed_hash=hashed))
            samples.append(Sample(f"{place}/{name}", image_id, is_table))
    dataset.images = [
        replace(photo, image_id=name.own_id, file_name=name.file_name) if name else photo
        for photo, name in zip(dataset.images, told_apart(samples), strict=True)
    ]
    return dataset


def _noted_listing(file: Path, is_one_of_many: bool) -> _Listing:
    key = hash_value([str(file), version_of(file), is_one_of_many, _LISTING_VERSION])
    note = cache_folder("listings") / f"{key}.json"
    with suppress(OSError, ValueError):
        return tuple(json.loads(note.read_bytes()))
    listing = _listing(file, is_one_of_many)
    with replacing(note) as temporary:
        temporary.write_text(json.dumps(listing))
    return listing


def _listing(file: Path, is_one_of_many: bool) -> _Listing:
    losses: list[tuple[str, str]] = []
    is_table, photos = Source(file).suffix == ".parquet", dict[ImageName, _Photo]()
    for name, path, hashed in _rows(file, is_one_of_many) if is_table else _members(file, losses):
        # A data set may have a row, with the photo, to each caption.
        if photos.setdefault(name, (name.own_id, name.file_name, path, hashed))[3] != hashed:
            raise InputError(f"{file}: two different photos are named {str(name)!r}")
    return list(photos.values()), losses


def _members(file: Path, losses: list[tuple[str, str]]) -> Iterator[tuple[ImageName, str, str | None]]:
    found, keys = scan(Source(file), with_photos=True), dict[str, str]()
    losses += found.losses
    for entry in found.entries:
        if entry.fault:
            losses.append((entry.name, entry.fault))
        elif is_image_name(entry.name):
            key = stem = ImageName(None, entry.name).stem
            if "." in stem:
                keys = keys or keys_of(one.name for one in found.entries)
                key = keys[entry.name].rpartition("/")[2]
            name = ImageName(None if key == stem else key, entry.name)
            yield name, held_path(file, entry.offset, entry.size, entry.name), entry.photo_hash


def _rows(file: Path, is_one_of_many: bool) -> Iterator[tuple[ImageName, str, str | None]]:
    from capscope.formats.images import photo_hash, suffix_of

    for number, name, content in parquet_photos(Source(file), is_one_of_many):
        own = name.parts[-1]
        if own.endswith(".jpg"):  # as every photo without a name is called
            own = f"{name.stem}.{suffix_of(content) or 'jpg'}"
        yield name, held_path(file, number, None, own), photo_hash(file, "apply", content)

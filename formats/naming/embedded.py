"""Unpacks the photos of WebDataset shards and Parquet files, once, into the cache."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from capscope.base.errors import InputError
from capscope.base.sources import Source
from capscope.base.storage import cache_folder, current_hash, hash_value, replacing
from capscope.formats.naming.ids import ImageName
from capscope.formats.naming.samples import Sample, told_apart
from capscope.formats.readers.parquet import parquet_photos
from capscope.formats.readers.webdataset import SHARD_SUFFIXES, place_of, shard_photos
from capscope.formats.records import ImageEntry

_LONGEST_NAME = 60


def may_hold_photos(file: Path) -> bool:
    return Source(file).suffix in (*SHARD_SUFFIXES, ".parquet")


def embedded_photos(files: list[Path], are_many: bool) -> list[ImageEntry]:
    """Named as the readers of their captions name them."""
    photos = [(Source(file), photo) for file in files for photo in _photos_of(file, are_many)]
    samples = [
        Sample(f"{place_of(shard)}/{photo.file_name}", photo.image_id, shard.suffix == ".parquet")
        for shard, photo in photos
    ]
    return [
        replace(photo, image_id=name.own_id, file_name=name.file_name) if name else photo
        for (_, photo), name in zip(photos, told_apart(samples), strict=True)
    ]


def _photos_of(file: Path, is_one_of_many: bool) -> list[ImageEntry]:
    """The index is written last, so that an interrupted unpacking is done again."""
    from filelock import FileLock

    folder = cache_folder("photos") / hash_value([current_hash(file), is_one_of_many and file.name])
    index = folder / "index.json"
    with FileLock(f"{folder}.lock"):
        listed = json.loads(index.read_text()) if index.exists() else None
        if not listed or not all((folder / place).exists() for _, _, place in listed):
            listed = list(_unpacked(file, is_one_of_many, folder))
            with replacing(index) as temporary:
                temporary.write_text(json.dumps(listed))
    return [ImageEntry(image_id, file_name, folder / place) for image_id, file_name, place in listed]


def _unpacked(file: Path, is_one_of_many: bool, folder: Path) -> Iterator[tuple[str, str | None, str]]:
    source = Source(file)
    photos = parquet_photos(source, is_one_of_many) if source.suffix == ".parquet" else shard_photos(source)
    places: dict[ImageName, str] = {}
    namesakes = Counter[str]()
    for name, content in photos:
        if name in places:  # a data set may have a row, with the photo, to each caption
            if (folder / places[name]).read_bytes() != content:
                raise InputError(f"{file}: two different photos are named {str(name)!r}")
            continue
        # A name from the file never decides the folder.
        safe = re.sub(r"[^\w .-]", "_", name.parts[-1])[-_LONGEST_NAME:]
        namesakes[safe.casefold()] += 1
        place = places[name] = f"{namesakes[safe.casefold()]}/{safe}"
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        (folder / place).write_bytes(content)
        yield name.own_id, name.file_name, place

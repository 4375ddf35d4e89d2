"""Reads WebDataset's shards, packed or not: the files of one stem are a photo, its caption and its fields."""

import json
import tarfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

from capscope.formats.errors import InputError
from capscope.formats.limits import MAX_LINE_CHARACTERS
from capscope.formats.naming.ids import ImageName, is_image_name
from capscope.formats.readers.reading import Item, Reading
from capscope.formats.readers.sources import Source, is_visible

SHARD_SUFFIXES = (".tar", ".tgz")
_Member = tuple[str, Callable[[int], bytes]]  # a name, and what reads so many of its bytes
_TEXTS = ("txt", "text", "caption")


def shard_items(source: Source, reading: Reading) -> Iterator[Item]:
    return _samples(_members(source), reading)


def shard_photos(source: Source) -> Iterator[tuple[ImageName, bytes]]:
    return ((ImageName(None, name), read(-1)) for name, read in _members(source) if is_image_name(name))


def unpacked_items(sources: Sequence[Source], reading: Reading) -> Iterator[Item]:
    return _samples(((str(source), partial(_read, source)) for source in sources), reading)


def unpacked_shards(sources: Sequence[Source]) -> list[Source]:
    """The files of the folders where a photo has both a `.txt` and a `.json` file."""
    kinds: dict[str, set[str]] = {}
    for name in map(str, sources):
        stem, _, suffix = name.rpartition(".")
        kinds.setdefault(stem, set()).add("photo" if is_image_name(name) else suffix.lower())
    folders = {PurePosixPath(stem).parent for stem, own in kinds.items() if own >= {"photo", "txt", "json"}}
    return [
        source
        for source in (sources if folders else ())
        if PurePosixPath(str(source)).parent in folders and "photo" in kinds[str(source).rpartition(".")[0]]
    ]


def without_copies(sources: Sequence[Source], unpacked: Sequence[Source]) -> list[Source]:
    """Leaves out a shard that is also there unpacked, and img2dataset's two summaries of each shard."""
    folders = {str(PurePosixPath(str(source)).parent) for source in unpacked}
    shards = folders | {str(one).rpartition(".")[0] for one in sources if one.suffix in SHARD_SUFFIXES}
    copies = {f"{shard}{end}" for shard in shards for end in (".parquet", "_stats.json")}
    copies |= {f"{folder}.tar" for folder in folders} | set(map(str, unpacked))
    return [source for source in sources if str(source) not in copies]


def _members(source: Source) -> Iterator[_Member]:
    with source.binary() as file:
        try:
            with tarfile.open(fileobj=file, mode="r:" if file.seekable() else "r|") as shard:
                for member in shard:
                    source.check_expansion(member.size)
                    name = PurePosixPath(member.name.encode(errors="replace").decode())
                    content = shard.extractfile(member) if member.isfile() else None
                    if content and all(map(is_visible, name.parts)):
                        yield str(name), partial(_read_member, content, source)
                # tarfile takes a cut between two members for the end, which two empty blocks mark.
                if len(shard.fileobj.read(tarfile.BLOCKSIZE)) < tarfile.BLOCKSIZE:
                    raise tarfile.ReadError
        except tarfile.TarError:
            raise _damaged(source) from None


def _read_member(content: Any, source: Source, size: int) -> bytes:
    try:
        return content.read(size)
    except (tarfile.TarError, EOFError):
        raise _damaged(source) from None


def _damaged(source: Source) -> InputError:
    return InputError(f"{source}: not a tar file, or damaged or cut short")


def _read(source: Source, size: int) -> bytes:
    with source.binary() as file:
        return file.read(size)


def _samples(members: Iterable[_Member], reading: Reading) -> Iterator[Item]:
    """`tar` packs a folder in any order, so a shard's samples are held until its end."""
    for _, neighbours in groupby(members, lambda member: member[0].rpartition("/")[0]):
        samples: dict[str, dict[str, Any]] = {}
        for name, read in neighbours:
            stem, _, suffix = name.rpartition(".")
            try:
                fields = _fields(name, suffix.lower(), read)
            except (ValueError, RecursionError) as error:
                if isinstance(error, InputError):
                    raise
                reading.reject(name, "not UTF-8 text" if suffix in _TEXTS else "not a JSON object")
            else:
                samples[stem] = (
                    fields | samples.get(stem, {}) if suffix == "json" else samples.get(stem, {}) | fields
                )
        for stem, sample in sorted(samples.items()):
            if sample:
                roles = {"file_name": "photo"} | ({"caption": "txt"} if "txt" in sample else {})
                key = stem.rpartition("/")[2]
                yield Item(f"sample {key}", sample, "webdataset", key, roles=roles)


def _fields(name: str, suffix: str, read: Callable[[int], bytes]) -> dict[str, Any]:
    if is_image_name(name):
        return {"photo": name.rpartition("/")[2]}
    if suffix in _TEXTS:
        return {"txt": read(MAX_LINE_CHARACTERS).decode("utf-8-sig").strip()}
    if suffix != "json":
        return {}
    if not isinstance(fields := json.loads(read(MAX_LINE_CHARACTERS)), dict):
        raise ValueError
    return fields

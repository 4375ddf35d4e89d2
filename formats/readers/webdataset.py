"""Reads WebDataset's shards, packed or not: the files of one key are a photo, its caption and its fields."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

from capscope.base.errors import InputError
from capscope.base.limits import MAX_LINE_CHARACTERS
from capscope.base.remote import RemotePath
from capscope.base.sources import Source, is_image_name
from capscope.formats.naming.ids import ImageName
from capscope.formats.naming.samples import Sample, keys_of, told_apart
from capscope.formats.readers.columns import PROMPT_NAMES
from capscope.formats.readers.reading import Item, Reading
from capscope.formats.readers.shard_scan import TEXTS, scan

SHARD_SUFFIXES = (".tar", ".tgz")
_Member = tuple[str, bytes | None]  # a name, and the content of a text or of JSON
_KEY = "__key__"


def shard_items(source: Source, reading: Reading) -> Iterator[Item]:
    entries, losses = scan(source)
    for position, reason in losses:
        reading.reject(position, reason)
    return _samples(((one.name, one.text) for one in entries), f"{place_of(source)}/", reading)


def place_of(shard: Source) -> str:
    """The folder that it would be unpacked to."""
    return re.sub(r"(?i)\.(tar|tgz|parquet)(\.gz)?$", "", _absolute(shard))


def _absolute(source: Source) -> str:
    if isinstance(source.path, RemotePath):
        return f"/{source}".replace("://", "/")
    return os.path.abspath(str(source)).replace(os.sep, "/")  # noqa: PTH100 (links keep their names)


def unpacked_items(sources: Sequence[Source], reading: Reading) -> Iterator[Item]:
    return _samples(((_absolute(source), _read(source)) for source in sources), "", reading)


def unpacked_shards(sources: Sequence[Source]) -> list[Source]:
    """The files of the folders where a photo has both `.txt` and `.json`, or such as `.caption.txt`."""
    keys, kinds = keys_of(map(str, sources)), dict[str, set[str]]()
    for name, key in keys.items():
        kinds.setdefault(key, set()).add("photo" if is_image_name(name) else _field_of(name, key))
    folders = {
        PurePosixPath(key).parent
        for key, own in kinds.items()
        if own >= {"photo", "txt", "json"} or ("photo" in own and any(kind.endswith(".txt") for kind in own))
    }
    return [
        source
        for source in (sources if folders else ())
        if PurePosixPath(str(source)).parent in folders and "photo" in kinds[keys[str(source)]]
    ]


def sidecars_photos(sources: Sequence[Source]) -> dict[str, str]:
    """The photo beside each text, if photos in several folders have one name."""
    photos = {name.rpartition(".")[0]: one for one in sources if is_image_name(name := str(one))}
    if len({stem.rpartition("/")[2] for stem in photos}) == len(photos):
        return {}
    keys = keys_of(map(str, sources))
    return {name: _absolute(photos[key]) for name, key in keys.items() if key in photos}


def with_keys_told_apart(items: Iterator[Item], reading: Reading) -> Iterator[Item]:
    """Samples wait for the last shard, since any two shards may have one key for different photos."""
    held: list[tuple[str, Item]] = []
    for item in items:
        if item.photo:
            held.append((reading.source, item))
        else:
            yield item
    samples = [Sample(item.photo or "", _own_id(item), item.layout == "parquet") for _, item in held]
    for (reading.source, item), name in zip(held, told_apart(samples), strict=True):
        if name:
            record = item.value if isinstance(item.value, dict) else {"caption": item.value}
            stated = reading.columns.find(tuple(record)).roles.get("image_id")
            roles = (item.roles or {}) | {"file_name": "photo"}
            roles["image_id"] = stated if stated and item.layout != "parquet" else _KEY
            item = item._replace(value=record | {_KEY: name.image_id, "photo": name.file_name}, roles=roles)
        yield item


def _own_id(item: Item) -> str:
    return item.key or ImageName(None, item.photo).stem


def without_copies(sources: Sequence[Source], unpacked: Sequence[Source]) -> list[Source]:
    """Leaves out a shard that is also there unpacked, and img2dataset's two summaries of each shard."""
    folders = {str(PurePosixPath(str(source)).parent) for source in unpacked}
    shards = folders | {str(one).rpartition(".")[0] for one in sources if one.suffix in SHARD_SUFFIXES}
    copies = {f"{shard}{end}" for shard in shards for end in (".parquet", "_stats.json")}
    copies |= {f"{folder}.tar" for folder in folders} | set(map(str, unpacked))
    return [source for source in sources if str(source) not in copies]


def _read(source: Source) -> bytes | None:
    if source.suffix[1:] not in (*TEXTS, "json"):
        return None
    with source.binary() as file:
        return file.read(MAX_LINE_CHARACTERS)


def _samples(members: Iterable[_Member], place: str, reading: Reading) -> Iterator[Item]:
    """`tar` packs a folder in any order, so a folder's samples are held until its end."""
    for _, neighbours in groupby(members, lambda member: member[0].rpartition("/")[0]):
        contents: dict[str, Any] = {}
        for name, content in neighbours:
            if name in contents:
                raise InputError(
                    f"{reading.source}: two of its files are named {name!r}; give each its own key"
                )
            try:
                contents[name] = _content(name, content)
            except (ValueError, RecursionError):
                reading.reject(name, "not a JSON object" if name.endswith("json") else "not UTF-8 text")
        samples, texts = _grouped(contents)
        # One text is the caption of all. A sample that lacks it must not fall back on a field of its JSON.
        caption = (
            {"caption": "txt" if "txt" in texts else min(texts)} if "txt" in texts or len(texts) == 1 else {}
        )
        for path, sample in sorted(samples.items()):
            folder, slash, key = path.rpartition("/")
            roles, photo = {"file_name": "photo"} | caption, sample.get("photo", f"{key}.jpg")
            if ImageName(None, str(photo)).stem != key:
                sample[_KEY], roles["image_id"] = key, _KEY
            if caption and reading.purpose != "predictions" and not sample.get(caption["caption"]):
                sample[caption["caption"]] = []  # a photo that nobody has captioned, as in a folder
            photo = f"{place}{folder}{slash}{photo}"
            yield Item(f"sample {key}", sample, "webdataset", key, roles=roles, photo=photo)


def _grouped(contents: dict[str, Any]) -> tuple[dict[str, dict[str, Any]], set[str]]:
    """The samples by key, and the names of their texts: `caption` for `1.caption.txt`."""
    samples: dict[str, dict[str, Any]] = {}
    texts = set()
    for name, key in keys_of(contents).items():
        if isinstance(content := contents[name], dict):
            samples[key] = content | samples.get(key, {})
        elif is_image_name(name):
            samples.setdefault(key, {})["photo"] = name.rpartition("/")[2]
        elif content is not None:
            texts.add(field := _field_of(name, key).rpartition(".")[0] or "txt")
            samples.setdefault(key, {})[field] = content
    return samples, texts - {*PROMPT_NAMES}


def _field_of(name: str, key: str) -> str:
    """`1.jpg.txt` is the plain text of `1.jpg`."""
    return (
        name.rpartition(".")[2].lower()
        if is_image_name(name.rpartition(".")[0])
        else name[len(key) + 1 :].lower()
    )


def _content(name: str, content: bytes | None) -> str | dict[str, Any] | None:
    if content is None:
        return None
    if name.rpartition(".")[2].lower() in TEXTS:
        return content.decode("utf-8-sig").strip()
    if not isinstance(fields := json.loads(content), dict):
        raise ValueError
    return fields

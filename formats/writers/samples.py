"""Each photo of an export with the other files of its sample, read from where it lies."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from capscope.base.remote import URL, located
from capscope.base.sources import Source, is_machines_fault
from capscope.base.storage import hash_bytes
from capscope.formats import tars
from capscope.formats.held_photos import held_in, row_of, seekable_shard
from capscope.formats.images import file_hash_of
from capscope.formats.naming.samples import keys_of
from capscope.formats.readers.columns import PROMPT_NAMES
from capscope.formats.readers.shard_scan import TEXTS, whole_members
from capscope.formats.writers.destination import each

Row = Mapping[str, Any]  # an image, as `warehouse.exported_images` lists it
_CHANGED = "the photo has changed since the run"


class Sample(NamedTuple):
    """`files` are by what follows the key in their names, such as `jpg`. They hold the new caption."""

    row: Row
    key: str
    photo: str  # which of the files it is
    files: dict[str, bytes]


class Loss(NamedTuple):
    image_id: str
    path: str
    reason: str


def samples_of(rows: Sequence[Row]) -> Iterator[Sample | Loss]:
    """A shard that is gone is an OSError, since it may come back."""
    for shard, own in groupby(rows, _tar_of):
        given = list(own)
        is_remote = bool(URL.match(given[0]["path"]))
        for one in _of_tar(shard, given) if shard else each(_of_file, given, is_remote=is_remote):
            if isinstance(one, Loss):
                yield one
            elif (listed := one.row["image_hash"]) and hash_bytes(one.files[one.photo]) != file_hash_of(
                listed
            ):
                yield Loss(one.row["image_id"], one.row["path"], _CHANGED)
            else:
                yield _recaptioned(one)


def text_of(row: Row) -> str:
    """Several captions get a line each."""
    texts = [one["caption"] for one in row["captions"]]
    return "\n".join(" ".join(text.split()) for text in texts) if texts[1:] else texts[0]


def _tar_of(row: Row) -> str | None:
    return held.shard if (held := held_in(row["path"])) and held.size is not None else None


def _of_tar(shard: str, rows: list[Row]) -> Iterator[Sample | Loss]:
    with seekable_shard(path := located(shard)) as file:
        listed = whole_members(Source(path), file, (), with_photos=False)
        members = [one for one in listed if isinstance(one, tars.Member)]
        keys, of_key = keys_of(one.name for one in members), defaultdict(list)
        for one in members:
            of_key[keys[one.name]].append(one)
        at, descriptor = {one.offset: one for one in members}, file.fileno()
        for row in rows:
            held = held_in(row["path"])
            if not (photo := held and at.get(held.start)):
                yield Loss(row["image_id"], row["path"], "its shard is damaged, or has changed since the run")
                continue
            start = len(key := keys[photo.name]) + 1
            files = {one.name[start:]: os.pread(descriptor, one.size, one.offset) for one in of_key[key]}
            yield Sample(
                row, row["name"].rpartition(".")[0] if row["name"] else key, photo.name[start:], files
            )


def _of_file(row: Row) -> Sample | Loss:
    key, _, suffix = row["name"].rpartition(".")
    try:
        if held := held_in(row["path"]):
            photo, fields = row_of(located(held.shard), held.start)
            plain = {name: one for name, one in fields.items() if not isinstance(one, bytes)}
            return Sample(row, key, suffix, {suffix: photo, "json": _as_json(plain)})
        files = {suffix: (path := located(row["path"])).read_bytes()}
    except OSError as error:
        if is_machines_fault(error) or (held_in(row["path"]) and isinstance(error, FileNotFoundError)):
            raise
        return Loss(row["image_id"], row["path"], f"cannot be opened: {error.strerror}")
    if row["metadata"]:  # which may have come from a file beside it
        with suppress(FileNotFoundError):
            files["json"] = path.with_suffix(".json").read_bytes()
    return Sample(row, key, suffix, files)


def _recaptioned(sample: Sample) -> Sample:
    """img2dataset's JSON has a copy of the caption, which a trainer may read in place of the text."""
    files, text = sample.files, text_of(sample.row)
    texts = [name for name in files if name.rpartition(".")[2].lower() in TEXTS]
    texts = [name for name in texts if name.rpartition(".")[0] not in PROMPT_NAMES]
    field = texts[0] if len(texts) == 1 else "txt"
    before = files[field].decode("utf-8-sig", "replace").strip() if field in files else None
    if before != text:
        files[field] = text.encode()
        for name in (name for name in files if name.lower().endswith("json")):
            files[name] = _with_caption(files[name], before, text)
    return sample


def _with_caption(content: bytes, before: str | None, text: str) -> bytes:
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(content), dict):
            texts = {name: one.strip() for name, one in fields.items() if isinstance(one, str)}
            copies = [
                n for n, one in texts.items() if n.lower() in TEXTS and one != text and before in (None, one)
            ]
            return _as_json(fields | dict.fromkeys(copies, text)) if copies else content
    return content


def _as_json(fields: Mapping[str, Any]) -> bytes:
    return json.dumps(fields, default=str).encode()

"""Each photo of an export with the rest of its sample, read from where it lies."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from capscope.base.remote import URL, located
from capscope.base.sources import Source, is_image_name, is_machines_fault
from capscope.base.storage import hash_bytes
from capscope.formats import tars
from capscope.formats.held_photos import held_in, row_of, seekable_shard
from capscope.formats.images import file_hash_of, suffix_of
from capscope.formats.naming.samples import keys_of
from capscope.formats.readers.shard_scan import whole_members
from capscope.formats.writers.beside import files_beside, row_about
from capscope.formats.writers.destination import each
from capscope.formats.writers.recaptioning import Row, recaption

_CHANGED = "the photo has changed since the run"


class Sample(NamedTuple):
    """`files` are by what follows the key in their names, such as `jpg`, and `photo` is one of those.

    A photo from a table has its other columns as `record`. All of them hold the new caption.
    """

    row: Row
    key: str
    photo: str
    files: dict[str, bytes]
    record: dict[str, Any] | None = None


class Loss(NamedTuple):
    image_id: str
    path: str
    reason: str


def samples_of(rows: Sequence[Row], attempt: str) -> Iterator[Sample | Loss]:
    """A shard that is gone is an OSError, since it may come back."""
    for shard, own in groupby(rows, _tar_of):
        given, read = list(own), partial(_of_file, attempt)
        is_remote = bool(URL.match(given[0]["path"]))
        for one in _of_tar(shard, given) if shard else each(read, given, is_remote=is_remote):
            yield _checked(one) if isinstance(one, Sample) else one


def _checked(sample: Sample) -> Sample | Loss:
    row, _, photo, files, record = sample
    if row["image_hash"] and hash_bytes(files[photo]) != file_hash_of(row["image_hash"]):
        return Loss(row["image_id"], row["path"], _CHANGED)
    recaption(files, record, row)
    if record:
        plain = {name: one for name, one in record.items() if _bytes_in(one) is None}
        files.setdefault("json", json.dumps(plain, default=str).encode())
        for name in record.keys() - plain.keys():
            content = _bytes_in(record[name]) or b""
            files[f"{''.join(c if c.isalnum() else '_' for c in name)}.{suffix_of(content) or 'bin'}"] = (
                content
            )
    return sample


def _bytes_in(cell: Any) -> bytes | None:
    content = cell.get("bytes") if isinstance(cell, dict) else cell
    return content if isinstance(content, bytes) else None


def _tar_of(row: Row) -> str | None:
    return held.shard if (held := held_in(row["path"])) and held.size is not None else None


def _of_tar(shard: str, rows: list[Row]) -> Iterator[Sample | Loss]:
    with seekable_shard(path := located(shard)) as file:
        listed = whole_members(Source(path), file, (), with_photos=False)
        members = [one for one in listed if isinstance(one, tars.Member)]
        keys, at = keys_of(one.name for one in members), {one.offset: one for one in members}
        of_key, descriptor = _by_sample(members, keys), file.fileno()
        for row in rows:
            held = held_in(row["path"])
            if not (photo := held and at.get(held.start)):
                yield Loss(row["image_id"], row["path"], "its shard is damaged, or has changed since the run")
                continue
            start = len(key := keys[photo.name]) + 1
            files = {one.name[start:]: os.pread(descriptor, one.size, one.offset) for one in of_key[key]}
            name = row["name"].rpartition(".")[0] if row["name"] else key
            yield Sample(row, name, photo.name[start:], files)


def _by_sample(members: list[tars.Member], keys: dict[str, str]) -> dict[str, list[tars.Member]]:
    """An image without a text, such as the mask `1.seg.png`, is also a file of the sample `1`."""
    grouped, with_text = defaultdict(list), {keys[one.name] for one in members if not is_image_name(one.name)}
    for one in members:
        grouped[key := keys[one.name]].append(one)
        if (
            key not in with_text
            and (base := key.rpartition(".")[0]) in with_text
            and "/" not in key[len(base) :]
        ):
            grouped[base].append(one)
    return grouped


def _of_file(attempt: str, row: Row) -> Sample | Loss:
    key, _, suffix = row["name"].rpartition(".")
    if held := held_in(row["path"]):
        photo, record = row_of(located(held.shard), held.start)
        return Sample(row, key, suffix, {suffix: photo}, record)
    try:
        files = {suffix: (path := located(row["path"])).read_bytes()}
    except OSError as error:
        if is_machines_fault(error):
            raise
        return Loss(row["image_id"], row["path"], f"cannot be opened: {error.strerror}")
    return Sample(row, key, suffix, files | files_beside(path, attempt), row_about(path, attempt))

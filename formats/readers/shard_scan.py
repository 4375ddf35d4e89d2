"""One pass over a tar shard, which finds its texts, where its photos lie, and what damage has cost."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median_high
from typing import IO, NamedTuple

from capscope.base.errors import InputError
from capscope.base.limits import MAX_LINE_CHARACTERS
from capscope.base.remote import version_of
from capscope.base.sources import DAMAGE, Source, is_image_name, is_machines_fault, is_visible
from capscope.formats import tars
from capscope.formats.naming.samples import keys_of

TEXTS = ("txt", "text", "caption")
UNREADABLE = "not a tar file, or damaged or cut short"
_ANY_PHOTO = Path("photo")
_READ = tuple(f".{suffix}" for suffix in (*TEXTS, "json"))


class Entry(NamedTuple):
    """A file of a sample. A photo that was looked at has its hash, or else the `fault` that it has."""

    name: str
    offset: int
    size: int
    text: bytes | None = None
    photo_hash: str | None = None
    fault: str | None = None


class Scan(NamedTuple):
    """`losses` has each sample or stretch of bytes that cannot be read, and why."""

    entries: list[Entry]
    losses: list[tuple[str, str]]


_latest: dict[tuple[str, str], Scan] = {}  # so that a shard's photos and captions cost one download


def scan(shard: Source, *, with_photos: bool = False) -> Scan:
    if found := _latest.pop(key := (str(shard), version_of(shard.path)), None):
        _latest.update({key: found} if with_photos else {})
        return found
    entries, damages = list[Entry](), list[tuple[int, tars.Damage]]()
    with shard.binary() as file:
        for one in whole_members(shard, file, _READ, with_photos=with_photos):
            if isinstance(one, tars.Damage):
                damages.append((len(entries), one))
            else:
                entries.append(_entry(one))
    found = _without_damaged(entries, damages) if damages else Scan(entries, [])
    if damages and not found.entries:
        raise InputError(f"{shard}: {UNREADABLE}")
    _latest.clear()
    _latest.update({key: found} if with_photos else {})
    return found


def whole_members(
    shard: Source, file: IO[bytes], suffixes: tuple[str, ...], *, with_photos: bool
) -> Iterator[tars.Member | tars.Damage]:
    """The visible files, with the content of those that have these suffixes."""

    def is_wanted(name: str, size: int) -> bool:
        shard.check_expansion(size)
        if is_image_name(name):
            return with_photos
        return name.lower().endswith(suffixes)

    end = 0
    try:
        for one in tars.members(file, is_wanted):
            if isinstance(one, tars.Damage):
                yield one
                continue
            name, end = one.name, one.offset + one.size
            if "/" in name:
                one = one._replace(name="/".join(part for part in name.split("/") if part not in ("", ".")))
            if all(map(is_visible, one.name.split("/"))):
                yield one
    except DAMAGE as error:  # of the compression
        if is_machines_fault(error):
            raise
        yield tars.Damage(end, None)


def _entry(member: tars.Member) -> Entry:
    name, offset, size, content = member
    if content is None or not is_image_name(name):
        return Entry(name, offset, size, content and content[:MAX_LINE_CHARACTERS])
    from capscope.formats.images import UnreadableImageError, sound_hash

    try:
        return Entry(name, offset, size, None, sound_hash(content, _ANY_PHOTO))
    except UnreadableImageError as error:
        return Entry(name, offset, size, fault=error.reason)


def _without_damaged(entries: list[Entry], damages: list[tuple[int, tars.Damage]]) -> Scan:
    """A sample beside damage is lost if it has fewer files than the others, or lacks its photo or text."""
    cut = [posixpath.normpath(damage.name) for _, damage in damages if damage.name]
    keys, samples = keys_of([*(entry.name for entry in entries), *cut]), defaultdict(list)
    for entry in entries:
        samples[keys[entry.name]].append(entry.name)
    beside = {keys[one.name] for place, _ in damages for one in entries[max(0, place - 1) : place + 1]}
    others = [len(names) for key, names in samples.items() if key not in beside]
    usual = median_high(others) if others else max([2, *map(len, samples.values())])
    lost = {key for key in beside if len(samples[key]) < usual} | {keys[name] for name in cut}
    losses = [(f"sample {key}", "the shard is damaged or cut short here") for key in sorted(lost)]
    for place, (start, end, _) in damages:
        where = f"after sample {keys[entries[place - 1].name]}" if place else "at its start"
        losses.append(
            (f"bytes {start:,} to {end:,}", f"the shard is damaged {where}; any sample there is lost")
            if end
            else (f"bytes from {start:,}", f"the shard is cut short {where}; any later sample is lost")
        )
    return Scan([entry for entry in entries if keys[entry.name] not in lost], losses)

"""The keys of samples in shards: which files share one, and how those that restart are told apart."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from capscope.base.sources import is_image_name
from capscope.formats.naming.ids import ImageName


class Sample(NamedTuple):
    """`photo` is a whole path, in which a shard stands as a folder."""

    photo: str
    key: str
    is_row: bool = False  # of a table, where one photo's rows may go on in the next shard


def keys_of(names: Iterable[str]) -> dict[str, str]:
    """By path. A key ends at the name's first dot, unless a photo's longer stem is that of a text too."""
    stems = {name: name.rpartition(".")[0] for name in names}
    photos = {stem for name, stem in stems.items() if is_image_name(name)}
    keys = {name: _key(stem, photos) for name, stem in stems.items() if not is_image_name(name)}
    taken, bases = set(keys.values()), Counter(_key(stem, set()) for stem in photos)
    for name, stem in stems.items():
        if name not in keys:
            base = _key(stem, set())
            keys[name] = base if stem not in taken and base in taken and bases[base] == 1 else stem
    return keys


def _key(stem: str, photos: set[str]) -> str:
    while stem not in photos and "." in stem.rpartition("/")[2]:
        stem = stem.rpartition(".")[0]
    return stem


def told_apart(samples: Sequence[Sample]) -> list[ImageName | None]:
    """Where keys restart, each sample's name with its shard in front. Otherwise None for each."""
    places = [posixpath.dirname(sample.photo) for sample in samples]
    keys: dict[str, set[str]] = {}
    for place, sample in zip(places, samples, strict=True):
        if not (sample.is_row and place in keys):  # a table restarts with its first row
            keys.setdefault(place, set()).add(sample.key)
    if sum(map(len, keys.values())) == len(set().union(*keys.values())):
        return [None] * len(samples)
    start = len(posixpath.commonpath(list(keys)).rstrip("/")) + 1
    return [
        ImageName(posixpath.join(place[start:], sample.key), sample.photo[start:])
        for place, sample in zip(places, samples, strict=True)
    ]

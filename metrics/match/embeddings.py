"""The vectors of photos and texts: from the store where it has them, and else from the model."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from capscope.base.storage import hash_value
from capscope.formats.records import Box
from capscope.metrics.match.source import ModelSource
from capscope.metrics.match.store import Store

if TYPE_CHECKING:
    from PIL.Image import Image

    from capscope.metrics.match.encoder import Encoder

_VERSION = 1
_CLIP_PREFIX = "A photo depicts "
_TEXTS_PER_COMMIT = 512
_SMALLEST_CROP = 4
_LONGEST_PART = 4_000  # characters; no such model reads as many
Region = tuple[str, Box | None]  # a name for a photo's content, and a box of it or all


class Embeddings:
    """The model is loaded only when the store lacks something."""

    def __init__(self, source: ModelSource, precision: str, find_device: Callable[[], str]) -> None:
        self._source, self._precision, self._find_device = source, precision, find_device
        self._store = Store(hash_value([source.revision(), precision, _VERSION]))
        self.is_clip = source.is_clip
        self._prefix = _CLIP_PREFIX if self.is_clip else ""

    @cached_property
    def _encoder(self) -> "Encoder":
        from capscope.metrics.match.encoder import Encoder

        return Encoder(self._source.folder, self._precision, self._find_device())

    def texts(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        """A row for each part of a text. One that the model can read whole has a single part."""
        keys = {text: hash_value(["parts", text]) for text in texts}
        known = self._store.get(keys.values())
        missing = iter(sorted((text for text, key in keys.items() if key not in known), key=len))
        while group := list(islice(missing, _TEXTS_PER_COMMIT)):
            parts = [self._parts(text) for text in group]
            vectors = iter(self._encoder.texts([self._prefix + part for own in parts for part in own]))
            # The store keeps flat arrays, so each starts with its number of rows.
            new = {
                keys[text]: np.hstack([np.float32(len(own)), *islice(vectors, len(own))])
                for text, own in zip(group, parts, strict=True)
            }
            self._store.put(new)
            known |= new
        return {text: known[key][1:].reshape(int(known[key][0]), -1) for text, key in keys.items()}

    def regions(
        self, regions: Iterable[Region], photos: Mapping[str, Callable[[], "Image | None"]]
    ) -> dict[Region, np.ndarray]:
        """It lacks the regions of a photo that gives None, and boxes that lie outside their photo."""
        keys = {region: hash_value(["region", *region]) for region in regions}
        known = self._store.get(keys.values())
        crops = _crops(sorted((one for one, key in keys.items() if key not in known), key=str), photos)
        while first := next(crops, None):
            group, pixels = zip(first, *islice(crops, self._encoder.photos_per_batch - 1), strict=True)
            new = dict(zip(map(keys.__getitem__, group), self._encoder.photos(pixels), strict=True))
            self._store.put(new)
            known |= new
        return {region: known[key] for region, key in keys.items() if key in known}

    def _fits(self, text: str) -> bool:
        return self._encoder.fits(self._prefix + text)

    def _parts(self, text: str) -> list[str]:
        """Each is as long as fits, so that more words at the end leave the earlier parts as they are."""
        parts = []
        text = text.strip()
        while len(text) > _LONGEST_PART or (len(text) > 1 and not self._fits(text)):
            ends = [space.start() for space in re.finditer(r"\s", text[:_LONGEST_PART])]
            if not ends or not self._fits(text[: ends[0]]):
                ends = list(range(1, min(len(text), _LONGEST_PART)))
            end = ends[max(1, bisect_left(ends, True, key=lambda end: not self._fits(text[:end]))) - 1]
            parts.append(text[:end])
            text = text[end:].strip()
        return [*parts, text] if text or not parts else parts


def _crops(
    regions: list[Region], photos: Mapping[str, Callable[[], "Image | None"]]
) -> Iterator[tuple[Region, "Image"]]:
    opened, photo = None, None
    for name, box in regions:
        if name != opened:
            opened, photo = name, photos[name]()
        if photo and (crop := _crop(photo, box) if box else photo):
            yield (name, box), crop


def _crop(photo: "Image", box: Box) -> "Image | None":
    left, top = max(0, math.floor(box.x)), max(0, math.floor(box.y))
    right, bottom = min(photo.width, math.ceil(box.x + box.w)), min(photo.height, math.ceil(box.y + box.h))
    if right <= left or bottom <= top:
        return None
    return photo.crop((left, top, max(right, left + _SMALLEST_CROP), max(bottom, top + _SMALLEST_CROP)))

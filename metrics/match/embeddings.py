"""The vectors of photos and texts: from the store where it has them, and else from the model."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from capscope.formats.records import Box
from capscope.formats.storage import hash_value
from capscope.metrics.match.source import ModelSource
from capscope.metrics.match.store import Store

if TYPE_CHECKING:
    from PIL.Image import Image

    from capscope.metrics.match.encoder import Encoder

_VERSION = 1
_CLIP_PREFIX = "A photo depicts "
_TEXTS_PER_COMMIT = 512
_SMALLEST_CROP = 4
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

    def too_long(self, texts: Iterable[str]) -> set[str]:
        """Those that the model cannot read whole."""
        keys = {text: hash_value(["is too long", text]) for text in texts}
        known = self._store.get(keys.values())
        new = {key: np.array([not self._fits(text)]) for text, key in keys.items() if key not in known}
        self._store.put(new)
        known |= new
        return {text for text, key in keys.items() if known[key][0]}

    def texts(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        """A text that is too long has the mean of its parts' vectors, and so the mean of their cosines."""
        keys = {text: hash_value(["text", text]) for text in texts}
        known = self._store.get(keys.values())
        missing = iter(sorted((text for text, key in keys.items() if key not in known), key=len))
        while group := list(islice(missing, _TEXTS_PER_COMMIT)):
            parts = [self._parts(text) for text in group]
            vectors = iter(self._encoder.texts([self._prefix + part for own in parts for part in own]))
            new = {
                keys[text]: np.mean(list(islice(vectors, len(own))), axis=0)
                for text, own in zip(group, parts, strict=True)
            }
            self._store.put(new)
            known |= new
        return {text: known[key] for text, key in keys.items()}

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
        """Halves, between words where there are any, until each fits."""
        if len(text) < 2 or self._fits(text):
            return [text]
        middle = len(text) // 2
        cut = space if (space := text.rfind(" ", middle // 2, middle + 1)) > 0 else middle
        return self._parts(text[:cut].strip()) + self._parts(text[cut:].strip())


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

"""Captioning a shard of images."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from capscope.formats.images import UnreadableImageError, read_image
from capscope.formats.records import Box, Caption
from capscope.formats.storage import hash_file
from capscope.models.captioner import Captioner, RegionCaptioner, load_captioner
from capscope.models.settings import CaptionSettings
from capscope.tasks import outcomes
from capscope.tasks.plan import Advance, Model, Plan, Row
from capscope.warehouse.captions import stored_caption

_MAX_DECODING_THREADS = 4
_loading = threading.Lock()
Decoded = np.ndarray | UnreadableImageError


def caption_images(plan: Plan, rows: list[Row], advance: Advance, *, mirrored: bool = False) -> list[Row]:
    model = plan.model
    assert model is not None
    with _loading:
        captioner = _loaded(model.path, model.model_hash, model.device)
    results = []
    # A GPU takes several images at once; on a CPU that gains nothing.
    for batch in _decoded_ahead(rows, getattr(captioner, "batch_size", 1)):
        results += [
            outcomes.rejected(row["item"], one.reason)
            for row, one in batch
            if isinstance(one, UnreadableImageError)
        ]
        readable = [
            (row, one[:, ::-1].copy() if mirrored else one)
            for row, one in batch
            if isinstance(one, np.ndarray)
        ]
        for (row, pixels), captions in zip(readable, _caption(captioner, model, readable), strict=True):
            frame = "source" if any(caption.box for caption in captions) else None
            results.append(outcomes.captioned(row["item"], captions, pixels.shape[1], pixels.shape[0], frame))
        advance(len(batch))
    return results


caption_mirror_images = partial(caption_images, mirrored=True)


@lru_cache(maxsize=1)
def _loaded(path: Path, model_hash: str, device: str | None) -> Captioner:
    """Once for each worker. The hash tells a retrained checkpoint from the one before it at the same path."""
    return load_captioner(path, device)


def _caption(captioner: Captioner, model: Model, images: list[tuple[Row, np.ndarray]]) -> list[list[Caption]]:
    settings = CaptionSettings(**model.settings)
    if not model.on_reference_boxes:
        return captioner.caption([pixels for _, pixels in images], settings) if images else []
    assert isinstance(captioner, RegionCaptioner)
    return [captioner.caption_boxes(pixels, _reference_boxes(row), settings) for row, pixels in images]


def _reference_boxes(row: Row) -> list[Box]:
    return [box for reference in row["reference_list"] if (box := stored_caption(reference).box)]


def _decoded_ahead(rows: list[Row], size: int) -> Iterator[list[tuple[Row, Decoded]]]:
    """Batches of images. The next is decoded while the model works on this one."""
    batches = [rows[start : start + size] for start in range(0, len(rows), size)]
    with ThreadPoolExecutor(min(size, _MAX_DECODING_THREADS)) as pool:
        upcoming = pool.map(_decode, batches[0])
        for batch, following in zip(batches, [*batches[1:], []], strict=True):
            decoded, upcoming = list(upcoming), pool.map(_decode, following)
            yield list(zip(batch, decoded, strict=True))


def _decode(row: Row) -> Decoded:
    path = Path(row["path"])
    try:
        decoded: Decoded = read_image(path)
    except UnreadableImageError as error:
        decoded = error
    # The outcome is filed under the listed hash for good, so it must be of the listed bytes.
    if hash_file(path) != row["image_hash"]:
        raise OSError(f"{path} changed while the run was under way")
    return decoded

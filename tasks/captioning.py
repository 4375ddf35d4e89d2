"""Captioning a shard of images."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from capscope.formats.images import UnreadableImageError, read_image
from capscope.formats.records import Caption
from capscope.formats.storage import hash_file
from capscope.models.captioner import Captioner, load_captioner
from capscope.models.settings import CaptionSettings
from capscope.tasks import outcomes
from capscope.tasks.plan import Advance, Model, Plan, Row
from capscope.warehouse.captions import stored_caption

_loading = threading.Lock()
Decoded = np.ndarray | UnreadableImageError


def caption_images(plan: Plan, rows: list[Row], advance: Advance, *, mirrored: bool = False) -> list[Row]:
    model = plan.model
    assert model is not None
    with _loading:
        captioner = _loaded(model.path, model.model_hash, model.device)
    results = []
    for row, pixels in _decoded_ahead(rows):
        if isinstance(pixels, UnreadableImageError):
            results.append(outcomes.rejected(row["item"], pixels.reason))
        else:
            captions = _caption(captioner, model, row, pixels[:, ::-1].copy() if mirrored else pixels)
            frame = "source" if any(caption.box for caption in captions) else None
            results.append(outcomes.captioned(row["item"], captions, pixels.shape[1], pixels.shape[0], frame))
        advance(1)
    return results


caption_mirror_images = partial(caption_images, mirrored=True)


@lru_cache(maxsize=1)
def _loaded(path: Path, model_hash: str, device: str | None) -> Captioner:
    """Once for each worker. The hash tells a retrained checkpoint from the one before it at the same path."""
    return load_captioner(path, device)


def _caption(captioner: Captioner, model: Model, row: Row, pixels: np.ndarray) -> list[Caption]:
    settings = CaptionSettings(**model.settings)
    if not model.on_reference_boxes:
        return captioner.caption([pixels], settings)[0]
    boxes = [box for reference in row["reference_list"] if (box := stored_caption(reference).box)]
    return captioner.caption_boxes(pixels, boxes, settings) if boxes else []


def _decoded_ahead(rows: list[Row]) -> Iterator[tuple[Row, Decoded]]:
    """Decode the next image while the model works on this one."""
    with ThreadPoolExecutor(1) as pool:
        upcoming = pool.submit(_decode, rows[0])
        for number, row in enumerate(rows, 1):
            decoded = upcoming.result()
            if number < len(rows):
                upcoming = pool.submit(_decode, rows[number])
            yield row, decoded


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

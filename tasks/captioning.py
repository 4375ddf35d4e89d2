"""Captioning a shard of images."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image, ImageOps

from capscope.formats.images import UnreadableImageError, read_listed
from capscope.formats.options import validated
from capscope.formats.records import Caption, stored_caption
from capscope.models.backends.base import Backend, checked_captions
from capscope.models.backends.registry import backend_kind, signature_of
from capscope.tasks import outcomes
from capscope.tasks.plan import Advance, Plan, Row, Stage
from capscope.warehouse.parts import commit
from capscope.warehouse.tables import MIRRORED, OUTCOMES

_MAX_DECODING_THREADS = 4
_loading = threading.Lock()
_loaded: dict[str, Backend] = {}  # at most one
Decoded = Image.Image | UnreadableImageError


def caption_shard(plan: Plan, stage: Stage, rows: list[Row], advance: Advance) -> None:
    backend, results = _loaded_backend(stage, plan.device), []
    for batch in _decoded_ahead(rows, backend.batch_size):
        readable = []
        for row, one in batch:
            if isinstance(one, UnreadableImageError):
                results.append(outcomes.rejected(row["item"], one.reason))
            else:
                readable.append((row, ImageOps.mirror(one) if stage.work == MIRRORED else one))
        sizes = [image.size for _, image in readable]  # a model may shrink an image in place
        for (row, _), size, captions in zip(readable, sizes, _caption(plan, backend, readable), strict=True):
            frame = "source" if any(caption.box for caption in captions) else None
            results.append(outcomes.captioned(row["item"], captions, *size, frame))
        advance(len(batch))
    try:  # a model may read its files at its first call
        stage.verify(signature_of(backend, stage.source))
    except BaseException:
        _loaded.clear()
        raise
    commit(plan.warehouse, OUTCOMES, plan.bases[stage.work], results)


def planned_backend(stage: Stage) -> Backend:
    backend = validated(backend_kind(stage.source)[0], stage.options)
    stage.verify(signature_of(backend, stage.source))
    return backend


def release_backend() -> None:
    _loaded.clear()


def _loaded_backend(stage: Stage, device: str | None) -> Backend:
    with _loading:
        if (key := repr([stage.signature, stage.options, device])) not in _loaded:
            _loaded.clear()
            backend = planned_backend(stage)
            backend.load(device)
            _loaded[key] = backend
        return _loaded[key]


def _caption(plan: Plan, backend: Backend, images: list[tuple[Row, Image.Image]]) -> list[list[Caption]]:
    if not plan.on_reference_boxes:
        return checked_captions(backend, [image for _, image in images])
    boxes = [[box for one in row["reference_list"] if (box := stored_caption(one).box)] for row, _ in images]
    return [list(backend.caption_boxes(image, own)) for (_, image), own in zip(images, boxes, strict=True)]


def _decoded_ahead(rows: list[Row], size: int) -> Iterator[list[tuple[Row, Decoded]]]:
    """Batches of images. The next is decoded while the model works on this one."""
    batches = [rows[start : start + size] for start in range(0, len(rows), size)]
    with ThreadPoolExecutor(min(size, _MAX_DECODING_THREADS)) as pool:
        upcoming = pool.map(_decode, batches[0])
        for batch, following in zip(batches, [*batches[1:], []], strict=True):
            decoded, upcoming = list(upcoming), pool.map(_decode, following)
            yield list(zip(batch, decoded, strict=True))


def _decode(row: Row) -> Decoded:
    try:
        decoded: Decoded = Image.fromarray(read_listed(Path(row["path"]), row["image_hash"]))
    except UnreadableImageError as error:
        decoded = error
    return decoded

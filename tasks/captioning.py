"""Captioning a shard of images."""

import threading
from collections.abc import Iterator

from capscope.base.user_code import watching
from capscope.formats.images import UnreadableImageError
from capscope.formats.records import stored_caption
from capscope.models.answering.describing import Photo, describe
from capscope.models.answering.reading import Description
from capscope.models.answering.records import RejectedError
from capscope.models.backends.base import Backend
from capscope.models.backends.registry import signature_of, stored_backend
from capscope.tasks import outcomes
from capscope.tasks.decoding import decoded_images
from capscope.tasks.journals import journal_of
from capscope.tasks.plan import Advance, Plan, Row, Stage
from capscope.warehouse.files_read import note_files
from capscope.warehouse.parts import commit
from capscope.warehouse.tables import OUTCOMES

_loading = threading.Lock()
_loaded: dict[str, Backend] = {}  # at most one


def caption_shard(plan: Plan, stage: Stage, rows: list[Row], advance: Advance) -> None:
    """An image that a server fails on keeps no other from being committed."""
    backend, results, faults = _loaded_backend(plan, stage), [], []

    def photos() -> Iterator[Photo]:
        for row, one in decoded_images(rows, backend, stage.work):
            if isinstance(one, UnreadableImageError):
                results.append(outcomes.rejected(row["item"], one.reason))
                advance(1)
                continue
            boxes = [box for reference in row["reference_list"] if (box := stored_caption(reference).box)]
            given = boxes if plan.on_reference_boxes else None
            yield Photo(row["item"], *one, row["image_hash"], given, row["given_caption"])

    def on_done(item: str, size: tuple[int, int], found: Description | Exception) -> None:
        if isinstance(found, RejectedError):
            results.append(outcomes.rejected(item, str(found)))
        elif isinstance(found, Exception):
            faults.append(found)
        else:
            frame = "source" if any(caption.box for caption in found.captions) else None
            results.append(
                outcomes.captioned(item, found.captions, *size, frame) | {"answers": found.answers}
            )
        advance(1)

    with watching(code := backend.users_code()):
        describe(backend, photos(), on_done, journal_of(plan))
    try:  # a model may read its files at its first call
        stage.verify(signature_of(backend, stage.source))
        if code:
            note_files(plan.warehouse, plan.bases[OUTCOMES.name], code.files, stage.source)
    except BaseException:
        _loaded.clear()
        raise
    commit(plan.warehouse, OUTCOMES, plan.bases[stage.work], results)
    if faults:
        raise ConnectionError(f"no answer for {len(faults):,} of {len(rows):,} images: {faults[0]}")


def planned_backend(stage: Stage) -> Backend:
    backend = stored_backend(stage.source, stage.options)
    stage.verify(signature_of(backend, stage.source))
    return backend


def release_backend() -> None:
    _loaded.clear()


def _loaded_backend(plan: Plan, stage: Stage) -> Backend:
    with _loading:
        key = repr([plan.bases[OUTCOMES.name], stage.signature, stage.options, plan.device, plan.secrets])
        if key not in _loaded:
            _loaded.clear()
            backend = planned_backend(stage)
            if code := backend.users_code():
                code.files.give(backend.given_paths())
            with watching(code):
                backend.load(plan.device)
            stage.verify(signature_of(backend, stage.source))  # before any answer goes into a journal
            _loaded[key] = backend
        return _loaded[key]

"""Trains any captioner, from a data set to a checkpoint."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

import torch
from filelock import FileLock, Timeout

from capscope.base.errors import InputError
from capscope.base.storage import cache_folder, hash_value
from capscope.formats.records import Dataset
from capscope.models.checkpoint_file import Header, write_checkpoint
from capscope.models.device import find_device
from capscope.models.progress import Progress
from capscope.models.training.curves import curves_path, draw_curves
from capscope.models.training.learner import Learner
from capscope.models.training.loop import TrainingLoop
from capscope.models.training.options import TrainingOptions

_Options = TypeVar("_Options", bound=TrainingOptions)
NewLearner = Callable[[Dataset, _Options, torch.device, Progress], Learner]


def train(
    new_learner: NewLearner[_Options], dataset: Dataset, out: Path, options: _Options, progress: Progress
) -> dict[str, float]:
    """Write a checkpoint to `out` and its curves to `curves_path(out)`; return counts and measures.

    A call that was killed goes on where it stopped. Whatever is left out of training is added to
    `dataset.rejected` and `dataset.warnings`. The stages are "regions" or "images", "features", "training".
    """
    device = find_device(options.device)
    with training_state(out) as state_path:
        learner = new_learner(dataset, options, device, progress)
        learner.network.to(device)
        record = asdict(options) | learner.record
        del record["device"]
        header = Header(
            kind=learner.kind,
            layout=learner.layout.model_dump(mode="json"),
            defaults=dict(learner.defaults),
            vocabulary=learner.vocabulary.words,
            training=record,
            training_images=learner.image_hashes,
        )
        fingerprint = hash_value([header.model_dump(mode="json"), learner.data_hash])
        history = TrainingLoop(learner, state_path, fingerprint).run(progress)
        weights = {name: weight.cpu().numpy() for name, weight in learner.final_weights().items()}
        write_checkpoint(out, header, weights, learner.captions)
        draw_curves(history, curves_path(out))
    texts = {"training_captions": len(learner.captions), "words": len(header.vocabulary)}
    return learner.counts | texts | history.figures()


@contextmanager
def training_state(out: Path) -> Iterator[Path]:
    """Claim the checkpoint's path before any work, and yield a file for progress, removed on success."""
    if out.is_dir():
        raise InputError(
            f"{out} is a folder: name the checkpoint's file, such as {out / 'model.safetensors'}"
        )
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}") from None
    try:
        claim = FileLock(cache_folder("training") / f"{hash_value(str(out.resolve()))}.lock").acquire(
            timeout=0
        )
    except Timeout:
        raise InputError(f"another training run is writing {out}") from None
    with claim:
        state_path = out.with_name(f"{out.name}.resume")
        yield state_path
        state_path.unlink(missing_ok=True)

"""The flows that train models."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from distributed import as_completed
from prefect import flow

from capscope.flows.artifacts import show_image
from capscope.flows.cluster import workers_for
from capscope.flows.launcher import training_progress_file
from capscope.flows.progress import Progress
from capscope.flows.requests import Cluster, TrainingData
from capscope.formats.records import Dataset
from capscope.models.curves import curves_path
from capscope.models.densecap.options import DenseCapTraining
from capscope.models.image_codes import ImageFile
from capscope.models.nic import training as nic
from capscope.models.retrieval import training as retrieval
from capscope.models.training_options import WholeImageTraining
from capscope.tasks.features import extract_codes

_MAX_SHARD_SIZE = 128


@flow(name="capscope-train-parser", log_prints=True)
def train_parser(
    factual: Path, out: Path, sentences: Path | None = None, epochs: int | None = None, seed: int = 0
) -> dict[str, Any]:
    """Train SPICE's scene-graph parser."""
    from capscope.metrics.spice import training

    with _progress(out) as progress:
        progress.update("prepare the examples")
        figures = training.train_parser(
            factual,
            out,
            sentences=sentences,
            epochs=epochs or training.EPOCHS,
            seed=seed,
            on_epoch=lambda done, total, loss: progress.update("train epochs", done, total),
        )
    return {"figures": figures}


@flow(name="capscope-train-densecap", log_prints=True)
def train_densecap(data: TrainingData, out: Path, options: DenseCapTraining) -> dict[str, Any]:
    """Train a DenseCap. Run again after an interruption, it goes on where it stopped."""
    from capscope.models.densecap import training

    dataset = data.load()
    with _progress(out) as progress:
        return _reported(training.train_densecap(dataset, out, options, progress.update), dataset, out)


@flow(name="capscope-train-nic", log_prints=True)
def train_nic(
    data: TrainingData, out: Path, options: WholeImageTraining, cluster: Cluster = Cluster()
) -> dict[str, Any]:
    """Train NIC. Run again after an interruption, it goes on where it stopped."""
    return _train_on_codes(nic.train_nic, data, out, options, cluster)


@flow(name="capscope-train-retrieval", log_prints=True)
def train_retrieval(
    data: TrainingData, out: Path, options: WholeImageTraining, cluster: Cluster = Cluster()
) -> dict[str, Any]:
    """Train the retrieval captioner. Run again after an interruption, it goes on where it stopped."""
    return _train_on_codes(retrieval.train_retrieval, data, out, options, cluster)


def _train_on_codes(
    train: Callable[..., dict[str, float]],
    data: TrainingData,
    out: Path,
    options: WholeImageTraining,
    cluster: Cluster,
) -> dict[str, Any]:
    dataset = data.load()
    with _progress(out) as progress:
        return _reported(
            train(dataset, out, options, progress.update, partial(_extract, cluster)), dataset, out
        )


def _extract(
    cluster: Cluster, encoder: str, revision: str, files: Sequence[ImageFile]
) -> Iterator[tuple[ImageFile, np.ndarray | str]]:
    """The cluster is let go before training starts, which then has its cores and GPUs."""
    with workers_for(cluster, runs_model=True) as workers:
        size = min(_MAX_SHARD_SIZE, math.ceil(len(files) / workers.count()))
        shards = {}
        for start in range(0, len(files), size):
            shard = files[start : start + size]
            parameters = {"encoder": encoder, "revision": revision, "device": cluster.device, "files": shard}
            future: Any = workers.runner.submit(extract_codes, parameters)
            shards[future.wrapped_future] = shard, future
        for finished in as_completed(list(shards), loop=workers.runner.client.loop):
            shard, future = shards.pop(finished)
            yield from zip(shard, future.result(), strict=True)


def _reported(figures: dict[str, float], dataset: Dataset, out: Path) -> dict[str, Any]:
    show_image(curves_path(out), "Training curves")
    rejected = [rejection._asdict() for rejection in dataset.rejected]
    return {
        "figures": figures,
        "warnings": dataset.warnings,
        "rejected": rejected,
        "curves": str(curves_path(out)),
    }


@contextmanager
def _progress(out: Path) -> Iterator[Progress]:
    file = training_progress_file(out)
    try:
        yield Progress(file)
    finally:
        file.unlink(missing_ok=True)

"""The flows that train models."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from distributed import as_completed
from prefect import flow

from capscope.flows.executors.cluster import workers_for_model
from capscope.flows.executors.cluster_options import Cluster
from capscope.flows.executors.progress import Progress
from capscope.flows.serving.artifacts import show_image
from capscope.flows.serving.launcher import training_progress_file
from capscope.flows.training_data import ParserTraining, TrainingData
from capscope.models.image_codes import ImageFile
from capscope.models.training.curves import curves_path
from capscope.models.training.options import DenseCapTraining, TrainingOptions, WholeImageTraining
from capscope.models.training.trainer import NewLearner, train
from capscope.models.training.whole_image.nic import NicLearner
from capscope.models.training.whole_image.retrieval import RetrievalLearner
from capscope.tasks.features import extract_codes

_MAX_SHARD_SIZE = 128


@flow(name="capscope-train-parser", log_prints=True)
def train_parser(options: ParserTraining, out: Path) -> dict[str, Any]:
    """Train SPICE's scene-graph parser."""
    from capscope.metrics.spice import training

    with _progress(out) as progress:
        progress.update("prepare the examples")
        figures = training.train_parser(
            options.factual,
            out,
            sentences=options.sentences,
            epochs=options.epochs or training.EPOCHS,
            seed=options.seed,
            on_epoch=lambda done, total, loss: progress.update("train epochs", done, total),
        )
    return {"figures": figures}


@flow(name="capscope-train-densecap", log_prints=True)
def train_densecap(data: TrainingData, out: Path, options: DenseCapTraining) -> dict[str, Any]:
    """Train a DenseCap. Run again after an interruption, it goes on where it stopped."""
    from capscope.models.training.densecap.learner import DenseCapLearner

    return _train(DenseCapLearner, data, out, options)


@flow(name="capscope-train-nic", log_prints=True)
def train_nic(data: TrainingData, out: Path, options: WholeImageTraining, cluster: Cluster) -> dict[str, Any]:
    """Train NIC. Run again after an interruption, it goes on where it stopped."""
    return _train(partial(NicLearner, extract=partial(_extract, cluster)), data, out, options)


@flow(name="capscope-train-retrieval", log_prints=True)
def train_retrieval(
    data: TrainingData, out: Path, options: WholeImageTraining, cluster: Cluster
) -> dict[str, Any]:
    """Train the retrieval captioner. Run again after an interruption, it goes on where it stopped."""
    return _train(partial(RetrievalLearner, extract=partial(_extract, cluster)), data, out, options)


def _train(
    learner: NewLearner[Any], data: TrainingData, out: Path, options: TrainingOptions
) -> dict[str, Any]:
    dataset, curves = data.load(), curves_path(out)
    with _progress(out) as progress:
        figures = train(learner, dataset, out, options, progress.update)
    show_image(curves, "Training curves")
    return {
        "figures": figures,
        "warnings": dataset.warnings,
        "rejected": dataset.rejected,
        "curves": str(curves),
    }


def _extract(
    cluster: Cluster, encoder: str, revision: str, files: Sequence[ImageFile]
) -> Iterator[tuple[ImageFile, np.ndarray | str]]:
    """The cluster is let go before training starts, which then has its cores and GPUs."""
    with workers_for_model(cluster) as workers:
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


@contextmanager
def _progress(out: Path) -> Iterator[Progress]:
    file = training_progress_file(out)
    try:
        yield Progress(file)
    finally:
        file.unlink(missing_ok=True)

"""The flows that train models."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prefect import flow

from capscope.flows.artifacts import show_image
from capscope.flows.launcher import training_progress_file
from capscope.flows.progress import Progress
from capscope.flows.requests import TrainingData
from capscope.formats.records import Dataset
from capscope.models.curves import curves_path
from capscope.models.densecap.options import DenseCapTraining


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

"""The flows that train models."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prefect import flow

from capscope.flows.launcher import training_progress_file
from capscope.flows.progress import Progress


@flow(name="capscope-train-parser", log_prints=True)
def train_parser(
    factual: Path, out: Path, sentences: Path | None = None, epochs: int | None = None, seed: int = 0
) -> dict[str, float]:
    """Train SPICE's scene-graph parser."""
    from capscope.metrics.spice import training

    with _progress(out) as progress:
        progress.update("prepare the examples")
        return training.train_parser(
            factual,
            out,
            sentences=sentences,
            epochs=epochs or training.EPOCHS,
            seed=seed,
            on_epoch=lambda done, total, loss: progress.update("train epochs", done, total),
        )


@contextmanager
def _progress(out: Path) -> Iterator[Progress]:
    file = training_progress_file(out)
    try:
        yield Progress(file)
    finally:
        file.unlink(missing_ok=True)

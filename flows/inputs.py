"""Reading and checking a request's inputs. Nothing here is slow or needs Prefect, so faults show at once."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from capscope.flows.requests import ImportRequest, Request, RunRequest
from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import load_dataset
from capscope.formats.errors import InputError
from capscope.formats.predictions import PredictionOptions, Predictions, open_predictions
from capscope.formats.records import Dataset
from capscope.formats.storage import hash_file, hash_value
from capscope.metrics.standard.signatures import find_paraphrases
from capscope.models.checkpoint import CheckpointInfo, inspect_checkpoint
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import RunRecord, find_run


@dataclass(frozen=True)
class TrainingCaptions:
    identity: str
    captions: Iterable[str]


@dataclass(frozen=True)
class Inputs:
    """A run has a checkpoint and an import has predictions. `record` is new and not yet saved."""

    record: RunRecord
    dataset: Dataset
    training: TrainingCaptions | None
    checkpoint: CheckpointInfo | None = None
    predictions: Predictions | None = None


def read_inputs(request: RunRequest | ImportRequest) -> Inputs:
    find_paraphrases(request.analysis.paraphrases)
    if request.analysis.cider_corpus:
        next(iter(read_corpus(request.analysis.cider_corpus)), None)
    return _run_inputs(request) if isinstance(request, RunRequest) else _import_inputs(request)


def refuse_other_settings(warehouse: Warehouse, new: RunRecord) -> None:
    """A name stands for one model and its settings. An imported file may grow and stay the same model."""
    old = find_run(warehouse, new.run)
    if old is None:
        return
    is_same_import = "predictions" in old.request and old.model == new.model
    if old.model_hash != new.model_hash and not is_same_import:
        difference = (
            "an earlier version of that model" if old.model == new.model else f"the model {old.model}"
        )
    elif old.settings != new.settings:
        name = min(
            key for key in old.settings | new.settings if old.settings.get(key) != new.settings.get(key)
        )
        difference = f"{name} {old.settings.get(name)}, not {new.settings.get(name)}"
    else:
        return
    raise InputError(f"run {new.run!r} was made with {difference}: choose another --name, or pass --replace")


def _run_inputs(request: RunRequest) -> Inputs:
    if request.images is None:
        raise InputError("name a folder of images with --images")
    checkpoint = inspect_checkpoint(request.model)
    settings = checkpoint.resolve(request.captioning.settings())
    dataset = _dataset(request, request.images)
    dataset = replace(dataset, images=dataset.images[: request.limit])
    if request.captioning.reference_boxes:
        if checkpoint.kind != "densecap":
            raise InputError("--reference-boxes needs a DenseCap model")
        if not any(reference.box for image in dataset.images for reference in image.references):
            raise InputError("--reference-boxes needs references with boxes, such as Visual Genome's regions")
        settings |= {"reference_boxes": True}
    training = _named_training_captions(request)
    if training is None and (captions := checkpoint.training_captions()):
        training = TrainingCaptions(checkpoint.model_hash, captions)
    return Inputs(
        _record(request, request.model, checkpoint.model_hash, settings), dataset, training, checkpoint
    )


def _import_inputs(request: ImportRequest) -> Inputs:
    training = _named_training_captions(request)
    references = _dataset(request, None) if request.references else None
    options = PredictionOptions(**request.layout.model_dump())
    predictions = open_predictions(
        request.predictions, images=request.images, references=references, options=options
    )
    settings = request.layout.model_dump(exclude_defaults=True) | {"min_score": predictions.min_score}
    record = _record(request, str(request.predictions), hash_input(request.predictions), settings)
    return Inputs(record, references or Dataset(), training, predictions=predictions)


def _dataset(request: Request, images: Path | None) -> Dataset:
    analysis = request.analysis
    return load_dataset(images, request.references, columns=analysis.reference_columns, split=analysis.split)


def _named_training_captions(request: Request) -> TrainingCaptions | None:
    path, analysis = request.training_captions, request.analysis
    if path is None:
        return None
    corpus = read_corpus(path, columns=analysis.training_columns, split=analysis.training_split)
    # The rest may be 700 MB, and is read once, when it is indexed.
    if next(iter(corpus), None) is None:
        raise InputError(f"{path} holds no captions")
    identity = hash_value([hash_input(path), analysis.training_columns, analysis.training_split])
    return TrainingCaptions(identity, corpus)


def hash_input(path: Path) -> str:
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        return hash_value([(str(file.relative_to(path)), hash_file(file)) for file in files])
    return hash_file(path)


def _record(
    request: RunRequest | ImportRequest, model: str, model_hash: str, settings: dict[str, Any]
) -> RunRecord:
    return RunRecord(
        request.run, model, model_hash, settings, request.model_dump(mode="json"), version("capscope")
    )

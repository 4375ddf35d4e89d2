"""Fetching, reading and checking a request's inputs. It needs no Prefect, so faults show at once."""

from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from capscope.flows.corpus_choice import TrainingCaptions, choose_training_captions
from capscope.flows.requests import AUTHORS_MODEL, ImportRequest, Request, RunRequest
from capscope.formats.datasets import load_dataset
from capscope.formats.downloads import presets
from capscope.formats.downloads.fetching import Listener
from capscope.formats.errors import InputError
from capscope.formats.predictions import PredictionOptions, Predictions, open_predictions
from capscope.formats.readers.layouts import DENSECAP
from capscope.formats.records import Dataset
from capscope.formats.storage import hash_input
from capscope.metrics.selection.signature import selector_signature
from capscope.metrics.spice.parser import parser_signature
from capscope.metrics.standard.signatures import find_paraphrases
from capscope.models.checkpoint import CheckpointInfo, inspect_checkpoint
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import RunRecord, find_run


@dataclass(frozen=True)
class Inputs:
    """A run has a checkpoint and an import has predictions. `record` is new and not yet saved."""

    record: RunRecord
    dataset: Dataset
    training: TrainingCaptions | None
    checkpoint: CheckpointInfo | None = None
    predictions: Predictions | None = None


def read_inputs(
    request: RunRequest | ImportRequest, listener: Listener, *, needs_images: bool = True
) -> Inputs:
    find_paraphrases(request.analysis.paraphrases)
    parser_signature()
    selector_signature(request.analysis.selector)
    if request.analysis.cider_corpus:
        load_dataset(None, request.analysis.cider_corpus)
    if isinstance(request, ImportRequest):
        return _import_inputs(request, listener)
    if needs_images and request.images is None and request.preset is None:
        raise InputError("name a folder of images with --images, or a preset such as pascal50s")
    return _run_inputs(request, listener)


def find_model(model: str, listener: Listener) -> CheckpointInfo:
    return inspect_checkpoint(presets.authors_checkpoint(listener) if model == AUTHORS_MODEL else model)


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
    elif (
        not new.request["name"]
        and not new.request.get("preset")
        and old.request["images"] != new.request["images"]
        and not is_same_import
    ):
        difference = f"the images of {old.request['images']}"  # two folders of one name are not one run
    elif differing := [
        key for key in old.settings | new.settings if old.settings.get(key) != new.settings.get(key)
    ]:
        difference = f"{differing[0]} {old.settings.get(differing[0])}, not {new.settings.get(differing[0])}"
    else:
        return
    raise InputError(f"run {new.run!r} was made with {difference}: choose another --name, or pass --replace")


def _run_inputs(request: RunRequest, listener: Listener) -> Inputs:
    chosen = request.captioning.settings()
    # What is at hand is checked before anything large is downloaded.
    checkpoint = None if request.model == AUTHORS_MODEL else find_model(request.model, listener)
    dataset = _run_dataset(request, listener)
    checkpoint = checkpoint or find_model(request.model, listener)
    settings = checkpoint.resolve(chosen)
    if request.captioning.reference_boxes:
        _check_reference_boxes(request, checkpoint, dataset)
        settings |= {"reference_boxes": True}
    is_original = not checkpoint.header.training  # every checkpoint of ours says how it was trained
    training = choose_training_captions(request, checkpoint, listener, is_original_densecap=is_original)
    return Inputs(
        _record(request, request.model, checkpoint.model_hash, settings), dataset, training, checkpoint
    )


def _run_dataset(request: RunRequest, listener: Listener) -> Dataset:
    images, references = request.images, request.references
    if request.preset:
        references = references or presets.preset_references(request.preset, listener)
        images = images or presets.preset_images(request.preset, references, request.limit, listener)
    dataset = _dataset(request, images, references)
    if request.preset == "pascal50s" and not request.images and request.limit:
        # Photos past the limit were not fetched, and are not missed.
        unwanted = {image.image_id for image in _dataset(request, None, references).images[request.limit :]}
        dataset.rejected = [one for one in dataset.rejected if one.record not in unwanted]
    return replace(dataset, images=dataset.images[: request.limit])


def _check_reference_boxes(request: RunRequest, checkpoint: CheckpointInfo, dataset: Dataset) -> None:
    if request.mirror:
        raise InputError("--mirror and --reference-boxes do not go together")
    if checkpoint.kind != "densecap":
        raise InputError("--reference-boxes needs a DenseCap model")
    if not any(reference.box for image in dataset.images for reference in image.references):
        raise InputError("--reference-boxes needs references with boxes, such as Visual Genome's regions")


def _import_inputs(request: ImportRequest, listener: Listener) -> Inputs:
    dataset = _dataset(request, None, request.references)
    predictions = open_predictions(
        request.predictions,
        images=request.images,
        references=dataset if request.references else None,
        options=PredictionOptions(**request.layout.model_dump()),
    )
    training = choose_training_captions(
        request, None, listener, is_original_densecap=predictions.layout == DENSECAP
    )
    settings = request.layout.model_dump(exclude_defaults=True) | {"min_score": predictions.min_score}
    if predictions.layout == DENSECAP:
        settings["image_size"] = predictions.image_size
    record = _record(request, str(request.predictions), hash_input(request.predictions), settings)
    return Inputs(record, dataset, training, predictions=predictions)


def _dataset(request: Request, images: Path | None, references: Path | None) -> Dataset:
    if images is None and references is None:
        return Dataset()
    return load_dataset(
        images, references, columns=request.analysis.reference_columns, split=request.analysis.split
    )


def _record(
    request: RunRequest | ImportRequest, model: str, model_hash: str, settings: dict[str, Any]
) -> RunRecord:
    return RunRecord(
        request.run, model, model_hash, settings, request.model_dump(mode="json"), version("capscope")
    )

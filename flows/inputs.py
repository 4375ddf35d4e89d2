"""Fetching, reading and checking a request's inputs, alike for `check`, `run` and `import`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from capscope.base.errors import InputError, RemoteError
from capscope.base.fetching import Listener
from capscope.base.options import as_json, chosen_options, flat_options
from capscope.base.scrubbing import scrubbing
from capscope.base.sources import files_at
from capscope.base.storage import hash_input
from capscope.base.typed_paths import where_typed
from capscope.flows.analysis_choice import Chosen, configure_analyses
from capscope.flows.corpus_choice import TrainingCaptions, choose_training_captions
from capscope.flows.earlier_attempt import kept_note, refuse_damaged_inputs, with_kept_inputs
from capscope.flows.requests import AnyRequest, CurateRequest, ImportRequest, RerunRequest, RunRequest
from capscope.formats.answers.cleaning import CLEANING_SIGNATURE
from capscope.formats.datasets import dataset_of, references_for
from capscope.formats.downloads import presets
from capscope.formats.naming.folders import photos_among
from capscope.formats.objects import Objects, read_objects
from capscope.formats.predictions import Predictions, open_predictions
from capscope.formats.readers.layouts import DENSECAP
from capscope.formats.records import Dataset, ImageEntry, Rejection
from capscope.metrics.chair.vocabulary import word_list
from capscope.models.backends.base import Backend
from capscope.models.backends.checkpoint import AUTHORS_MODEL, Checkpoint
from capscope.models.backends.registry import find_backend
from capscope.models.backends.writer import Writer
from capscope.warehouse.layout import FORMAT_VERSION, Warehouse
from capscope.warehouse.runs import RunRecord

if TYPE_CHECKING:
    from capscope.flows.origins.base import Origin


@dataclass
class InputReport:
    counts: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        predictions: Predictions | None,
        limit: int | None,
        objects: Objects | None = None,
    ) -> "InputReport":
        report, entries = cls({}, list(dataset.warnings), list(dataset.rejected)), dataset.images
        if predictions is not None:
            entries = [image.entry for image, _ in predictions.with_answers(limit)]
            report.counts |= predictions.understood
            report.warnings += predictions.warnings
            report.rejected += predictions.rejected
        report.counts |= {
            "images": len(entries),
            "images with references": sum(bool(entry.references) for entry in entries),
            "references": sum(len(entry.references) for entry in entries),
        }
        if objects:
            report.counts["images with objects"] = sum(objects.of(one) is not None for one in entries)
        return report


@dataclass
class Inputs:
    """A run has a backend, an import has predictions, and any other an origin. `record` is not yet saved."""

    request: AnyRequest
    analyses: list[Chosen]
    record: RunRecord
    dataset: Dataset
    training: TrainingCaptions | None
    backend: Backend | None = None
    predictions: Predictions | None = None
    origin: "Origin | None" = None

    @cached_property
    def report(self) -> InputReport:
        if self.origin:
            return self.origin.report
        return InputReport.of(self.dataset, self.predictions, self.request.limit, self.objects)

    @property
    def size(self) -> tuple[int, int] | None:
        """The images and captions that are given. None where only reading them all can tell."""
        if self.predictions is not None:
            return self.predictions.size(self.request.limit)
        return self.origin.size if self.origin else (0, 0)

    @cached_property
    def objects(self) -> Objects | None:
        path = self.request.analysis.objects
        return read_objects(path, word_list()) if path else None

    def with_objects(self, entry: ImageEntry) -> ImageEntry:
        return replace(entry, objects=self.objects.of(entry)) if self.objects else entry

    def available(self) -> set[str]:
        """Of the inputs that an analysis can need."""
        references = [reference for image in self.dataset.images for reference in image.references]
        has = {
            "references": references,
            "reference_boxes": any(reference.box for reference in references),
            "corpus": self.training,
            "images": self.backend
            or self.request.images
            or (self.predictions and self.predictions.has_photos),
            "objects": self.objects or any(image.objects is not None for image in self.dataset.images),
            "model": self.backend,
            "mirror": getattr(self.request, "mirror", False),
        }
        return {name for name, value in has.items() if value} | (
            self.origin.available if self.origin else set()
        )


def read_inputs(request: AnyRequest | RerunRequest, listener: Listener, *, is_check: bool = False) -> Inputs:
    """A rerun stands for a run whose inputs are gone. A check reads all at once, and needs no photos."""
    from capscope.flows.origins import choice
    from capscope.flows.origins.bundle import bundle_among

    typed = request.stored()[2] if isinstance(request, RerunRequest) else as_json(request)
    try:
        with scrubbing(), where_typed(typed):
            files = files_at(request.predictions) if isinstance(request, ImportRequest) else []
            if isinstance(request, RerunRequest):
                inputs = choice.held_inputs(request, listener)
            elif isinstance(request, CurateRequest):
                inputs = choice.curated_inputs(request, listener)
            elif isinstance(request, ImportRequest) and (bundle := bundle_among(files)):
                inputs = choice.bundle_inputs(request, bundle)
            else:
                inputs = _read_inputs(request, files, listener, is_check)
    except RemoteError as error:
        raise InputError(str(error)) from None
    for one in inputs.analyses:
        one.analysis.take_object_names(tuple(inputs.record.object_names))
    return inputs


def _read_inputs(request: AnyRequest, files: list[Path], listener: Listener, is_check: bool) -> Inputs:
    """`files` are those of an import's predictions."""
    from capscope.flows.origins.again import object_names_of, with_sources_settings

    request, kept = with_kept_inputs(request)
    if isinstance(request, RunRequest) and request.from_run:
        request = with_sources_settings(request, listener)
    refuse_damaged_inputs(request)
    request, analyses = configure_analyses(request)
    if isinstance(request, RunRequest) and not (
        is_check or request.images or request.preset or request.from_run
    ):
        raise InputError("name a folder of images with --images, or a preset such as pascal50s")
    try:
        if isinstance(request, ImportRequest):
            inputs = _import_inputs(request, files, analyses, listener, is_check)
        else:
            assert isinstance(request, RunRequest)
            inputs = model_inputs(
                replace(request, exif=request.exif or "apply"), analyses, listener, _run_dataset
            )
        inputs.record.object_names = list(
            inputs.objects.words if inputs.objects else object_names_of(request)
        )
    except (InputError, FileNotFoundError) as error:
        named = flat_options(type(request), as_json(request))
        if not (blamed := [name for name in kept if named[name] in str(error)]):
            raise
        raise InputError(f"{error}; {kept_note(request.run, blamed)}") from error
    if kept:
        listener.say(f"Note: {kept_note(request.run, kept)}.")
    return inputs


def model_inputs(
    request: RunRequest,
    analyses: list[Chosen],
    listener: Listener,
    list_images: Callable[[RunRequest, Backend, Listener], Dataset] | None,
) -> Inputs:
    """Without `list_images`, the run keeps the images that it has."""
    chosen = chosen_options(request.captioning)
    on_reference_boxes = chosen.pop("reference_boxes", False)
    backend = find_backend(request.model, chosen)
    if isinstance(backend, Writer):
        on_reference_boxes = backend.take_given_boxes(on_reference_boxes)
        request = replace(request, captioning=replace(request.captioning, regions=backend.regions))  # type: ignore[call-arg]
    if request.model != AUTHORS_MODEL:  # what is at hand is checked before anything large is downloaded
        backend.prepare(listener)
    dataset = list_images(request, backend, listener) if list_images else Dataset()
    if (
        request.preset
        and not request.references
        and not request.analysis.objects
        and "objects" not in request.without
    ):
        objects = presets.preset_objects(request.preset, listener)
        request = replace(request, analysis=replace(request.analysis, objects=objects))
    if request.model == AUTHORS_MODEL:
        backend.prepare(listener)
    if given := request.captioning.model_options:  # with their paths made absolute
        prepared = backend.stored_options()
        given = prepared.get("model_options") or {name: prepared.get(name, given[name]) for name in given}
        request = replace(request, captioning=replace(request.captioning, model_options=given))
    settings = backend.outward(backend.settings())
    if on_reference_boxes:
        if list_images:
            _check_reference_boxes(request, backend, dataset)
        settings |= {"reference_boxes": True}
    is_original = isinstance(backend, Checkpoint) and backend.is_original
    training = choose_training_captions(request, backend, listener, is_original_densecap=is_original)
    record = new_record(request, request.model, backend.outward(backend.identity()), settings)
    return Inputs(request, analyses, record, dataset, training, backend)


def _run_dataset(request: RunRequest, backend: Backend, listener: Listener) -> Dataset:
    from capscope.flows.origins.again import chosen_images

    takes_caption = isinstance(backend, Writer) and backend.takes_caption
    if request.from_run:
        dataset = chosen_images(request, with_captions=takes_caption)
        return replace(dataset, images=dataset.images[: request.limit])
    if takes_caption:
        raise InputError(
            "{caption} in --prompt stands for an image's present caption, so it needs --from RUN"
        )
    images, references = request.images, request.references
    if request.preset:
        references = references or presets.preset_references(request.preset, listener)
        images = images or presets.preset_images(request.preset, references, request.limit, listener)
    dataset = _dataset(request, images, references)
    if request.preset and not request.images and request.limit:
        # Photos past the limit were not fetched, and are not missed.
        unwanted = {image.image_id for image in _dataset(request, None, references).images[request.limit :]}
        dataset.rejected = [one for one in dataset.rejected if one.record not in unwanted]
    return replace(dataset, images=dataset.images[: request.limit])


def _check_reference_boxes(request: RunRequest, backend: Backend, dataset: Dataset) -> None:
    if request.mirror:
        raise InputError("--mirror and --reference-boxes do not go together")
    if not backend.describes_boxes:
        raise InputError("--reference-boxes needs a DenseCap model")
    if not any(reference.box for image in dataset.images for reference in image.references):
        raise InputError("--reference-boxes needs references with boxes, such as Visual Genome's regions")


def _import_inputs(
    request: ImportRequest, files: list[Path], analyses: list[Chosen], listener: Listener, is_check: bool
) -> Inputs:
    from capscope.flows.origins.choice import shards_inputs
    from capscope.flows.origins.shards import shards_of

    if not is_check and (shards := shards_of(request, files)):
        return shards_inputs(request, shards, analyses, listener)
    dataset = Dataset()
    if request.references:
        read_as = request.references, request.analysis, request.images, request.exif or "apply"
        dataset = references_for(request.predictions, request.layout, *read_as)
    takes_own_photos = not request.images and "images" not in request.without
    predictions = open_predictions(
        request.predictions,
        images=photos_among(request.predictions, files) if takes_own_photos else request.images,
        references=dataset if request.references else None,
        options=request.layout,
        exif=request.exif,
    )
    request = replace(request, exif=predictions.exif)
    dataset = dataset if request.references else predictions.own_references()
    is_densecap = predictions.layout == DENSECAP
    training = choose_training_captions(request, None, listener, is_original_densecap=is_densecap)
    record = import_record(request, predictions, hash_input(request.predictions))
    return Inputs(request, analyses, record, dataset, training, predictions=predictions)


def import_record(request: ImportRequest, predictions: Predictions, identity: str) -> RunRecord:
    settings = chosen_options(request.layout) | {"min_score": predictions.min_score}
    if predictions.layout == DENSECAP:
        settings["image_size"] = predictions.image_size
    is_filed = request.predictions.parent == Warehouse(request.warehouse).inputs_folder
    model = "records in memory" if is_filed else str(request.predictions)
    record = new_record(request, model, identity, settings)
    record.signatures["cleaning"] = "raw" if request.layout.raw else CLEANING_SIGNATURE
    return record


def _dataset(request: RunRequest, images: Path | None, references: Path | None) -> Dataset:
    if images is None and references is None:
        return Dataset()
    read_as = request.analysis, request.exif or "apply", request.images
    return dataset_of(images, references, *read_as, is_raw=request.is_raw)


def new_record(request: AnyRequest, model: str, model_hash: str, settings: dict[str, Any]) -> RunRecord:
    stored, package = as_json(request), version("capscope")
    return RunRecord(request.run, model, model_hash, settings, stored, package, format=FORMAT_VERSION)

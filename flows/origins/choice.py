"""The inputs of the requests that have an origin."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError
from capscope.base.fetching import Listener
from capscope.base.options import as_json, default_of, flat_options, from_options, options_of, validated
from capscope.base.storage import hash_value
from capscope.flows.analysis_choice import Chosen, configure_analyses
from capscope.flows.corpus_choice import choose_training_captions
from capscope.flows.executors.cluster_options import Cluster
from capscope.flows.inputs import Inputs, import_record, model_inputs, new_record
from capscope.flows.origins.bundle import Bundle
from capscope.flows.origins.curation import Curation
from capscope.flows.origins.held import Held
from capscope.flows.origins.shards import Shards
from capscope.flows.origins.sources import gone_files, judges_options, object_names
from capscope.flows.requests import AnyRequest, CurateRequest, ImportRequest, RerunRequest, RunRequest
from capscope.flows.serving.served import RERUN_FLOW
from capscope.formats.records import Dataset
from capscope.warehouse.layout import FORMAT_VERSION, Warehouse
from capscope.warehouse.migrations import format_of_kept_rows, knows_object_names
from capscope.warehouse.picking import pick_runs
from capscope.warehouse.runs import RunRecord, now


def shards_inputs(
    request: ImportRequest, files: list[Path], analyses: list[Chosen], listener: Listener
) -> Inputs:
    origin = Shards(request, files)
    request = replace(request, exif=origin.first.exif)
    training = choose_training_captions(request, None, listener, is_original_densecap=False)
    record = import_record(request, origin.first, origin.identity)
    return Inputs(request, analyses, record, origin.first.own_references(), training, origin=origin)


def curated_inputs(request: CurateRequest, listener: Listener) -> Inputs:
    origin = Curation(request)
    analysed, analyses = configure_analyses(origin.with_sources_settings())
    training = choose_training_captions(analysed, None, listener, is_original_densecap=False)
    settings = {name: value for name in ("keep", "prefer", "trim") if (value := getattr(request, name))}
    record = new_record(
        analysed, f"curated from {', '.join(request.runs)}", hash_value(request.runs), settings
    )
    record.request["exif"], record.object_names = origin.records[0].exif, list(object_names(origin.records))
    return Inputs(analysed, analyses, record, Dataset(), training, origin=origin)


def bundle_inputs(request: ImportRequest, file: Path) -> Inputs:
    origin = Bundle(request, file)
    record = replace(_again(origin.old), run=origin.name)
    record.request = record.request | {"name": origin.name, "labels": record.labels | request.labels}
    return Inputs(replace(request, name=origin.name), [], record, Dataset(), None, origin=origin)


def stored_request(rerun: RerunRequest) -> AnyRequest | RerunRequest:
    """The run's latest request, unless its inputs are gone: then only the run itself can stand for it."""
    record, kind, values = rerun.stored()
    if record.bundle or _gone(rerun, flat_options(kind, values)):
        return rerun
    return (
        from_options(kind, flat_options(kind, values)) if kind is CurateRequest else validated(kind, values)
    )


def held_inputs(rerun: RerunRequest, listener: Listener) -> Inputs:
    old, kind, values = rerun.stored()
    options = flat_options(kind, values)
    # A bundle's options are somebody else's, and may name any file, code or server.
    gone = _every_setting(options) if old.bundle else _gone(rerun, options)
    origin = Held.of(Warehouse.open(rerun.warehouse), old, gone)
    origin.flow = RERUN_FLOW, as_json(rerun)
    request, analyses = configure_analyses(from_options(kind, _without(options, gone)))
    inputs = None
    if isinstance(request, RunRequest) and not gone.keys() & {"model", "images"}:
        with suppress(InputError):  # its captions are there, or else their lack is named
            inputs = model_inputs(replace(request, exif=old.exif), analyses, listener, None)
            inputs.record.request = old.request
    if inputs is None:
        inputs = Inputs(request, analyses, _again(old), Dataset(), None)
        if request.training_captions and kind is not RunRequest:  # a model's own words bear on novelty
            is_densecap = "image_size" in old.settings
            inputs.training = choose_training_captions(
                request, None, listener, is_original_densecap=is_densecap
            )
    if "training_captions" in gone:
        inputs.training = None
    inputs.origin, inputs.record.object_names = origin, old.object_names
    at_hand = {
        "model": inputs.backend,
        "images": request.images or not gone.keys() & {"images", "predictions"},
        "objects": knows_object_names(old),
        "corpus": inputs.training,
    }
    inputs.analyses = origin.computable(analyses, {name for name, has in at_hand.items() if has})
    return inputs


def _gone(rerun: RerunRequest, options: dict[str, Any]) -> dict[str, list[str]]:
    gone, warehouse = gone_files(options), Warehouse(rerun.warehouse)
    for option, words in (("runs", options.get("runs", [])), ("from_run", [options.get("from_run")])):
        for word in filter(None, words):
            try:
                pick_runs(warehouse, [word])
            except InputError:
                gone.setdefault(option, []).append(f"run {word!r}")
    return gone


def _every_setting(options: dict[str, Any]) -> dict[str, list[str]]:
    declared = options_of(RunRequest) | options_of(ImportRequest)
    own = {"name", "warehouse", *options_of(Cluster)}
    chosen = [
        name for name in declared.keys() - own if options.get(name) not in (None, default_of(declared[name]))
    ]
    return {name: [] for name in [*chosen, "model", "images"]} | {"analyses": options.get("analyses", [])}


def _without(options: dict[str, Any], gone: dict[str, list[str]]) -> dict[str, Any]:
    """The options that are left, with those that a request cannot do without."""
    dropped, files = {*gone, "only"} - {"predictions", "runs"}, gone.get("analyses", [])
    dropped |= {"analysis_options"} if files else set()
    dropped |= set(judges_options()) if dropped & {*judges_options()} else set()
    analyses = [one for one in options.get("analyses", ()) if one not in [*files, *dropped & {"judge"}]]
    return {name: one for name, one in options.items() if name not in dropped} | {"analyses": analyses}


def _again(old: RunRecord) -> RunRecord:
    """The record of a further attempt."""
    fresh: dict[str, Any] = {"status": "running", "started_at": now(), "finished_at": None, "files": None}
    fresh |= {"results_hash": None, "shards": [], "warnings": [], "idle": [], "signatures": {}}
    return replace(old, **fresh, format=format_of_kept_rows(old, FORMAT_VERSION))

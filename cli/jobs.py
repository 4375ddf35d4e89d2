"""Checking a request, running its flow and reporting on it."""

import shlex

import typer

from capscope.cli.flow_display import run_flow
from capscope.cli.input_report import InputReport, announce, read_with_progress
from capscope.cli.summary import print_summary, warehouse_flag
from capscope.cli.terminal import FAILED, SummaryFormat, say_aside, say_error
from capscope.flows.inputs import refuse_other_settings
from capscope.flows.requests import ImportRequest, RunRequest
from capscope.warehouse.layout import Warehouse, slug
from capscope.warehouse.runs import find_run, is_held, now

_FLOWS = {
    RunRequest: "capscope.flows.runs:caption_and_analyse",
    ImportRequest: "capscope.flows.runs:import_and_analyse",
}


def run_job(request: RunRequest | ImportRequest, form: SummaryFormat) -> None:
    warehouse, report = checked(request)
    name, started_at = request.run, now()
    if is_held(warehouse, slug(name)):
        say_aside(f"Another process is working on run {name!r}; this one follows it.")
    log = warehouse.log_file(name)
    again = f"capscope rerun {shlex.quote(name)}{warehouse_flag(warehouse)}"
    try:
        outcome = run_flow(
            _FLOWS[type(request)],
            request.model_dump(mode="json"),
            log=log,
            progress_file=warehouse.progress_file(name),
        )
    except KeyboardInterrupt:
        say_aside("Interrupted. Finished shards are kept: the same command goes on from them.")
        raise
    record = find_run(warehouse, name)
    has_failed_shards = record is not None and record.started_at >= started_at and record.failed_shards()
    if outcome.status == "done" or has_failed_shards:
        print_summary(warehouse, name, form, already_said=report.warnings)
    if outcome.status == "failed":
        say_error(outcome.message)
        say_aside(f"The log is {log}." + (f" To do what is missing: {again}" if record else ""))
        raise typer.Exit(FAILED)


def checked(request: RunRequest | ImportRequest) -> tuple[Warehouse, InputReport]:
    """Refuse bad input before Prefect starts, and before a warehouse is made for it."""
    inputs = read_with_progress(request)
    device, precision = request.cluster.device, inputs.record.settings.get("precision", "float32")
    if (device == "cuda" or precision != "float32") and not request.cluster.dask_address:
        from capscope.models.device import check_precision, find_device

        check_precision(precision, find_device(device))
    warehouse = Warehouse.create(request.warehouse)
    if not request.replace:
        refuse_other_settings(warehouse, inputs.record)
    return warehouse, announce(inputs, request.limit)

"""Running a request for a command, and reporting on it."""

import shlex
from pathlib import Path

import typer

from capscope.base.wording import counted
from capscope.cli.flow_display import listening
from capscope.cli.left_out import say_understood
from capscope.cli.summary import print_summary
from capscope.cli.terminal import (
    FAILED,
    SummaryFormat,
    interrupt_on_stop_signals,
    say_aside,
    say_error,
    warehouse_flag,
)
from capscope.flows.jobs import Job
from capscope.flows.requests import AnyRequest, ExecutorName, RerunRequest
from capscope.warehouse.layout import slug
from capscope.warehouse.runs import find_run, is_held, now

_REJECTIONS_MENTIONED = 3


def run_job(
    request: AnyRequest | RerunRequest,
    executor: ExecutorName,
    form: SummaryFormat,
    *,
    report: Path | None = None,
) -> None:
    """With `report`, the run's page is written there too."""
    started_at, job = now(), checked(request)
    warehouse, name = job.plan.warehouse, job.plan.run
    if is_held(warehouse, slug(name)):
        say_aside(f"Another process is working on run {name!r}; this one follows it.")
    if executor == "inline" and (request.cluster.dask_address or request.cluster.workers):
        say_aside("The inline executor uses no Dask workers.")
    interrupt_on_stop_signals()
    try:
        with listening() as listener:
            outcome = job.run(executor, listener.progress)
    except KeyboardInterrupt:
        again = f"capscope rerun {shlex.quote(name)}" if request.replace else "the same command"
        say_aside(f"Interrupted. Finished shards are kept: {again} goes on from them.")
        raise
    record = find_run(warehouse, name)
    has_ended = record is not None and record.started_at >= started_at and record.files is not None
    if outcome.status == "done" and report:
        from capscope.report.html import write_report

        write_report(warehouse, name, report)
    if outcome.status == "done" or has_ended:
        print_summary(
            warehouse,
            name,
            form,
            already_said=job.inputs.report.warnings,
            report=report if outcome.status == "done" else None,
        )
    if outcome.status == "failed":
        again = f" To do what is missing: capscope rerun {shlex.quote(name)}{warehouse_flag(warehouse)}"
        say_error(outcome.message)
        say_aside(f"The log is {warehouse.log_file(name)}.{again if record else ''}")
        raise typer.Exit(FAILED)


def checked(request: AnyRequest | RerunRequest) -> Job:
    """Say what is wrong with the inputs now, not hours later."""
    with listening() as listener:
        job = Job.checked(request, listener)
    report = job.inputs.report
    say_understood(report.counts)
    for warning in report.warnings:
        say_aside(f"Warning: {warning}.")
    if report.rejected:
        say_aside(f"Leaving out {counted(len(report.rejected), 'record')}; `capscope check` lists them.")
    for source, record, reason in report.rejected[:_REJECTIONS_MENTIONED]:
        say_aside(f"  {source}, {record}: {reason}")
    return job

"""Keeping what is worth keeping, and writing it, from Python."""

import warnings
from pathlib import Path
from typing import Any

from capscope.api.jobs import RunFailedError, RunResult, check_executor, finished, warehouse_folder
from capscope.api.keywords import option_values
from capscope.base.options import from_options
from capscope.flows.exporting.outcome import ExportFailedError, ExportResult
from capscope.flows.exporting.request import ExportRequest
from capscope.flows.requests import CurateRequest, ExecutorName


def curate(*runs: str | RunResult, name: str, executor: ExecutorName = "auto", **options: Any) -> RunResult:
    """Make a new run of each photo's best caption, as `capscope curate` does."""
    given = {"runs": list(map(_name, runs)), "name": name}
    return finished(CurateRequest, _warehouse_of(*runs) | options | given, executor)


def export(
    run: str | RunResult, out: Path | str | None = None, *, executor: ExecutorName = "auto", **options: Any
) -> ExportResult:
    """Write a run in a `format`, as `capscope export` does."""
    from capscope.base.fetching import Listener
    from capscope.flows.exporting.job import Export

    check_executor(executor)
    values = option_values(ExportRequest, _warehouse_of(run) | options | {"run": _name(run), "out": out})
    request = from_options(ExportRequest, values | {"warehouse": warehouse_folder(values.get("warehouse"))})
    try:
        result = Export.checked(request).run(executor, Listener().progress)
        result.refuse_failures()
    except ExportFailedError as error:
        raise RunFailedError(str(error)) from None
    for warning in result.warnings:
        warnings.warn(warning, stacklevel=2)
    return result


def _name(run: str | RunResult) -> str:
    return run.name if isinstance(run, RunResult) else run


def _warehouse_of(*runs: str | RunResult) -> dict[str, Path]:
    return next(({"warehouse": one.warehouse} for one in runs if isinstance(one, RunResult)), {})

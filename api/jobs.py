"""Starting runs from Python. Their options are the commands' flags, with underscores."""

import os
import warnings
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

from capscope.api.keywords import option_values
from capscope.base.errors import InputError
from capscope.base.options import as_json, from_options, local_path
from capscope.flows.requests import ExecutorName, ImportRequest, RunRequest
from capscope.models.backends.handed import lending
from capscope.warehouse.layout import DEFAULT_FOLDER, FOLDER_VARIABLE, Warehouse

_MAY_BE_RECORDS = ("predictions", "references", "objects", "training_captions", "cider_corpus")
_NOT_OF_THE_RESULTS = ("name", "warehouse", "cluster", "shard_size", "replace", "exif")


class RunFailedError(RuntimeError):
    """Some of a run's work failed. The rest is in the warehouse, and the same call goes on from it."""


@dataclass(frozen=True)
class RunResult:
    """`findings` has the value of each headline figure. `connect(result.warehouse)` has every row."""

    name: str
    status: str
    warehouse: Path
    findings: dict[str, float]
    warnings: list[str]
    skipped: dict[str, str]
    model_hash: str = field(default="", repr=False)


def run(preset: str | None = None, *, executor: ExecutorName = "auto", **options: Any) -> RunResult:
    """Caption a data set and analyse the captions, as `capscope run` does.

    `model` may also be a callable, which takes a list of PIL images and gives each its caption or captions.
    It runs in this process, and captions every image anew at each call.
    """
    model = options.get("model")
    with lending(model) if callable(model) else nullcontext(model) as name:
        return finished(RunRequest, options | {"preset": preset, "model": name}, executor)


def import_run(
    predictions: Any, references: Any = None, *, executor: ExecutorName = "auto", **options: Any
) -> RunResult:
    """Land a model's output and analyse it, as `capscope import` does.

    Predictions, references, objects and training captions are each a path, or records in memory: a list
    of dicts, a dict by image id, an Arrow table or a DataFrame.
    """
    return finished(ImportRequest, options | {"predictions": predictions, "references": references}, executor)


def warehouse_folder(given: Path | str | None) -> Path:
    return local_path(given or os.environ.get(FOLDER_VARIABLE) or DEFAULT_FOLDER)


def check_executor(executor: str) -> None:
    if executor not in get_args(ExecutorName):
        raise InputError(f"executor {executor!r}: choose one of {', '.join(get_args(ExecutorName))}")


def finished(kind: type[Any], options: dict[str, Any], executor: ExecutorName) -> RunResult:
    from capscope.base.fetching import Listener
    from capscope.flows.jobs import Job
    from capscope.formats.in_memory import filed, without_file_names

    check_executor(executor)
    values, listener, roles = option_values(kind, options), Listener(), {}
    warehouse = Warehouse(warehouse_folder(values.get("warehouse")))
    for name in _MAY_BE_RECORDS:
        if not _is_named(values.get(name)):
            values[name] = str(filed(values[name], name, warehouse.inputs_folder))
            roles[values[name]] = name
    try:
        request = from_options(kind, values | {"warehouse": warehouse.root})
        if values.get("predictions") in roles and not request.name:
            request = replace(request, name=_free_name(warehouse, request))
        job = Job.checked(request, listener)
        outcome = job.run(executor, listener.progress)
    except InputError as error:
        raise InputError(without_file_names(str(error), roles)) from None
    if outcome.status == "failed":
        raise RunFailedError(f"{outcome.message} (the log is {warehouse.log_file(job.plan.run)})")
    result = _result(warehouse, job.plan.run, roles)
    for warning in result.warnings:
        warnings.warn(warning, stacklevel=3)
    return result


def _free_name(warehouse: Warehouse, request: ImportRequest) -> str:
    """Records have no file to be named after. The same call gets the same name, and any other its own,
    unless it asks to replace the first.
    """
    from capscope.base.storage import hash_value
    from capscope.warehouse.runs import find_run

    def inputs(stored: dict[str, Any]) -> dict[str, Any]:
        return {name: one for name, one in stored.items() if name not in _NOT_OF_THE_RESULTS}

    asked, first = inputs(as_json(request)), find_run(warehouse, "records")
    is_free = not first or request.replace or inputs(first.request) == asked
    return "records" if is_free else f"records-{hash_value(asked)[:8]}"


def _is_named(value: object) -> bool:
    return value is None or isinstance(value, str | os.PathLike)


def _result(warehouse: Warehouse, name: str, roles: dict[str, str]) -> RunResult:
    from capscope.base.wording import counted
    from capscope.formats.in_memory import without_file_names
    from capscope.warehouse.open_run import OpenRun

    with OpenRun.named(warehouse, name) as run:
        findings = dict(run.rows("select finding, value from findings where value is not null"))
        [(count, reason)], record = run.rows("select count(*), min(reason) from rejected"), run.record
    left_out = (
        [f"left out {counted(count, 'record')}, listed in the view `rejected`: {reason}"] if count else []
    )
    said = [without_file_names(warning, roles) for warning in [*record.warnings, *left_out]]
    return RunResult(name, record.status, warehouse.root, findings, said, record.skipped, record.model_hash)

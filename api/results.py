"""Reading a warehouse from Python."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from capscope.api.jobs import RunResult, warehouse_folder
from capscope.warehouse.layout import Warehouse

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from capscope.report.compare.comparison import Comparison


def connect(warehouse: Path | str | None = None) -> "DuckDBPyConnection":
    """A DuckDB connection with every view, of the warehouse as it is now. It blocks no run."""
    from capscope.warehouse.connection import connect_for, reading

    opened = Warehouse.open(warehouse_folder(warehouse))
    with reading():
        return connect_for(opened, "")


def compare(
    *runs: str | RunResult | Iterable[str | RunResult],
    warehouse: Path | str | None = None,
    by: str | None = None,
    baseline: str | RunResult | None = None,
    metrics: str | Iterable[str] = (),
    top: int = 10,
    resamples: int = 1000,
    seed: int = 0,
) -> "Comparison":
    """One run or several, as `capscope compare` gives them. Each is a name, a pattern, a result or a list.

    The result's fields are the keys of the command's JSON, and `table("latex")` writes its other formats.
    Given a baseline, `is_worse` is what `--fail-if-worse` goes by.
    """
    from capscope.base.errors import InputError
    from capscope.report.compare.comparison import compare_runs
    from capscope.warehouse.connection import reading
    from capscope.warehouse.runs import load_run

    given = [one for each in runs for one in ([each] if isinstance(each, str | RunResult) else each)]
    folders = {one.warehouse for one in (*given, baseline) if isinstance(one, RunResult)}
    if len(folders := folders | ({warehouse_folder(warehouse)} if warehouse or not folders else set())) > 1:
        raise InputError(f"runs are compared within one warehouse, not {' and '.join(map(str, folders))}")
    if top < 0 or resamples < 10 or seed < 0:
        raise InputError("top and seed must be at least 0, and resamples at least 10")
    opened = Warehouse.open(folders.pop())
    for result in (one for one in (*given, baseline) if isinstance(one, RunResult)):
        if load_run(opened, result.name).model_hash != result.model_hash:
            raise InputError(
                f"a later call has given run {result.name!r} other captions than this result's: "
                "give each call its own name"
            )
    with reading():
        return compare_runs(
            opened,
            *map(_name, given),
            by=by,
            baseline=None if baseline is None else _name(baseline),
            metrics=[metrics] if isinstance(metrics, str) else list(metrics),
            top=top,
            resamples=resamples,
            seed=seed,
        )


def _name(run: str | RunResult) -> str:
    return run.name if isinstance(run, RunResult) else run

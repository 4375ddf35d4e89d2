"""Reading a warehouse from Python."""

from pathlib import Path
from typing import TYPE_CHECKING

from capscope.api.jobs import RunResult, warehouse_folder
from capscope.warehouse.layout import Warehouse

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from capscope.report.comparison import Comparison


def connect(warehouse: Path | str | None = None) -> "DuckDBPyConnection":
    """A DuckDB connection with every view, of the warehouse as it is now. It blocks no run."""
    from capscope.warehouse.connection import connect_for, reading

    opened = Warehouse.open(warehouse_folder(warehouse))
    with reading(opened):
        return connect_for(opened, "")


def compare(
    a: str | RunResult,
    b: str | RunResult,
    /,
    *,
    warehouse: Path | str | None = None,
    by: str | None = None,
    top: int = 10,
    resamples: int = 1000,
    seed: int = 0,
) -> "Comparison":
    """Each metric's paired difference, b minus a. Its fields are the keys of the command's JSON."""
    from capscope.formats.errors import InputError
    from capscope.report.comparison import compare_runs
    from capscope.warehouse.connection import reading

    folders = {one.warehouse for one in (a, b) if isinstance(one, RunResult)}
    if len(folders := folders | ({warehouse_folder(warehouse)} if warehouse or not folders else set())) > 1:
        raise InputError(f"runs are compared within one warehouse, not {' and '.join(map(str, folders))}")
    if top < 0 or resamples < 10 or seed < 0:
        raise InputError("top and seed must be at least 0, and resamples at least 10")
    first, second = (one.name if isinstance(one, RunResult) else one for one in (a, b))
    opened = Warehouse.open(folders.pop())
    with reading(opened):
        return compare_runs(opened, first, second, by=by, top=top, resamples=resamples, seed=seed)

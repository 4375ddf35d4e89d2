"""`capscope sql`."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from capscope.base.errors import InputError
from capscope.base.wording import listed
from capscope.cli import options
from capscope.cli.terminal import RowFormat, print_rows, say_aside
from capscope.warehouse.layout import Warehouse

if TYPE_CHECKING:
    from capscope.warehouse.connection import Connection

_MAX_TABLE_ROWS = 1000
_ROWS_PER_FETCH = 10_000


def sql(
    query: Annotated[str, Argument(help='DuckDB SQL. "show tables" lists the views.')],
    form: Annotated[
        RowFormat, Option("--format", case_sensitive=False, help="How to print the rows.")
    ] = RowFormat.TABLE,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
) -> None:
    """Query the warehouse's views."""
    from capscope.warehouse.connection import connect_to_query, reading, snapshot_for

    opened = Warehouse.open(warehouse)
    if not query.strip(" \t\n;"):
        raise InputError("the query is empty")
    snapshot = snapshot_for(opened, query)
    if unfinished := [
        repr(one.run) for one in snapshot.records if one.status != "complete" and one.files != {}
    ]:
        say_aside(f"Warning: rows may be missing, since these runs are not complete: {listed(unfinished)}.")
    with reading(), connect_to_query(snapshot, query) as connection:
        cursor = connection.execute(query)
        columns = _distinct_names([column[0] for column in cursor.description or []])
        if form is not RowFormat.TABLE:
            print_rows(columns, _streamed(cursor), form)
            return
        print_rows(columns, cursor.fetchmany(_MAX_TABLE_ROWS), form)
        if cursor.fetchone():
            say_aside(f"Only the first {_MAX_TABLE_ROWS:,} rows are shown; --format csv or json gives all.")


def _streamed(cursor: "Connection") -> Iterator[tuple[Any, ...]]:
    while rows := cursor.fetchmany(_ROWS_PER_FETCH):
        yield from rows


def _distinct_names(names: list[str]) -> list[str]:
    """A JSON object would keep only one of two columns with the same name."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        distinct.append(f"{name}_{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return distinct

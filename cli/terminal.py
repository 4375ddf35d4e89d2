"""Printing. Users' text never reaches the terminal as markup or as control codes."""

import csv
import json
import math
import shlex
import signal
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from enum import StrEnum
from typing import Any

from capscope.formats.spreadsheet import protect
from capscope.warehouse.layout import DEFAULT_FOLDER, Warehouse

FAILED, BAD_INPUT = 1, 2
_CONTROL_CODES = {code: repr(chr(code))[1:-1] for code in [*range(0x20), *range(0x7F, 0xA0)]}
_UNLIMITED_WIDTH = 100_000


class RowFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


class SummaryFormat(StrEnum):
    TABLE = "table"
    JSON = "json"


def interrupt_on_stop_signals() -> None:
    """Treat `kill` as Ctrl-C, also in a script's background job, which inherits Ctrl-C ignored."""
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.default_int_handler)


def plain(text: str) -> str:
    return text.translate(_CONTROL_CODES).encode(errors="backslashreplace").decode()


def say(text: str = "") -> None:
    print(plain(text), flush=True)


def say_aside(text: str) -> None:
    """On standard error, which leaves standard output to the result."""
    print(plain(text), file=sys.stderr, flush=True)


def say_error(text: str) -> None:
    say_aside(f"Error: {text}")


def print_json(value: object) -> None:
    print(json.dumps(_as_json(value), allow_nan=False, default=str))


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[Any]], form: RowFormat) -> None:
    if form is RowFormat.JSON:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    elif form is RowFormat.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(protect, columns))
        writer.writerows([_csv_cell(value) for value in row] for row in rows)
    else:
        print_table(columns, rows)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]], *, right: Sequence[int] = ()) -> None:
    """Numbers and the columns in `right` are right-aligned. In a terminal, long cells wrap to fit."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for number, column in enumerate(columns):
        is_numeric = number in right or any(type(row[number]) in (int, float, Decimal) for row in rows)
        table.add_column(Text(plain(column)), justify="right" if is_numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(_table_cell(value))) for value in row))
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    console.print(table)


def _table_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else _as_text(value)


def _csv_cell(value: object) -> object:
    if value is None or isinstance(value, int | float | Decimal):
        return value
    return protect(_as_text(value))


def _as_text(value: object) -> str:
    is_nested = isinstance(value, list | tuple | dict)
    return json.dumps(_as_json(value), ensure_ascii=False, default=str) if is_nested else str(value)


def _as_json(value: object) -> object:
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): _as_json(member) for key, member in value.items()}
    return [_as_json(member) for member in value] if isinstance(value, list | tuple) else value


def warehouse_flag(warehouse: Warehouse) -> str:
    """For a command that the user is told to type."""
    is_default = warehouse.root == warehouse.root.cwd() / DEFAULT_FOLDER
    return "" if is_default else f" --warehouse {shlex.quote(str(warehouse.root))}"

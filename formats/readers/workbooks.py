"""Reads the sheet of a workbook that has captions, as a table."""

import io
from collections.abc import Iterator
from typing import Any

from capscope.base.errors import InputError
from capscope.base.sources import Source
from capscope.formats.readers import tables
from capscope.formats.readers.reading import Item, Reading, shown

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FULL_CELL = 32_767


def workbook_items(source: Source, reading: Reading) -> Iterator[Item]:
    sheets = _sheets(source)
    # A workbook stores a repeated text once.
    source.check_expansion(
        sum(len(cell) for rows in sheets.values() for row in rows for cell in row if type(cell) is str)
    )
    headers = {name: header for name, rows in sheets.items() if (header := _header(rows, source, reading))}
    if not headers:
        rows = (row for rows in sheets.values() for row in rows)
        start = next(([_text(cell) for cell in row] for row in rows if any(row)), "nothing")
        raise tables.no_header(source, shown(start), reading)
    if len(headers) > 1:
        raise InputError(
            f"{source}: the sheets {', '.join(map(repr, headers))} all have captions; "
            f"name one, as in {source}/{next(iter(headers))}"
        )
    [(name, header)] = headers.items()
    if others := [other for other, rows in sheets.items() if other != name and rows]:
        reading.warnings.append(f"{source}: the sheet {name!r} was read, and not {shown(others)}")
    yield from tables.row_items(source, header, _rows(sheets[name], header, reading), reading, "workbook")


def _sheets(source: Source) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    with source.binary() as file:
        content = io.BytesIO(file.read())
    try:
        book = CalamineWorkbook.from_filelike(content)
        names = [name for name in book.sheet_names if source.sheet in (None, name)]
        if not names:
            raise InputError(f"{source}: no such sheet; the workbook has {shown(book.sheet_names)}")
        return {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except CalamineError as error:
        reason = " ".join(str(error).split())
        raise InputError(f"{source}: not a workbook, or damaged or locked ({reason})") from None


def _header(rows: list[list[Any]], source: Source, reading: Reading) -> tables.Header | None:
    first = enumerate(rows[: tables.LINES_SEARCHED_FOR_HEADER], 1)
    return tables.best_header(
        (tables.Header(number, "", tuple(map(_text, row))) for number, row in first),
        reading,
        needs_image=not (reading.purpose == "corpus" or reading.is_file_per_image),
    )


def _rows(rows: list[list[Any]], header: tables.Header, reading: Reading) -> Iterator[tuple[int, list[str]]]:
    numeric = reading.columns.find(header.names).numeric
    for number, cells in enumerate(rows[header.line :], header.line + 1):
        # With an exponent, the point of a stored number cannot be taken for a thousands separator.
        row = [
            f"{cell:.17e}" if name in numeric and type(cell) is float else _text(cell)
            for name, cell in zip(header.names, cells, strict=True)
        ]
        if any(len(cell) == _FULL_CELL for cell in row):
            reading.counted[f"rows have a cell of {_FULL_CELL:,} characters, where Excel cuts a text"] += 1
        if any(row) and tuple(row) != header.names:
            yield number, row


def _text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()

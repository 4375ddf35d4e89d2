"""Reads delimited text: finds its header and separator, and gives each row by column name."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice, tee
from typing import Any, NamedTuple

from capscope.formats.errors import InputError
from capscope.formats.readers import cells
from capscope.formats.readers.columns import Columns, plain_name
from capscope.formats.readers.reading import Item, Reading, shown
from capscope.formats.readers.sources import Source
from capscope.formats.spreadsheet import unprotect

TABLE_SUFFIXES = (".csv", ".tsv")
_DELIMITERS = "\t,;|"
_LINES_SEARCHED_FOR_HEADER = 30
_ROWS_SEARCHED_FOR_DECIMAL_MARK = 2_000
_WHOLE_NUMBER = re.compile(r"([1-9][0-9]*|0)[.,]0")
_SUMMARY_ROWS = {"total", "totals", "grandtotal", "sum", "mean", "average"}
_Lines = Iterator[tuple[int, str]]


class Header(NamedTuple):
    line: int
    delimiter: str
    names: tuple[str, ...]


def find_header(source: Source, reading: Reading) -> Header | None:
    """The first line that names a caption column and an image column; titles above it are passed over."""
    needs_image = source.suffix not in TABLE_SUFFIXES or not (
        reading.purpose == "corpus" or reading.is_file_per_image
    )
    without_image = []
    for header in _possible_headers(source):
        columns = reading.columns.find(header.names)
        if columns.captions and (columns.names_image or columns.bare_id):
            return header
        if columns.captions and not needs_image:
            without_image.append(header)
    return min(without_image, key=lambda header: (header.line, -len(header.names)), default=None)


def read_columns(source: Source, *wanted: str) -> Iterator[list[str]]:
    """Each row's cells of these columns, for a table whose names are fixed. A bad row is an error."""
    for header in _possible_headers(source):
        plain_names, width = list(map(plain_name, header.names)), len(header.names)
        if all(plain_name(name) in plain_names for name in wanted):
            places = [plain_names.index(plain_name(name)) for name in wanted]
            for number, row in _rows(source, header):
                if len(row) <= max(places) or any(row[width:]):
                    raise InputError(f"{source}, line {number}: {len(row)} cells, not {width}")
                yield [row[place] for place in places]
            return
    raise InputError(f"{source} needs the columns {' and '.join(wanted)}")


def _possible_headers(source: Source) -> Iterator[Header]:
    for number, line in islice(source.lines(), _LINES_SEARCHED_FOR_HEADER):
        for delimiter in _DELIMITERS:
            yield Header(number, delimiter, tuple(map(str.strip, _split_leniently(line[:20_000], delimiter))))


def table_items(source: Source, reading: Reading) -> Iterator[Item]:
    if not (header := find_header(source, reading)):
        start = shown(source.head().strip().partition("\n")[0])
        raise InputError(
            f"{source}: found no header that names an image column and a caption column (the file starts "
            f"{start}); name them with --column image_id=NAME --column caption=NAME"
        )
    columns = reading.columns.find(header.names)
    used = {name: header.names.index(name) for name in header.names if name in columns.used}
    plain_names = list(map(plain_name, header.names))
    for name in used:
        if plain_names.count(plain_name(name)) > 1:
            raise InputError(f"{source}, line {header.line}: two columns are named {name!r}; rename one")
    rows = _rows(source, header)
    first_rows = list(islice(rows, _ROWS_SEARCHED_FOR_DECIMAL_MARK))
    numeric = columns.numeric
    places = [place for name, place in used.items() if name in numeric]
    numbers = (row[place] for _, row in first_rows for place in places if place < len(row))
    mark = cells.decimal_mark(numbers, header.delimiter)
    key = source.stem if reading.is_file_per_image else None
    width = max(place for place, name in enumerate(header.names) if name) + 1
    least = used[columns.captions[0]] + 1
    id_column = columns.roles.get("image_id", columns.bare_id)
    for number, row in chain(first_rows, rows):
        position = f"line {number}"
        if len(row) < least or any(row[width:]):
            hint = f"; put quotes around text that holds {header.delimiter!r}" if len(row) > width else ""
            reading.reject(position, f"{len(row)} cells where the header has {width}{hint}")
            continue
        row += [""] * (width - len(row))
        record: dict[str, Any] = {name: unprotect(row[place]) for name, place in used.items()}
        if not record[columns.captions[0]] and plain_name(row[0]) in _SUMMARY_ROWS:
            reading.reject(position, f"a summary row ({row[0]!r}), not an image")
            continue
        # pandas writes 42.0 once a column of ids has a gap.
        if id_column and (whole := _WHOLE_NUMBER.fullmatch(record[id_column])):
            record[id_column] = whole[1]
        _parse_lists(record, columns)
        for name in numeric:
            if isinstance(record[name], str):
                record[name] = cells.number(record[name], mark, f"{source}, {position}")
        yield Item(position, record, "table", key)


def _parse_lists(record: dict[str, Any], columns: Columns) -> None:
    if box := columns.roles.get("box"):
        record[box] = cells.box(record[box])
    caption = columns.captions[0]
    # A row with a single rank has one caption, whatever that looks like.
    has_one_rank = "rank" in columns.roles and not record[columns.roles["rank"]].startswith("[")
    if record[caption].startswith(("['", '["', "[]")) and not has_one_rank:
        for name in (caption, *columns.numeric):
            record[name] = cells.literal_list(record[name])


def _rows(source: Source, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The trimmed cells of each row that is neither empty nor the header again."""
    header_line, delimiter, names = header
    lines: _Lines = islice(source.lines(), header_line, None)
    while current := next(lines, None):
        number, line = current
        if '"' not in line:
            row = line.split(delimiter)
        else:
            row, lines = _split_quoted(line, delimiter, lines, f"{source}, line {number}")
        row = [cell.strip().lstrip("\ufeff") for cell in row]
        if any(row) and tuple(row) != names:
            yield number, row


def _split_quoted(line: str, delimiter: str, lines: _Lines, place: str) -> tuple[list[str], _Lines]:
    """Split a row that may go on over further lines. Also gives the lines that are not its own."""
    lines, ahead = tee(lines)
    texts = chain([line], (text for _, text in ahead))
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return [cell.replace("\r\n", "\n") for cell in next(reader)], ahead
    except csv.Error as error:
        if delimiter in "\t|":  # Such files are often written with no quoting at all.
            return line.split(delimiter), lines
        if reader.line_num > 1 or "expected after" not in str(error):
            raise InputError(f"{place}: a quoted cell is never closed, or is far too long") from None
        return _split_leniently(line, delimiter), lines


def _split_leniently(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return line.split(delimiter)

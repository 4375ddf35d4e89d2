"""Reads delimited text: finds its header and separator, and gives each row by column name."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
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


class Header(NamedTuple):
    line: int
    delimiter: str
    names: tuple[str, ...]
    columns: Columns


def find_header(source: Source, reading: Reading) -> Header | None:
    """The first line that names a caption column and an image column; titles above it are passed over."""
    needs_image = source.suffix not in TABLE_SUFFIXES or not (
        reading.purpose == "corpus" or reading.is_file_per_image
    )
    without_image = None
    for number, delimiter, names in _possible_headers(source):
        columns = reading.columns.find(names)
        header = Header(number, delimiter, names, columns)
        if columns.captions and (columns.names_image or columns.bare_id):
            return header
        if columns.captions and not needs_image and _is_better(header, without_image):
            without_image = header
    return without_image


def read_columns(source: Source, *wanted: str) -> Iterator[list[str]]:
    """Each row's cells of these columns, for a table whose names are fixed. A bad row is an error."""
    for line, delimiter, names in _possible_headers(source):
        plain_names = list(map(plain_name, names))
        if all(plain_name(name) in plain_names for name in wanted):
            places = [plain_names.index(plain_name(name)) for name in wanted]
            for number, row in _rows(source, line, delimiter, names):
                if len(row) <= max(places) or any(row[len(names) :]):
                    raise InputError(f"{source}, line {number}: {len(row)} cells, not {len(names)}")
                yield [row[place] for place in places]
            return
    raise InputError(f"{source} needs the columns {' and '.join(wanted)}")


def _possible_headers(source: Source) -> Iterator[tuple[int, str, tuple[str, ...]]]:
    for number, line in islice(source.lines(), _LINES_SEARCHED_FOR_HEADER):
        for delimiter in _DELIMITERS:
            yield (
                number,
                delimiter,
                tuple(name.strip() for name in _split_leniently(line[:20_000], delimiter)),
            )


def _is_better(header: Header, best: Header | None) -> bool:
    return best is None or (header.line == best.line and len(header.names) > len(best.names))


def table_items(source: Source, reading: Reading) -> Iterator[Item]:
    if not (header := find_header(source, reading)):
        start = shown(source.head().strip().partition("\n")[0])
        raise InputError(
            f"{source}: found no header that names an image column and a caption column (the file starts "
            f"{start}); name them with --column image_id=NAME --column caption=NAME"
        )
    used = {name: header.names.index(name) for name in header.names if name in header.columns.used}
    plain_names = list(map(plain_name, header.names))
    for name in used:
        if plain_names.count(plain_name(name)) > 1:
            raise InputError(f"{source}, line {header.line}: two columns are named {name!r}; rename one")
    rows = _rows(source, header.line, header.delimiter, header.names)
    first_rows = list(islice(rows, _ROWS_SEARCHED_FOR_DECIMAL_MARK))
    numeric = header.columns.numeric
    places = [place for name, place in used.items() if name in numeric]
    numbers = (row[place] for _, row in first_rows for place in places if place < len(row))
    mark = cells.decimal_mark(numbers, header.delimiter)
    key = source.stem if reading.is_file_per_image else None
    width = max(place for place, name in enumerate(header.names) if name) + 1
    least = used[header.columns.captions[0]] + 1
    id_column = header.columns.roles.get("image_id", header.columns.bare_id)
    for number, row in chain(first_rows, rows):
        position = f"line {number}"
        if len(row) < least or any(row[width:]):
            hint = f"; put quotes around text that holds {header.delimiter!r}" if len(row) > width else ""
            reading.reject(position, f"{len(row)} cells where the header has {width}{hint}")
            continue
        row += [""] * (width - len(row))
        record: dict[str, Any] = {name: unprotect(row[place]) for name, place in used.items()}
        if not record[header.columns.captions[0]] and plain_name(row[0]) in _SUMMARY_ROWS:
            reading.reject(position, f"a summary row ({row[0]!r}), not an image")
            continue
        # pandas writes 42.0 once a column of ids has a gap.
        if id_column and (whole := _WHOLE_NUMBER.fullmatch(record[id_column])):
            record[id_column] = whole[1]
        _parse_lists(record, header.columns)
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


def _rows(
    source: Source, header_line: int, delimiter: str, names: tuple[str, ...]
) -> Iterator[tuple[int, list[str]]]:
    """The trimmed cells of each row that is neither empty nor the header again."""
    lines = islice(source.lines(), header_line, None)
    ahead: deque[tuple[int, str]] = deque()
    while current := ahead.popleft() if ahead else next(lines, None):
        number, line = current
        if '"' not in line:
            row = line.split(delimiter)
        else:
            row = _split_quoted(line, delimiter, ahead, lines, f"{source}, line {number}")
        row = [cell.strip().lstrip("\ufeff") for cell in row]
        if any(row) and tuple(row) != names:
            yield number, row


def _split_quoted(
    line: str, delimiter: str, ahead: deque[tuple[int, str]], lines: Iterator[tuple[int, str]], place: str
) -> list[str]:
    """Split a row that may go on over further lines. Those that turn out not to be its own go `ahead`."""
    taken = []

    def row_lines() -> Iterator[str]:
        yield line
        while following := ahead.popleft() if ahead else next(lines, None):
            taken.append(following)
            yield following[1]

    try:
        row = next(csv.reader(row_lines(), delimiter=delimiter, skipinitialspace=True, strict=True))
        return [cell.replace("\r\n", "\n") for cell in row] if taken else row
    except csv.Error as error:
        if delimiter in "\t|":  # Such files are often written with no quoting at all.
            ahead.extendleft(reversed(taken))
            return line.split(delimiter)
        if taken or "expected after" not in str(error):
            raise InputError(f"{place}: a quoted cell is never closed, or is far too long") from None
        return _split_leniently(line, delimiter)


def _split_leniently(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return line.split(delimiter)

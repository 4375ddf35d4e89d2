"""Reads delimited text: finds its header and separator, and gives each row by column name."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, tee
from typing import Any, NamedTuple

from capscope.base.errors import InputError
from capscope.base.limits import MAX_LINE_CHARACTERS
from capscope.base.sources import Source
from capscope.formats.readers import cells
from capscope.formats.readers.columns import Columns, Standing, plain_name
from capscope.formats.readers.reading import Item, Reading, shown
from capscope.formats.readers.tools.registry import tool_of
from capscope.formats.spreadsheet import unprotect

TABLE_SUFFIXES = (".csv", ".tsv")
_DELIMITERS = "\t,;|"
LINES_SEARCHED_FOR_HEADER = 30
_ROWS_SEARCHED_FOR_DECIMAL_MARK = 2_000
_OTHER_IDS = ("index", "questionid", "docid")
_SUMMARY_ROWS = {"total", "totals", "grandtotal", "sum", "mean", "average"}
_Lines = Iterator[tuple[int, str]]
# The module's own limit, of 131,072 characters, is less than a long answer or a photo in base 64.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))


class Header(NamedTuple):
    line: int
    delimiter: str
    names: tuple[str, ...]


def find_header(source: Source, reading: Reading) -> Header | None:
    """The first line that names a caption column and an image column; titles above it are passed over."""
    needs_image = source.suffix not in TABLE_SUFFIXES or not (
        reading.purpose == "corpus" or reading.is_file_per_image
    )
    return best_header(_possible_headers(source), reading, needs_image=needs_image)


def best_header(headers: Iterable[Header], reading: Reading, *, needs_image: bool) -> Header | None:
    without_image, partial, widest = [], [], dict[str, int]()
    for header in headers:
        columns = reading.columns.find(reading.columns.with_paths(header.names))
        names_image = columns.names_image or columns.bare_id or "questionid" in columns.plain_names
        if (columns.captions and names_image) or (len(header.names) > 1 and tool_of(header.names, None)):
            return header
        # "test" may name the captions. Below a line that is as wide, it is more likely a row's value.
        width, above = sum(map(bool, header.names)), widest.get(header.delimiter, 0)
        is_row = width <= above and {*columns.candidates.values()} == {Standing.WEAK}
        widest[header.delimiter] = max(width, above)
        if columns.captions and not (needs_image or is_row):
            without_image.append(header)
        elif reading.purpose == "predictions" and not reading.is_file_per_image and not is_row:
            # Rows may go by their position, and columns by their systems' names.
            is_listed = columns.captions and (reading.questions or "references" in columns.roles)
            partial += [header] if is_listed or (names_image and width > 1) else []
    return min(without_image or partial, key=lambda header: (header.line, -len(header.names)), default=None)


def no_header(source: Source, start: str, reading: Reading) -> InputError:
    wanted = "objects" if reading.purpose == "objects" else "caption"
    naming = f", or, if it has a header, {reading.advice('image_id')} and {reading.advice('caption')}"
    is_text = reading.purpose == "predictions" and source.suffix in (".txt", ".md")
    return InputError(
        f"{source}: found no header that names an image column and a caption column (the file starts "
        f"{start}); start it with a row of image_id and {wanted}{naming * reading.has_flags}"
        + ", or, if the file is about one image, name that with --image-id"
        * is_text
    )


def read_columns(source: Source, *wanted: str) -> Iterator[list[str]]:
    """Each row's cells of these columns, for a table whose names are fixed. A bad row is an error."""
    plain = list(map(plain_name, wanted))
    rows = named_rows(source, lambda names: {*plain} <= {*names}, f"the columns {' and '.join(wanted)}")
    for number, row in rows:
        if absent := [name for name in plain if name not in row]:
            raise InputError(f"{source}, line {number}: {len(row)} cells, and none for {absent[0]}")
        yield [row[name] for name in plain]


def named_rows(
    source: Source, is_header: Callable[[list[str]], bool], wanted: str
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row with its line, by its columns' plain names. The header is the first line whose names pass."""
    for header in _possible_headers(source):
        if is_header(names := list(map(plain_name, header.names))):
            for number, row in _rows(source, header):
                if any(row[len(names) :]):
                    raise InputError(f"{source}, line {number}: {len(row)} cells, not {len(names)}")
                yield number, dict(reversed([*zip(names, row, strict=False)]))
            return
    raise InputError(f"{source} needs {wanted}")


def _possible_headers(source: Source) -> Iterator[Header]:
    for number, line in islice(source.lines(), LINES_SEARCHED_FOR_HEADER):
        for delimiter in _DELIMITERS:
            yield Header(number, delimiter, tuple(map(str.strip, _split_leniently(line[:20_000], delimiter))))


def table_items(source: Source, reading: Reading) -> Iterator[Item]:
    if not (header := find_header(source, reading)):
        raise no_header(source, shown(source.head().strip().partition("\n")[0]), reading)
    return row_items(source, header, _rows(source, header), reading, "table")


def row_items(
    source: Source, header: Header, rows: Iterator[tuple[int, list[str]]], reading: Reading, layout: str
) -> Iterator[Item]:
    columns, unit = reading.columns.find(header.names), "line" if header.delimiter else "row"
    kept = _kept_columns(header, columns, reading, f"{source}, {unit} {header.line}")
    first_rows = list(islice(rows, _ROWS_SEARCHED_FOR_DECIMAL_MARK if columns.numeric else 0))
    numeric, box = columns.numeric, columns.roles.get("box")
    places = [place for name, place in kept.items() if name in numeric]
    numbers = (row[place] for _, row in first_rows for place in places if place < len(row))
    mark = cells.decimal_mark(numbers, header.delimiter)
    key = source.stem if reading.is_file_per_image else None
    width = max(place for place, name in enumerate(header.names) if name) + 1
    caption_place = kept[columns.captions[0]] if columns.captions else 0
    id_columns = [
        name
        for name in kept
        if name == columns.roles.get("image_id", columns.bare_id) or plain_name(name) in _OTHER_IDS
    ]
    for number, row in chain(first_rows, rows):
        position = f"{unit} {number}"
        if len(row) <= caption_place or (header.delimiter and any(row[width:])):
            hint = f"; put quotes around text that holds {header.delimiter!r}" if len(row) > width else ""
            reading.reject(position, f"{len(row)} cells where the header has {width}{hint}")
            continue
        row += [""] * (width - len(row))
        record: dict[str, Any] = {name: unprotect(row[place]) for name, place in kept.items()}
        if not row[caption_place] and plain_name(row[0]) in _SUMMARY_ROWS:
            reading.reject(position, f"a summary row ({row[0]!r}), not an image")
            continue
        for name in id_columns:
            record[name] = cells.plain_id(record[name])
        if box:
            record[box] = cells.box(record[box])
        for name in numeric:
            cell = record[name]
            record[name] = (
                cells.literal(cell) if cell[:1] == "[" else cells.number(cell, mark, f"{source}, {position}")
            )
        yield Item(position, record, layout, key)


def _kept_columns(header: Header, columns: Columns, reading: Reading, place: str) -> dict[str, int]:
    plain_names = list(map(plain_name, header.names))
    for name in columns.used.union(columns.candidates):
        if plain_names.count(plain_name(name)) > 1:
            raise InputError(f"{place}: two columns are named {name!r}; rename one")
    wanted = columns.used if columns.is_export and not reading.where else header.names
    return {name: header.names.index(name) for name in header.names if name and name in wanted}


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

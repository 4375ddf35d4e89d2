"""Reads any caption file, folder or archive as a stream of image records, telling layouts by content."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from capscope.formats.errors import InputError
from capscope.formats.limits import FREE_EXPANSION_BYTES, MAX_CAPTION_CHARACTERS, MAX_EXPANSION
from capscope.formats.naming.ids import is_image_name
from capscope.formats.readers import tables
from capscope.formats.readers.interpret import interpret
from capscope.formats.readers.json_items import json_items
from capscope.formats.readers.layouts import CONTAINERS
from capscope.formats.readers.matlab import read_variables
from capscope.formats.readers.reading import BadRecordError, ImageRecord, Item, Reading
from capscope.formats.readers.sources import Source, open_sources
from capscope.formats.readers.token_files import is_token_file, token_items

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TEXT_SUFFIXES = (".txt", ".caption", ".token")
_CAPTION_SUFFIXES = (*_JSON_SUFFIXES, *_TEXT_SUFFIXES, *tables.TABLE_SUFFIXES, ".parquet", ".mat")
_JSON_OPENING = re.compile(r'\s*(\{\s*["}]|\[\s*[\[\]{"])')
_LINES_PER_ITEM = 10_000


def read_records(path: Path, reading: Reading) -> Iterator[ImageRecord]:
    """Every usable record. Bad ones go to `reading.rejected`; an input with no others is an InputError."""
    has_records = has_captions = False
    with open_sources(path) as sources:
        for record in _records_of_all(path, sources, reading):
            has_records = True
            has_captions = has_captions or bool(record.captions)
            yield record
    if reading.rejected and not has_captions:
        source, position, reason = reading.rejected[0]
        raise InputError(f"{source}: no usable captions; {position}: {reason}")
    if not has_records:
        raise InputError(f"{path}: holds no captions")
    for role, name in reading.columns.never_seen.items():
        message = f"{path}: no column is named {name!r} (--column {role}={name})"
        if reading.purpose == "predictions":
            raise InputError(message)
        reading.warnings.append(message)
    reading.warnings += [kind(f"{path}: {doubt}") for doubt, kind in reading.columns.doubts.items()]


def _records_of_all(path: Path, sources: list[Source], reading: Reading) -> Iterator[ImageRecord]:
    is_folder, readable = path.is_dir(), sources
    if is_folder or len(sources) > 1:
        readable = [source for source in sources if source.suffix in _CAPTION_SUFFIXES]
        if others := [s for s in sources if s.suffix not in _CAPTION_SUFFIXES and not is_image_name(str(s))]:
            unread = f"{len(others):,} files of other kinds were not read, such as {others[0]}"
            reading.warnings.append(f"{path}: {unread}")
    if len(readable) == 1 and not is_folder:
        yield from _records(readable[0], reading)
        return
    if reading.purpose != "predictions" and readable and not is_folder:
        # COCO's and Flickr's archives hold several splits and kinds of annotation side by side.
        example = next((s for s in readable if re.search("caption|token", s.stem)), readable[0])
        raise InputError(f"{path}: the archive holds {len(readable)} files; name one, as in {example}")
    reading.is_file_per_image = True
    for source in readable:
        try:
            yield from _records(source, reading)
        except InputError as error:
            reading.reject("the file", str(error).removeprefix(str(source)).lstrip(",: "))


def _records(source: Source, reading: Reading) -> Iterator[ImageRecord]:
    reading.source = str(source)
    for item in _items(source, reading):
        try:
            yield interpret(item, reading)
        except BadRecordError as error:
            reading.reject(item.position, error)


def _items(source: Source, reading: Reading) -> Iterator[Item]:
    container = reading.layout if reading.layout in CONTAINERS else _container(source, reading)
    readers = {
        "parquet": _parquet_items,
        "matlab": _matlab_items,
        "table": tables.table_items,
        "tokens": token_items,
        "text": _text_items,
    }
    return readers.get(container, json_items)(source, reading)


def _container(source: Source, reading: Reading) -> str:
    with source.binary() as file:
        magic = file.read(10)
    if magic.startswith(b"PAR1") or source.suffix == ".parquet":
        return "parquet"
    if magic.startswith((b"MATLAB 5", b"MATLAB 7")) or source.suffix == ".mat":
        return "matlab"
    head = source.head()
    if source.suffix in _JSON_SUFFIXES or _JSON_OPENING.match(head):
        return "json"
    if tables.find_header(source, reading):
        return "table"
    if is_token_file(head):
        return "tokens"
    may_be_text = reading.purpose == "corpus" or reading.is_file_per_image
    is_text = not head.strip() or (may_be_text and source.suffix not in tables.TABLE_SUFFIXES)
    return "text" if is_text else "table"


def _text_items(source: Source, reading: Reading) -> Iterator[Item]:
    """Lines go in batches, as a corpus has millions. One that is too long goes alone, to be rejected."""
    batch: list[str] = []
    for number, line in source.lines():
        if len(text := line.strip().lstrip("\ufeff")) > MAX_CAPTION_CHARACTERS:
            yield Item(f"line {number}", text, "text", source.stem)
        elif text:
            batch.append(text)
        if len(batch) == _LINES_PER_ITEM:
            yield Item("the file", batch, "text", source.stem)
            batch = []
    if batch or reading.is_file_per_image:  # An empty file is then an image with no caption.
        yield Item("the file", batch, "text", source.stem)


def _matlab_items(source: Source, reading: Reading) -> Iterator[Item]:
    with source.binary() as file:
        content = file.read()
    # SciPy holds a character in four bytes, and copies it.
    variables = read_variables(content, 8 * max(FREE_EXPANSION_BYTES, MAX_EXPANSION * len(content)))
    if variables is None:
        raise InputError(f"{source}: damaged, or not a MATLAB file of version 5 to 7; save it again with -v7")
    for name, variable in variables.items():
        for number, value in enumerate(variable if isinstance(variable, list) else [variable], 1):
            yield Item(f"{name}({number})", value, "matlab")


def _parquet_items(source: Source, reading: Reading) -> Iterator[Item]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    key = source.stem if reading.is_file_per_image else None
    with source.binary() as file:
        try:
            table = pq.ParquetFile(file if file.seekable() else io.BytesIO(file.read()))
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            source.check_expansion(sum(group.total_byte_size for group in groups))
            names = table.schema_arrow.names
            columns = reading.columns.find(tuple(names))
            wanted = [name for name in names if name in columns.used] if columns.captions else names
            rows = (row for batch in table.iter_batches(1_024, columns=wanted) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                if any(value is not None for value in row.values()):
                    yield Item(f"row {number}", row, "parquet", key)
        except (pa.ArrowException, UnicodeDecodeError, OverflowError):
            raise InputError(f"{source}: not a Parquet file, or damaged or cut short") from None

"""Reads any caption file, folder or archive as a stream of image records, telling layouts by content."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from capscope.base.errors import InputError
from capscope.base.limits import FREE_EXPANSION_BYTES, MAX_EXPANSION
from capscope.base.sources import Source, as_given, fixed_part, is_image_name, matching_files, open_sources
from capscope.formats.readers import descriptions, questions, tables, webdataset
from capscope.formats.readers.filtering import filtered
from capscope.formats.readers.interpret import interpret
from capscope.formats.readers.json_items import json_items
from capscope.formats.readers.layouts import CONTAINERS
from capscope.formats.readers.matlab import read_variables
from capscope.formats.readers.parquet import parquet_items
from capscope.formats.readers.reading import BadRecordError, ImageRecord, Item, Reading
from capscope.formats.readers.survey import surveyed
from capscope.formats.readers.systems import row_to_a_system
from capscope.formats.readers.token_files import is_token_file, token_items
from capscope.formats.readers.workbooks import WORKBOOK_SUFFIXES, workbook_items
from capscope.formats.records import file_rejected
from capscope.formats.splits import splits_of_files

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TEXT_SUFFIXES = (".txt", ".caption", ".token")
_BINARY_KINDS = [
    ("parquet", (".parquet",), re.compile(b"PAR1")),
    ("matlab", (".mat",), re.compile(b"MATLAB [57]")),
    ("workbook", WORKBOOK_SUFFIXES, re.compile(b"PK\x03\x04|\xd0\xcf\x11\xe0")),
    ("webdataset", webdataset.SHARD_SUFFIXES, re.compile(b".{257}ustar[ \0]+[0\0]", re.DOTALL)),
]
_CAPTION_SUFFIXES = {*_JSON_SUFFIXES, *_TEXT_SUFFIXES, *tables.TABLE_SUFFIXES}.union(
    *(suffixes for _, suffixes, _ in _BINARY_KINDS)
)
_JSON_OPENING = re.compile(r'\s*(\{\s*["}]|\[\s*[\[\]{"])')


def read_records(path: Path, reading: Reading) -> Iterator[ImageRecord]:
    """Every usable record. Bad ones go to `reading.rejected`; an input with no others is an InputError."""
    has_records = has_captions = False
    with open_sources(path := as_given(path)) as sources:
        items = _items_of_all(path, sources, reading)
        if reading.purpose != "corpus":
            items = questions.joined(webdataset.with_keys_told_apart(items, reading), reading, path)
        items = row_to_a_system(items, reading) if reading.purpose == "predictions" else items
        items = filtered(items, reading, path) if reading.where else items
        for item in surveyed(items, reading, path):
            try:
                record = interpret(item, reading)
            except BadRecordError as error:
                reading.reject(item.position, error)
                continue
            if record:
                record = record._replace(split=item.split) if item.split and not record.split else record
                has_records = True
                has_captions = has_captions or bool(record.captions)
                yield record
    if reading.rejected and not has_captions:
        source, position, reason = reading.rejected[0]
        raise InputError(f"{source}: no usable captions; {position}: {reason}")
    if not has_records:
        raise InputError(f"{path}: holds no captions")
    for role, name in reading.columns.never_seen.items():
        message = f"{path}: no column is named {name!r} ({reading.flag('column')} {role}={name})"
        if reading.purpose == "predictions":
            raise InputError(message)
        reading.warnings.append(message)
    reading.warnings += [kind(f"{path}: {doubt}") for doubt, kind in reading.columns.doubts.items()]
    reading.warnings += [f"{path}: {count:,} {what}" for what, count in reading.counted.items()]


def _items_of_all(path: Path, sources: list[Source], reading: Reading) -> Iterator[Item]:
    is_pattern, readable, unpacked, photos = bool(matching_files(path)), sources, [], {}
    is_folder = is_pattern or path.is_dir()
    if is_folder or len(sources) > 1:
        photos = webdataset.sidecars_photos(sources)
        unpacked = webdataset.unpacked_shards(sources) if reading.layout in (None, "webdataset") else []
        sources = [s for s in webdataset.without_copies(sources, unpacked) if not is_image_name(str(s))]
        readable = [s for s in sources if s.suffix in _CAPTION_SUFFIXES]
        readable = readable or [s for s in sources if s.suffix == ".md" and not unpacked]
        if others := sorted({*map(str, sources)} - {*map(str, readable)}):
            unread = f"{len(others):,} files of other kinds were not read, such as {others[0]}"
            reading.warnings.append(f"{path}: {unread}")
    reading.source = str(path)
    yield from webdataset.unpacked_items(unpacked, reading)
    is_single = len(readable) == 1 and not is_folder
    if reading.purpose != "predictions" and len(readable) > 1 and not is_folder:
        # COCO's and Flickr's archives hold several splits and kinds of annotation side by side.
        example = next((s for s in readable if re.search("caption|token", s.stem)), readable[0])
        raise InputError(f"{path}: the archive holds {len(readable)} files; name one, as in {example}")
    reading.is_one_of_many = not is_single
    texts = [source for source in readable if source.suffix in (*_TEXT_SUFFIXES, ".md")]
    reading.is_file_per_image |= not is_single and not (is_pattern and not texts)
    if reading.is_file_per_image and reading.purpose != "corpus":
        reading.has_descriptions = descriptions.holds_descriptions(texts, reading)
    root = fixed_part(path) if is_pattern else path
    names = [PurePath(os.path.relpath(str(source), root)) for source in readable]
    has_splits = is_folder and reading.purpose != "predictions"
    splits = splits_of_files(names) if has_splits else [None] * len(names)
    for source, split, group in zip(readable, splits, _groups(names, reading), strict=True):
        try:
            items, photo = _items(source, reading), photos.get(str(source))
            if split or group or photo:
                items = (
                    one._replace(split=split or one.split, group=one.group or group, photo=one.photo or photo)
                    for one in items
                )
            yield from items
        except InputError as error:
            if is_single:
                raise
            reading.rejected.append(file_rejected(source, error))


def _groups(files: list[PurePath], reading: Reading) -> Sequence[str | None]:
    """What would tell two systems' files apart: their folders, or else their names."""
    if reading.purpose != "predictions" or len(files) < 2:
        return [None] * len(files)
    folders = [str(file.parent) for file in files]
    return folders if len(set(folders)) > 1 else [file.stem for file in files]


def _items(source: Source, reading: Reading) -> Iterator[Item]:
    reading.source = str(source)
    container = reading.layout if reading.layout in CONTAINERS else _container(source, reading)
    readers = {
        "parquet": parquet_items,
        "matlab": _matlab_items,
        "table": tables.table_items,
        "workbook": workbook_items,
        "webdataset": webdataset.shard_items,
        "tokens": token_items,
        "text": descriptions.line_items,
        "description": descriptions.description_items,
    }
    return readers.get(container, json_items)(source, reading)


def _container(source: Source, reading: Reading) -> str:
    with source.binary() as file:
        start = file.read(300)
    for kind, suffixes, magic in _BINARY_KINDS:
        if magic.match(start) or source.suffix in suffixes:
            return kind
    head = source.head()
    # A model's answer, saved as it came, may be fenced or cut off.
    if reading.is_file_per_image and (
        head.lstrip().startswith("```") or (source.suffix in _TEXT_SUFFIXES and "box_2d" in head)
    ):
        return "description"
    if source.suffix in _JSON_SUFFIXES or _JSON_OPENING.match(head):
        return "json"
    header = tables.find_header(source, reading)
    if header and (header.line == 1 or not reading.has_descriptions):
        return "table"
    if is_token_file(head):
        return "tokens"
    may_be_text = reading.purpose == "corpus" or reading.is_file_per_image
    if not head.strip() or (may_be_text and source.suffix not in tables.TABLE_SUFFIXES):
        return "description" if reading.has_descriptions else "text"
    return "table"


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

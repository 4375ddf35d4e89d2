"""Finds the records in JSON Lines and in the shapes of JSON document that captioning tools write."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from capscope.base.errors import InputError
from capscope.base.sources import Source, is_image_name
from capscope.formats.naming.ids import ImageName
from capscope.formats.readers.columns import plain_name
from capscope.formats.readers.json_stream import JsonCursor, decode_line
from capscope.formats.readers.layouts import unwrap
from capscope.formats.readers.reading import Item, Reading, shown
from capscope.formats.readers.tools.registry import tool_of
from capscope.formats.splits import usual_split

_RECORD_LISTS = ("results", "annotations", "images")
_LIKELY_RECORD_LISTS = ("data", "logs", "predictions", "samples", "outputs", "rows", "items")
_WRAPPERS = ("results", "predictions", "outputs", "systems", "models")
_LIKE_AN_ID = re.compile(r"\d|\.\w{3,4}$")
_METADATA_LISTS = ("licenses", "categories")
# An object with more members than any record has maps images to captions, and need not be held whole.
_MOST_RECORD_MEMBERS = 200


def json_items(source: Source, reading: Reading) -> Iterator[Item]:
    if reading.layout == "json-lines" or (reading.layout != "json-mapping" and _is_json_lines(source)):
        yield from _line_items(source, reading)
        return
    with source.text() as file:
        cursor = JsonCursor(file, str(source))
        while opening := cursor.peek():
            if opening == "[":
                yield from _list_items(cursor.items(), "", source, reading)
            elif opening == "{":
                yield from _object_items(cursor, source, reading)
            else:
                raise InputError(f"{source}: expected a list or an object, found {shown(cursor.value())}")


def _is_json_lines(source: Source) -> bool:
    lines = list(islice(filter(str.strip, source.head().split("\n", 100)), 10))
    if len(lines) < 2 or lines[0].strip() == "{":
        return False
    # Under such a name, a broken first line is only a bad record.
    for line in lines if source.suffix in (".jsonl", ".ndjson") else lines[:1]:
        try:
            return isinstance(decode_line(line), dict) and not lines[0].lstrip().startswith("[")
        except json.JSONDecodeError:
            continue
    return False


def _line_items(source: Source, reading: Reading) -> Iterator[Item]:
    key = source.stem if reading.is_file_per_image else None
    for number, line in source.lines():
        if not line.strip():
            continue
        try:
            value = decode_line(line)
        except json.JSONDecodeError as error:
            reading.reject(f"line {number}", f"not valid JSON at column {error.colno}: {error.msg}")
        else:
            if _is_mapping(value, reading):
                yield from _mapping_items(list(value.items()))
            else:
                yield Item(f"line {number}", value, "json-lines", key)


def _list_items(values: Iterable[Any], name: str, source: Source, reading: Reading) -> Iterator[Item]:
    key = source.stem if reading.is_file_per_image else None
    prefix, lists_images = f"{name} record".strip(), plain_name(name) == "images"
    split = None if reading.purpose == "predictions" else usual_split(name)
    group = name if name and plain_name(name) not in _RECORD_LISTS else None
    for number, value in enumerate(values, 1):
        if not (type(value) is dict and "image_id" in value) and _is_mapping(value, reading):
            yield from _mapping_items(list(value.items()), group)
        else:
            yield Item(f"{prefix} {number}", value, "json", key, lists_images, None, split, group)


def _is_mapping(value: Any, reading: Reading) -> bool:
    """Whether a record is `{id: caption}`."""
    if type(value) is not dict or not value or reading.columns.chosen:
        return False
    first = next(iter(value))
    if not (_LIKE_AN_ID.search(first) and all(map(_LIKE_AN_ID.search, value))):
        if len(value) > 1 or reading.is_file_per_image:
            return False
        if not (isinstance(value[first], list) or reading.references_of(ImageName(first))):
            return False
    columns = reading.columns.find(tuple(unwrap(value)[0]))
    return not (columns.used or tool_of(tuple(value), reading.layout))


def _object_items(cursor: JsonCursor, source: Source, reading: Reading) -> Iterator[Item]:
    """An object holds lists of records, or is one record, or maps images to their captions."""
    held: list[tuple[str, Any]] = []
    has_lists, is_mapping = False, reading.layout == "json-mapping"
    for name in cursor.members():
        if name == "imgToEval" and cursor.peek() == "{":  # coco-caption's results by image
            has_lists = True
            for key in cursor.members():
                yield from _mapping_items([(key, cursor.value())])
        elif name in _WRAPPERS and cursor.peek() == "{" and _may_be_wrapper(held, reading):
            has_lists = True
            yield from _object_items(cursor, source, reading)
        elif cursor.peek() == "[":
            values = cursor.items()
            first = list(islice(values, 1))
            if not is_mapping and _lists_records(name, first, reading):
                has_lists = True
                yield from _list_items(chain(first, values), name, source, reading)
                continue
            held.append((name, [*first, *values]))
        else:
            held.append((name, cursor.value()))
        is_mapping = is_mapping or len(held) > _MOST_RECORD_MEMBERS
        if is_mapping:
            yield from _mapping_items(held)
            held.clear()
    if has_lists:
        _read_metadata(dict(held), reading)
    else:
        yield from _held_items(held, source, reading)


def _held_items(held: list[tuple[str, Any]], source: Source, reading: Reading) -> Iterator[Item]:
    """One record, a mapping of images, or such a mapping for each system."""
    members = dict(held)
    if reading.purpose == "corpus" and len(members) > 1 and all(map(usual_split, members)):
        yield from _mapping_items(held)  # although "test" can name a column of captions
    elif reading.columns.find(header := reading.columns.with_paths(tuple(unwrap(members)[0]))).captions or (
        tool_of(header, None)
    ):
        yield Item("record 1", members, "json", source.stem)
    elif any(_maps_ids(value, reading) for _, value in held) and not any(
        _is_id(name, reading) for name in members
    ):
        for name, value in held:
            yield from _mapping_items(list(value.items()), name) if _maps_ids(value, reading) else ()
    else:
        yield from _mapping_items(held)


def _may_be_wrapper(before: list[tuple[str, Any]], reading: Reading) -> bool:
    """Whether a member holds the whole file's results, and not those of one image."""
    columns = reading.columns.find(tuple(dict(before)))
    is_record = columns.names_image or columns.bare_id or reading.columns.paths or reading.is_file_per_image
    return reading.purpose == "predictions" and not (is_record or reading.layout)


def _lists_records(name: str, first: list[Any], reading: Reading) -> bool:
    if plain_name(name) in _RECORD_LISTS:
        return True
    return any(
        plain_name(name) in _LIKELY_RECORD_LISTS
        or reading.columns.find(reading.columns.with_paths(tuple(value))).names_image
        or (reading.references_of(ImageName(str(value.get("id")))) and not _is_id(name, reading))
        for value in first
        if isinstance(value, dict)
    )


def _is_id(key: str, reading: Reading) -> bool:
    return key.isdecimal() or is_image_name(key) or bool(reading.references_of(ImageName(key)))


def _maps_ids(value: Any, reading: Reading) -> bool:
    return isinstance(value, dict) and any(_is_id(key, reading) for key in islice(value, 20))


def _mapping_items(members: list[tuple[str, Any]], group: str | None = None) -> Iterator[Item]:
    return (Item(f"key {shown(name)}", value, "json-mapping", name, group=group) for name, value in members)


def _read_metadata(members: dict[str, Any], reading: Reading) -> None:
    for name, value in members.items():
        if value and isinstance(value, list) and plain_name(name) not in _METADATA_LISTS:
            reading.warnings.append(
                f"{reading.source}: the list {shown(name)} names no images and was not read"
            )
    if not isinstance(options := members.get("opt"), dict):
        return
    reading.densecap_options = options
    if (size := options.get("image_size")) is not None:
        size = int(size) if isinstance(size, str) and size.isdecimal() and len(size) < 7 else size
        if not (isinstance(size, int | float) and 1 <= size < 1e6):
            raise InputError(f"{reading.source}: opt.image_size is {shown(size)}, not a number of pixels")
        if reading.densecap_image_size not in (None, int(size)):
            raise InputError(f"{reading.source}: opt.image_size differs from that of the files before it")
        reading.densecap_image_size = int(size)

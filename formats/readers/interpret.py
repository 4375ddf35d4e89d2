"""Turns a row or JSON value into an image's name and captions."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from capscope.base.errors import InputError
from capscope.base.limits import MAX_CAPTION_CHARACTERS, MAX_COORDINATE
from capscope.base.sources import is_image_name
from capscope.formats.naming.ids import ImageName
from capscope.formats.readers.captions import (
    MARKUP_SIGNS,
    Captions,
    clean_text,
    finite_number,
    inner_columns,
    no_caption,
    truth_text,
    unpacked,
)
from capscope.formats.readers.cells import STRUCTURE_STARTS
from capscope.formats.readers.columns import Columns, Standing
from capscope.formats.readers.layouts import BOX_FORMAT_OF_LAYOUT, recognise, unwrap
from capscope.formats.readers.metadata import metadata_of
from capscope.formats.readers.paths import dig
from capscope.formats.readers.reading import BadRecordError, ImageRecord, Item, Reading, Row, shown
from capscope.formats.readers.tools.registry import READERS, tool_of
from capscope.formats.splits import split_among, usual_split
from capscope.formats.text import plain_text

_COCO_KEYS = {"image_id", "id", "caption"}


def interpret(item: Item, reading: Reading) -> ImageRecord | None:
    """The item's record, or a BadRecordError. A bad caption is rejected alone, and its image stays."""
    if item.layout == "json" and reading.caption_column and (plain := _plain_annotation(item, reading)):
        return plain
    if not (row := located(item, reading)):
        return None
    _, record, columns, layout = row
    if reading.purpose == "objects" and columns.captions and record[columns.captions[0]] is None:
        return None  # nobody has labelled it
    given, holder, own = given_captions(row, reading), record, columns
    path = columns.captions[0] if columns.captions and isinstance(item.value, dict) else ""
    if type(given) is dict and given:
        holder, inner_layout = unwrap(given)
        own, layout = inner_columns(holder, reading, path), inner_layout or layout
        given, path = _texts_of(holder, own, reading), f"{path}.{own.captions[0]}"
    is_list = isinstance(given, list) or given == {}  # Lua writes an empty list as {}.
    is_corpus = reading.purpose == "corpus"
    name = ImageName() if is_corpus else image_name(record, columns, item, is_list, reading)
    layout = reading.layout or layout or recognise(record, columns.plain_names, given, item.layout)
    captions = Captions(reading, item.position, path)
    if is_list:
        captions.add_list(given, holder, own)
    else:
        captions.add(given, holder, own)
    if reading.caption_column is None and captions.found:
        _note_columns(columns, item, is_list, reading)
    split = record.get(columns.roles.get("split", ""))
    if split is None and reading.purpose != "predictions":
        split = split_among(record, columns.extras)
    if split is None and is_corpus and item.layout == "json-mapping":
        split = usual_split(item.key)
    return ImageRecord(
        name,
        captions.found,
        layout,
        captions.box_format or BOX_FORMAT_OF_LAYOUT.get(layout),
        _size(record, columns),
        split if isinstance(split, str) and split.strip() else None,
        is_list and bool(given),
        not reading.layout and layout.startswith("json") and "img_name" in record and "captions" in record,
        metadata_of(record, columns.extras) if columns.extras and not is_corpus else None,
        own_references(record[columns.roles["references"]], reading) if "references" in columns.roles else (),
        item.group,
    )


def located(item: Item, reading: Reading) -> Row | None:
    """None for an item that does not count."""
    record, layout = unwrap(_as_record(item, reading))
    roles, header = item.roles or {}, tuple(record)
    is_record = isinstance(item.value, dict)
    if is_record and reading.purpose == "predictions" and not reading.first_keys.keys() >= record.keys():
        _refuse_late_column(item, header, reading)
    if reading.columns.paths:
        record = record | {
            path: dig(record, path) for path in reading.columns.with_paths(header)[len(header) :]
        }
    if not layout and (layout := tool_of(header, reading.layout) or reading.tool):
        record = dict(record)
        if (own := READERS[layout].roles(record, reading)) is None:
            return None
        roles = own | roles
    choice = reading.choice if is_record else None
    if "caption" in roles:  # the user's choice goes before a tool's, also in a row that lacks it
        choice = reading.columns.chosen.get("caption") if choice or reading.purpose == "predictions" else None
    if choice:
        roles = roles | {"caption": choice}
        record = record if choice in record or "." not in choice else record | {choice: dig(record, choice)}
    return Row(item, record, reading.columns.find(tuple(record), tuple(roles.items())), layout)


def given_captions(row: Row, reading: Reading) -> Any:
    """A text, a list or a record."""
    item, record, columns, _ = row
    if not columns.captions and not item.may_lack_captions:
        if reading.choice:
            raise BadRecordError(f"the caption, {reading.choice!r}, is missing")
        raise no_caption(record, reading)
    if len(columns.captions) != 1:
        return _texts_of(record, columns, reading)
    given = record[columns.captions[0]]
    if given is None and reading.purpose == "predictions" and not columns.is_export:
        raise BadRecordError(f"the caption, {columns.captions[0]!r}, is missing")
    chosen = reading.columns.chosen.get("caption")
    if chosen and columns.candidates and reading.purpose == "predictions" and type(given) is str:
        raise BadRecordError(f"no column is named {chosen!r} among {shown(list(record))}")
    if type(given) is str and not (reading.separators or given.startswith(STRUCTURE_STARTS)):
        return given
    if item.layout == "text" or (reading.is_raw and item.layout not in ("table", "workbook", "tokens")):
        return given
    # A row with a single rank has one caption, even if that looks like a list of them.
    if "rank" in columns.roles and type(given) is str and type(record[columns.roles["rank"]]) is not list:
        is_whole = columns.is_export or ("{" not in given and not reading.separators)
        return given if is_whole else unpacked(given, reading)
    return unpacked(given, reading)


def _texts_of(record: Mapping[str, Any], columns: Columns, reading: Reading) -> Any:
    if len(columns.captions) == 1:
        return unpacked(record[columns.captions[0]], reading)
    return [record[name] for name in columns.captions if record[name] not in ("", None)]


def own_references(value: Any, reading: Reading) -> tuple[str, ...]:
    """The texts of a cell of references, however they are wrapped."""
    found = unpacked(value, reading, "references")
    texts: list[str] = []
    for one in found if isinstance(found, list) else [found]:
        if isinstance(one, dict):
            names = reading.columns.find(tuple(one)).captions or one
            texts += (text for name in names for text in own_references(one[name], reading))
        elif isinstance(one, str) and one.strip():
            texts.append(truth_text(clean_text(one), reading))
    return tuple(texts)


def _refuse_late_column(item: Item, header: tuple[str, ...], reading: Reading) -> None:
    """The first rows may all lack the model's text, and then a reference may have been taken for it."""
    if not reading.caption_column or reading.is_file_per_image or "caption" in reading.columns.chosen:
        return
    candidates = reading.columns.find((*reading.first_keys, *header)).candidates
    bar = min(candidates.get(reading.caption_column, Standing.LIKELY).value, Standing.LIKELY.value)
    late = [name for name in header if name in candidates and name not in reading.first_keys]
    if late := [name for name in late if candidates[name].value <= bar]:
        advice = reading.advice("caption", [late[0], reading.caption_column])
        raise InputError(
            f"{reading.source}: the first rows have {reading.caption_column!r}, but {item.position} has "
            f"{late[0]!r}; for the model's text, {advice}"
        )


def _note_columns(columns: Columns, item: Item, is_list: bool, reading: Reading) -> None:
    is_mapping = item.layout == "json-mapping"
    reading.id_column = (
        _id_column(columns, item, is_list)
        or ("(the keys)" if is_mapping else columns.roles.get("file_name"))
        or "(the files' names)"
    )
    bare = "(the values)" if is_mapping else "(the files' text)"
    reading.caption_column = ", ".join(columns.captions) if isinstance(item.value, dict) else bare


def _plain_annotation(item: Item, reading: Reading) -> ImageRecord | None:
    """A short cut for COCO's hundreds of thousands of records, where one needs no cleaning."""
    if type(value := item.value) is not dict or not value.keys() <= _COCO_KEYS or reading.separators:
        return None
    if reading.columns.chosen or reading.layout or reading.choice not in (None, "caption"):
        return None
    image_id, text = value.get("image_id"), value.get("caption")
    if type(image_id) is not int or type(text) is not str or len(text) > MAX_CAPTION_CHARACTERS:
        return None
    if (
        not text.isascii()
        or plain_text(text) != text
        or not text.strip()
        or text.startswith(STRUCTURE_STARTS)
        or MARKUP_SIGNS.search(text)
    ):
        return None
    name = ImageName(None if reading.purpose == "corpus" else str(image_id))
    return ImageRecord(
        name, [(text, None, None, None)], "coco", "xywh", None, None, False, False, None, (), item.group
    )


def _as_record(item: Item, reading: Reading) -> dict[str, Any]:
    if isinstance(item.value, dict):
        return item.value
    if item.key is not None or reading.purpose == "corpus":
        return {"objects" if reading.purpose == "objects" else "caption": item.value}
    raise BadRecordError(f"expected an image's id and its captions, found {shown(item.value)}")


def _id_column(columns: Columns, item: Item, is_list: bool, has_file: bool | None = None) -> str | None:
    if "image_id" in columns.roles or item.layout == "json-mapping":
        return columns.roles.get("image_id")
    has_file = "file_name" in columns.roles if has_file is None else has_file
    return columns.bare_id if is_list or item.may_lack_captions or not (has_file or item.key) else None


def image_name(
    record: Mapping[str, Any], columns: Columns, item: Item, is_list: bool, reading: Reading
) -> ImageName:
    roles, image_id = columns.roles, None
    file_name = _identifier(record[roles["file_name"]]) if "file_name" in roles else None
    if column := _id_column(columns, item, is_list, bool(file_name)):
        is_captions_own = (
            reading.numbers_captions and column == columns.bare_id and not item.may_lack_captions
        )
        image_id = None if is_captions_own else _identifier(record[column])
    elif item.layout == "json-mapping" or "file_name" not in roles:
        image_id = _identifier(item.key)
    if not image_id and file_name and not is_image_name(file_name):
        return ImageName(file_name)
    if image_id and is_image_name(image_id):
        return ImageName(None, file_name or image_id)
    if not image_id and not file_name:
        raise BadRecordError(
            f"no image id or file name among {shown(list(record))}; {id_advice(columns, reading)}"
        )
    return ImageName(image_id, file_name)


def id_advice(columns: Columns, reading: Reading) -> str:
    """Names no column where none could be the id."""
    if reading.purpose == "predictions" and not (
        columns.may_name_image or columns.bare_id or reading.questions
    ):
        return "name a file that lists the images in the same order with --questions FILE"
    return reading.advice("image_id", columns.may_name_image)


def _identifier(value: Any) -> str | None:
    if type(value) is int:
        return str(value)
    if type(value) is list and len(value) == 1:
        return _identifier(value[0])
    if isinstance(value, dict) and "path" in value:  # the image column of a Hugging Face data set
        value = value["path"]
    if value is None or isinstance(value, bytes):
        return None
    if isinstance(value, str):
        return clean_text(value).strip() or None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    raise BadRecordError(f"{shown(value)} is not an image id")


def _size(record: Mapping[str, Any], columns: Columns) -> tuple[int, int] | None:
    if "image_width" not in columns.roles or "image_height" not in columns.roles:
        return None
    with suppress(BadRecordError):  # Converters write null or -1 for a size that they do not know.
        width, height = (finite_number(record[columns.roles[r]], r) for r in ("image_width", "image_height"))
        if 1 <= width < MAX_COORDINATE and 1 <= height < MAX_COORDINATE:
            return round(width), round(height)
    return None

"""Turns a row or JSON value into an image's name and captions, checking every field."""

import math
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from capscope.formats.limits import MAX_CAPTION_CHARACTERS, MAX_COORDINATE
from capscope.formats.naming.ids import ImageName, is_image_name
from capscope.formats.readers.cells import listed_texts
from capscope.formats.readers.columns import PROMPT_NAMES, Columns, plain_name
from capscope.formats.readers.layouts import BOX_FORMAT_OF_LAYOUT, recognise, unwrap
from capscope.formats.readers.metadata import metadata_of
from capscope.formats.readers.paths import dig, leaves
from capscope.formats.readers.reading import (
    BadRecordError,
    Coordinates,
    ImageRecord,
    Item,
    RawCaption,
    Reading,
    shown,
)
from capscope.formats.readers.tools.registry import READERS, tool_of
from capscope.formats.splits import split_among, usual_split
from capscope.formats.text import plain_text

_COCO_KEYS = {"image_id", "id", "caption"}


def interpret(item: Item, reading: Reading) -> ImageRecord | None:
    """The item's record, or a BadRecordError. A bad caption is rejected alone, and its image stays."""
    if item.layout == "json" and reading.caption_column and (plain := _plain_annotation(item.value, reading)):
        return plain
    if not (found := located(item, reading)):
        return None
    record, columns, layout = found
    given = _given_captions(record, columns, item, reading)
    is_list = isinstance(given, list) or given == {}  # Lua writes an empty list as {}.
    is_corpus = reading.purpose == "corpus"
    name = ImageName() if is_corpus else image_name(record, columns, item, is_list, reading)
    layout = reading.layout or layout or recognise(record, columns.plain_names, given, item.layout)
    captions = _Captions(reading, item.position)
    if is_list:
        captions.add_list(given, record, columns)
    else:
        captions.add(given, record, columns)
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
        _own_references(record[columns.roles["references"]]) if "references" in columns.roles else (),
    )


def located(item: Item, reading: Reading) -> tuple[dict[str, Any], Columns, str | None] | None:
    """The item as a flat record, with its columns' roles and its tool. None if it does not count."""
    record, layout = unwrap(_as_record(item, reading))
    roles, header = item.roles, tuple(record)
    if reading.columns.paths:
        record = record | {
            path: dig(record, path) for path in reading.columns.with_paths(header)[len(header) :]
        }
    if not layout and (layout := tool_of(header, reading.layout)):
        record = dict(record)
        if (own := READERS[layout].roles(record, reading)) is None:
            return None
        roles = own | (roles or {})
    if (choice := reading.choice) and isinstance(item.value, dict) and "caption" not in (roles or ()):
        roles = (roles or {}) | {"caption": choice}
        record = record if choice in record or "." not in choice else record | {choice: dig(record, choice)}
    if roles:
        return record, reading.columns.find(tuple(record), tuple(roles.items())), layout
    return record, reading.columns.find(tuple(record)), layout


def _given_captions(record: dict[str, Any], columns: Columns, item: Item, reading: Reading) -> Any:
    if len(columns.captions) != 1:
        if not columns.captions and not item.may_lack_captions:
            raise _no_caption(record, reading)
        return [record[name] for name in columns.captions if record[name] not in ("", None)]
    given = record[columns.captions[0]]
    if columns.candidates and reading.purpose == "predictions" and type(given) is str:
        if chosen := reading.columns.chosen.get("caption"):  # another column must not stand in for it
            raise BadRecordError(f"no column is named {chosen!r} among {shown(list(record))}")
        if len(columns.candidates) > 1:
            reading.doubt_column(*list(columns.candidates)[:2])
    if type(given) is str and given.startswith("[") and item.layout != "text":
        # A row with a single rank has one caption, whatever that looks like.
        has_one_rank = "rank" in columns.roles and not isinstance(record[columns.roles["rank"]], list)
        if not has_one_rank and (item.layout in ("table", "workbook") or reading.purpose != "predictions"):
            return listed_texts(given)
    return given


def _own_references(value: Any) -> tuple[str, ...]:
    members = listed if isinstance(listed := listed_texts(value), list) else [listed]
    return tuple(_clean_text(one) for one in members if isinstance(one, str) and one.strip())


def _note_columns(columns: Columns, item: Item, is_list: bool, reading: Reading) -> None:
    is_mapping = item.layout == "json-mapping"
    reading.id_column = (
        _id_column(columns, item, is_list)
        or ("(the keys)" if is_mapping else columns.roles.get("file_name"))
        or "(the files' names)"
    )
    bare = "(the values)" if is_mapping else "(the files' text)"
    reading.caption_column = ", ".join(columns.captions) if isinstance(item.value, dict) else bare


def _plain_annotation(value: Any, reading: Reading) -> ImageRecord | None:
    """A short cut for COCO's hundreds of thousands of records, where one needs no cleaning."""
    if type(value) is not dict or not value.keys() <= _COCO_KEYS:
        return None
    if reading.columns.chosen or reading.layout or reading.choice not in (None, "caption"):
        return None
    image_id, text = value.get("image_id"), value.get("caption")
    if type(image_id) is not int or type(text) is not str or len(text) > MAX_CAPTION_CHARACTERS:
        return None
    if not text.isascii() or plain_text(text) != text or not text.strip() or text[0] == "[":
        return None
    name = ImageName(None if reading.purpose == "corpus" else str(image_id))
    return ImageRecord(name, [(text, None, None, None)], "coco", "xywh", None, None, False, False)


def _no_caption(record: Mapping[str, Any], reading: Reading) -> BadRecordError:
    if reading.choice:
        return BadRecordError(f"the caption, {reading.choice!r}, is missing")
    texts = [(len(text.split()), path) for path, text in leaves(record) if isinstance(text, str)]
    words, path = max((one for one in texts if plain_name(one[1]) not in PROMPT_NAMES), default=(0, ""))
    advice = f"{reading.flag('column')} caption=NAME{f', such as caption={path!r}' * (words > 1)}"
    return BadRecordError(f"no caption among {shown(list(record))}; name it with {advice}")


def _clean_text(value: Any, longest: int = MAX_CAPTION_CHARACTERS) -> str:
    if not isinstance(value, str):
        raise BadRecordError("the caption is missing" if value is None else f"{shown(value)} is not text")
    if len(value) > longest:
        raise BadRecordError(f"{len(value):,} characters, past the limit of {longest:,}")
    if value.isascii():
        return plain_text(value)
    try:
        value.encode()
    except UnicodeEncodeError:
        raise BadRecordError(f"{shown(value)} has half of a Unicode character") from None
    return plain_text(value)


def _as_record(item: Item, reading: Reading) -> dict[str, Any]:
    if isinstance(item.value, dict):
        return item.value
    if item.key is not None or reading.purpose == "corpus":
        return {"caption": item.value}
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
        image_id = _identifier(record[column])
    elif item.layout == "json-mapping" or "file_name" not in roles:
        image_id = _identifier(item.key)
    if not image_id and file_name and not is_image_name(file_name):
        return ImageName(file_name)
    if image_id and is_image_name(image_id):
        return ImageName(None, file_name or image_id)
    if not image_id and not file_name:
        advice = f"name its column with {reading.flag('column')} image_id=NAME"
        raise BadRecordError(f"no image id or file name among {shown(list(record))}; {advice}")
    return ImageName(image_id, file_name)


def _identifier(value: Any) -> str | None:
    if type(value) is int:
        return str(value)
    if isinstance(value, dict) and "path" in value:  # the image column of a Hugging Face data set
        value = value["path"]
    if value is None or isinstance(value, bytes):
        return None
    if isinstance(value, str):
        return _clean_text(value).strip() or None
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    raise BadRecordError(f"{shown(value)} is not an image id")


def _size(record: Mapping[str, Any], columns: Columns) -> tuple[int, int] | None:
    if "image_width" not in columns.roles or "image_height" not in columns.roles:
        return None
    with suppress(BadRecordError):  # Converters write null or -1 for a size that they do not know.
        width, height = (_number(record[columns.roles[r]], r) for r in ("image_width", "image_height"))
        if 1 <= width < MAX_COORDINATE and 1 <= height < MAX_COORDINATE:
            return round(width), round(height)
    return None


def _number(value: Any, role: str) -> float:
    if type(value) in (float, int, str, Decimal):
        try:
            if math.isfinite(number := float(value)):
                return number
        except (ValueError, OverflowError):
            pass
    raise BadRecordError(f"the {role} {shown(value)} is not a finite number")


class _Captions:
    """Collects the captions of one record."""

    def __init__(self, reading: Reading, position: str) -> None:
        self.found: list[RawCaption] = []
        self.box_format: str | None = None
        self._reading, self._position = reading, position
        self._wants_text_only = reading.purpose == "corpus"

    def add(self, text: Any, record: Mapping[str, Any], columns: Columns) -> None:
        try:
            self.found.append(self._from_record(text, record, columns))
        except BadRecordError as error:
            self._reading.reject(self._position, error)

    def add_list(self, captions: list[Any], record: Mapping[str, Any], columns: Columns) -> None:
        """Captions are texts, with boxes, scores and ranks in lists beside them, or records of their own."""
        count = len(captions)
        self.box_format = columns.box_format
        if columns.coordinates:
            boxes = zip(*(_beside(record, name, count) for name in columns.coordinates), strict=True)
        else:
            boxes = _beside(record, columns.roles.get("box"), count)
        scores = _beside(record, columns.roles.get("score"), count)
        ranks = _beside(record, columns.roles.get("rank"), count)
        for number, (caption, *details) in enumerate(zip(captions, boxes, scores, ranks, strict=True), 1):
            try:
                if type(caption) is dict:
                    self.found.append(self._from_own_record(caption))
                else:
                    self.found.append(self._caption(caption, *details))
            except BadRecordError as error:
                self._reading.reject(f"{self._position}, caption {number}", error)

    def _from_own_record(self, record: dict[str, Any]) -> RawCaption:
        columns = self._reading.columns.find(tuple(record))
        if not columns.captions:
            raise _no_caption(record, self._reading)
        return self._from_record(record[columns.captions[0]], record, columns)

    def _from_record(self, text: Any, record: Mapping[str, Any], columns: Columns) -> RawCaption:
        if self._wants_text_only:
            return self._caption(text, None, None, None)
        roles = columns.roles
        score = record[roles["score"]] if "score" in roles else None
        rank = record[roles["rank"]] if "rank" in roles else None
        self.box_format = columns.box_format or self.box_format
        if columns.coordinates:
            return self._caption(text, [record[name] for name in columns.coordinates], score, rank)
        return self._caption(text, record[roles["box"]] if "box" in roles else None, score, rank)

    def _caption(self, text: Any, box: Any, score: Any, rank: Any) -> RawCaption:
        text = _clean_text(text, self._reading.longest_text)
        # An empty prediction is a model's answer and must be scored. An empty reference says nothing.
        if self._reading.purpose != "predictions" and not text.strip():
            raise BadRecordError("the caption is empty")
        return (
            text,
            None if box is None else self._box(box),
            None if score is None else _number(score, "score"),
            None if rank is None else _number(rank, "rank"),
        )

    def _box(self, box: Any) -> Coordinates | None:
        if type(box) is dict and (columns := self._reading.columns.find(tuple(box))).coordinates:
            self.box_format = columns.box_format
            box = [box[name] for name in columns.coordinates]
        if type(box) in (list, tuple):
            try:
                a, b, c, d = map(float, box)
                if abs(a) + abs(b) + abs(c) + abs(d) < MAX_COORDINATE:
                    return a, b, c, d
            except (TypeError, ValueError, OverflowError):
                if all(value is None for value in box):
                    return None
        raise BadRecordError(f"the box {shown(box)} is not four finite numbers")


def _beside(record: Mapping[str, Any], name: str | None, count: int) -> Any:
    """The list that runs parallel to the captions, or Nones. A lone value speaks of the whole image."""
    values = None if name is None else record[name]
    if not isinstance(values, list) or not values:
        return [None] * count
    if len(values) != count:
        raise BadRecordError(f"{count} captions but {len(values)} values in {name!r}")
    return values

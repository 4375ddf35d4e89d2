"""Takes the captions out of a record, with their boxes, scores and ranks, checking every field."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from capscope.base.limits import MAX_CAPTION_CHARACTERS, MAX_COORDINATE
from capscope.formats.answers.parsing import words_of
from capscope.formats.answers.suspicions import holds_markup
from capscope.formats.readers import cells
from capscope.formats.readers.columns import PROMPT_NAMES, Columns, is_about_references, plain_name
from capscope.formats.readers.paths import leaves
from capscope.formats.readers.reading import BadRecordError, Coordinates, RawCaption, Reading, shown
from capscope.formats.text import plain_text

_COLUMNS_ADVISED = 8
MARKUP_SIGNS = re.compile(r"[<\[|]")
_CONTROL_CODE = re.compile(r"[\x01-\x08]")
_JOINED = re.compile(r"(?:[^|\n]{10,}?\|){2}")


def unpacked(value: Any, reading: Reading, role: str = "caption") -> Any:
    """The list or object that a cell spells or joins. A list of one such cell stands for it."""
    cell = cells.sole(value)
    if type(cell) is not str:
        return cell if type(cell) is list and not _is_scored(cell) else value
    # Boxes in a model's answer are read when it is cleaned.
    if cell.startswith(cells.STRUCTURE_STARTS) and not (
        reading.purpose == "predictions" and "box_2d" in cell
    ):
        if (found := cells.decoded(cell)) is not cell:
            return unpacked(found, reading, role)
        if cells.is_broken_structure(cell):
            raise BadRecordError(f"{shown(cell)} opens as a list or an object, and is broken or cut off")
    if reading.separators and (separator := reading.separators.get(role)):
        cell = cell[1:-1] if cell[:1] + cell[-1:] == "[]" else cell
        return [piece for piece in map(str.strip, separator.split(cell)) if piece] or [""]
    return value


def _is_scored(pair: list[Any]) -> bool:
    return len(pair) == 2 and type(pair[0]) is str and type(pair[1]) is float


def inner_columns(record: Mapping[str, Any], reading: Reading, outer: str) -> Columns:
    """Those of a record that stands where a caption would, under the path `outer`."""
    columns = reading.columns.find(tuple(record))
    if (choice := reading.inner_choice) and columns.captions != (choice,):
        if choice in record:
            return reading.columns.find(tuple(record), (("caption", choice),))
        if "." not in outer:  # deeper records have keys of their own
            raise BadRecordError(f"the caption, {choice!r}, is missing")
    if not columns.captions:
        raise no_caption(record, reading, outer)
    return columns


def no_caption(record: Mapping[str, Any], reading: Reading, outer: str = "") -> BadRecordError:
    """Advises each path that leads to several words."""
    texts = [path for path, text in leaves(record) if " " in (_first_text(text) or "").strip()]
    names = {path: plain_name(path.rpartition(".")[2]) for path in texts}
    paths = [
        f"{outer}.{path}" if outer else path
        for path, name in names.items()
        if name not in PROMPT_NAMES and not (reading.purpose == "predictions" and is_about_references(name))
    ]
    wanted = "objects" if reading.purpose == "objects" else "caption"
    advice = reading.advice("caption", paths[:_COLUMNS_ADVISED])
    return BadRecordError(f"no {wanted} among {shown(list(record))}; {advice}")


def _first_text(value: Any) -> str | None:
    first = value[0] if isinstance(value, list) and value else value
    return first if isinstance(first, str) else None


def clean_text(value: Any, longest: int = MAX_CAPTION_CHARACTERS) -> str:
    if not isinstance(value, str):
        raise BadRecordError("the caption is missing" if value is None else f"{shown(value)} is not text")
    if len(value) > longest:
        raise BadRecordError(f"{len(value):,} characters, past the limit of {longest:,}")
    if not value.isprintable() and len(_CONTROL_CODE.findall(value)) > value.count(" ") + 1:
        raise BadRecordError(f"{shown(value)} is made of control codes; save the file as UTF-8 text")
    if value.isascii():
        return plain_text(value)
    try:
        value.encode()
    except UnicodeEncodeError:
        raise BadRecordError(f"{shown(value)} has half of a Unicode character") from None
    return plain_text(value)


def truth_text(text: str, reading: Reading) -> str:
    """A reference or training caption. Its markup goes, as a model's does, and what stays is counted."""
    if reading.is_raw or not MARKUP_SIGNS.search(text):
        return text
    what = "training captions" if reading.purpose == "corpus" else "references"
    if (plain := words_of(text)) != text:
        reading.counted[f"{what} had tags, tokens or boxes, which were taken out"] += 1
    if holds_markup(plain):
        reading.counted[f"{what} hold markup that capscope does not know, and it counts as words"] += 1
    elif _JOINED.match(plain) and reading.columns.separator is None:
        cure = f"; to split them, {reading.advice('separator', ['|'])}" if reading.has_flags else ""
        reading.counted[f"{what} were each read as one, though bars may join several{cure}"] += 1
    return plain


def finite_number(value: Any, role: str) -> float:
    if type(value) in (float, int, str, Decimal):
        try:
            if math.isfinite(number := float(value)):
                return number
        except (ValueError, OverflowError):
            pass
    raise BadRecordError(f"the {role} {shown(value)} is not a finite number")


class Captions:
    """Collects the captions of one record."""

    def __init__(self, reading: Reading, position: str, outer: str) -> None:
        self.found: list[RawCaption] = []
        self.box_format: str | None = None
        self._reading, self._position, self._outer = reading, position, outer
        self._wants_text_only = reading.purpose in ("corpus", "objects")

    def add(self, text: Any, record: Mapping[str, Any], columns: Columns) -> None:
        try:
            self.found.append(self._from_record(text, record, columns))
        except BadRecordError as error:
            self._reading.reject(self._position, error)

    def add_list(self, captions: list[Any], record: Mapping[str, Any], columns: Columns) -> None:
        """Captions are texts, with boxes, scores and ranks in lists beside them, or records of their own."""
        count = len(captions)
        self.box_format = columns.box_format
        if self._wants_text_only:
            columns = self._reading.columns.find(())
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
                elif type(caption) is list and _is_scored(caption):
                    self.found.append(self._caption(caption[0], details[0], caption[1], details[2]))
                else:
                    self.found.append(self._caption(caption, *details))
            except BadRecordError as error:
                self._reading.reject(f"{self._position}, caption {number}", error)

    def _from_own_record(self, record: dict[str, Any]) -> RawCaption:
        columns = inner_columns(record, self._reading, self._outer)
        text = record[columns.captions[0]]
        is_listed = type(text) is list and (len(text) == 1 or self._reading.purpose == "objects")
        return self._from_record(_first_text(text) if is_listed else text, record, columns)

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
        text = clean_text(text, self._reading.longest_text)
        # An empty prediction is a model's answer and must be scored. An empty reference says nothing.
        if self._reading.purpose in ("references", "corpus"):
            text = truth_text(text, self._reading)
            if not text.strip():
                raise BadRecordError("the caption is empty")
        return (
            text,
            None if box is None else self._box(box),
            None if score is None else finite_number(score, "score"),
            None if rank is None else finite_number(rank, "rank"),
        )

    def _box(self, box: Any) -> Coordinates | None:
        if type(box) is str and (box := cells.box(box)) is None:
            return None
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
    values = cells.literal(values) if type(values) is str else values
    if not isinstance(values, list) or not values:
        return [None] * count
    if len(values) != count:
        raise BadRecordError(f"{count} captions but {len(values)} values in {name!r}")
    return values

"""Reads texts that are labelled true or false of their photos."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple

from capscope.base.errors import InputError
from capscope.base.sources import Source, is_image_name, open_sources
from capscope.base.wording import has_word, listed
from capscope.formats.naming.folders import index_files, list_images
from capscope.formats.naming.ids import ImageName
from capscope.formats.readers import cells
from capscope.formats.readers.columns import plain_name
from capscope.formats.readers.json_items import json_items
from capscope.formats.readers.reading import Reading, shown
from capscope.formats.readers.tables import TABLE_SUFFIXES, named_rows
from capscope.formats.records import Box
from capscope.formats.spreadsheet import unprotect

_NAMES = {
    "image": ("image", "file_name", "image_id", "photo", "file", "path", "image_path"),
    "text": ("text", "sentence", "caption", "claim", "item"),
    "label": ("label", "is_true"),
    "false_spans": ("false_spans",),
    "box": ("box", "bbox"),
    "true": ("true",),
    "false": ("false",),
}
_ROLES = {plain_name(name): role for role, names in _NAMES.items() for name in names}
_SHAPES = ({"image", "text", "false_spans"}, {"image", "text", "label"}, {"image", "true", "false"})
_EXPECTED = "an image with a text and its label or false_spans, or with a true and a false text"
_LABELS: dict[object, bool] = {1: True, "true": True, "yes": True, 0: False, "false": False, "no": False}


class Labelled(NamedTuple):
    """With `false_spans`, each sentence is true unless it overlaps one, and `is_true` is None."""

    photo: Path
    text: str
    is_true: bool | None
    false_spans: Sequence[tuple[int, int]] = ()
    box: Box | None = None


def read_labels(path: Path, folders: Sequence[Path]) -> list[Labelled]:
    """A row that cannot be used is refused, since leaving it out would bend the measure."""
    indexes, found = [index_files(list_images(folder)) for folder in folders], list[Labelled]()
    with open_sources(path) as sources:
        for place, row in (pair for source in sources for pair in _rows(source)):
            try:
                values = _by_role(row)
                name = cells.plain_id(str(values["image"]).strip())
                wanted = ImageName(None, name) if is_image_name(name) else ImageName(name)
                if not (entry := next(filter(None, (index.find(wanted) for index in indexes)), None)):
                    raise InputError(
                        f"{listed(map(str, folders), 'or')} has no photo {name!r}: see to --images"
                    )
                assert entry.path is not None
                box = _box(values.get("box"))
                found += [one._replace(box=box) for one in _labelled(entry.path, values)]
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
    if not found:
        raise InputError(f"{path} holds no labelled texts (expected {_EXPECTED})")
    return found


def _rows(source: Source) -> Iterator[tuple[str, Any]]:
    if source.head().lstrip()[:1] in ("[", "{") and source.suffix not in TABLE_SUFFIXES:
        reading = Reading("references", None)
        yield from ((f"{source}, {item.position}", item.value) for item in json_items(source, reading))
        for _, position, reason in reading.rejected[:1]:
            raise InputError(f"{source}, {position}: {reason}")
        return
    for number, row in named_rows(source, _is_header, f"a header that names {_EXPECTED}"):
        yield f"{source}, line {number}", {name: unprotect(cell) for name, cell in row.items()}


def _is_header(names: Sequence[str]) -> bool:
    return any(shape <= {_ROLES.get(plain_name(name)) for name in names} for shape in _SHAPES)


def _by_role(row: Any) -> dict[str, Any]:
    if not (isinstance(row, dict) and _is_header(list(row))):
        raise InputError(f"expected {_EXPECTED}, and found {shown(row)}")
    plain = {plain_name(name): name for name in row}
    named = {
        role: [plain[one] for one in map(plain_name, names) if one in plain] for role, names in _NAMES.items()
    }
    for role in ("text", "label"):
        if named[role][1:]:
            raise InputError(f"{listed(named[role])} could each be the {role}: keep one")
    return {role: row[names[0]] for role, names in named.items() if names}


def _labelled(photo: Path, values: dict[str, Any]) -> list[Labelled]:
    if not _SHAPES[0] <= values.keys() and not _SHAPES[1] <= values.keys():
        return [Labelled(photo, _text(values[role]), role == "true") for role in ("true", "false")]
    text, label = _text(values["text"]), _LABELS.get(_number_or_word(values.get("label")))
    spans = values.get("false_spans")
    if isinstance(spans, str):  # a table's cell
        spans = [] if spans.strip() in ("", "[]") else cells.literal(spans) or spans
    if spans:
        return [Labelled(photo, text, None, _spans(spans, len(text)))]
    if "false_spans" in values and (label or "label" not in values):
        return [Labelled(photo, text, None)]
    if label is None:
        raise InputError(f"the label is {shown(values.get('label'))}: write 1 for true, or 0 for false")
    return [Labelled(photo, text, label)]


def _text(value: Any) -> str:
    if not (isinstance(value, str) and has_word(value)):
        raise InputError(f"the text is {shown(value)}, which has no word")
    return value


def _box(value: Any) -> Box | None:
    if (value := cells.box(value) if isinstance(value, str) and value.strip() else value) in (None, ""):
        return None
    with suppress(TypeError, ValueError):
        if all(map(isfinite, box := Box(*map(float, value)))) and min(box.w, box.h) > 0:
            return box
    raise InputError(f"the box is {shown(value)}: write its x, y, width and height, in pixels")


def _spans(value: Any, length: int) -> list[tuple[int, int]]:
    with suppress(TypeError, ValueError):
        spans = [(float(start), float(end)) for start, end in value]
        if all(0 <= start < end <= length and start % 1 == end % 1 == 0 for start, end in spans):
            return [(int(start), int(end)) for start, end in spans]
    raise InputError(
        f"false_spans is {shown(value)}: list each start and end, within the text's {length:,} characters"
    )


def _number_or_word(value: Any) -> float | str:
    with suppress(ValueError):
        return float(str(value).replace(",", "."))
    return str(value).strip().lower()

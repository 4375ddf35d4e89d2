"""Keeps the rows that `--where COLUMN=VALUE` asks for."""

from collections.abc import Iterable, Iterator
from typing import Any

from capscope.base.errors import InputError
from capscope.formats.readers.metadata import as_text
from capscope.formats.readers.paths import dig
from capscope.formats.readers.reading import GROUP, Item, Reading, shown

_VALUES_SHOWN = 6


def filtered(items: Iterable[Item], reading: Reading, path: object) -> Iterator[Item]:
    """In COCO's layout a condition may be on the images, and then holds for their annotations too."""
    seen: dict[str, dict[str, None]] = {column: {} for column in reading.where}
    barred: set[str] = set()
    passed: set[str] = set()
    has_match = False
    for item in items:
        row = item.value if isinstance(item.value, dict) else {}
        row = {GROUP: item.group} | row if item.group else row
        values = {column: value for column in seen if (value := dig(row, column)) is not None}
        for column, value in values.items():
            if len(seen[column]) < _VALUES_SHOWN:
                seen[column][as_text(value)] = None
        is_annotation = item.position.startswith("annotations ")
        fits = all(_holds(value, reading.where[column]) for column, value in values.items())
        fits &= len(values) == len(seen) or is_annotation or item.may_lack_captions
        if item.may_lack_captions and not fits:
            barred.add(image := as_text(row.get("id")))
            if image in passed:
                raise InputError(f"{path}: to filter by a column of `images`, put them before `annotations`")
        if fits and not (is_annotation and as_text(row.get("image_id")) in barred):
            passed.update([as_text(row.get("image_id"))] if is_annotation else [])
            has_match = has_match or bool(values)
            yield item
        else:
            reading.filtered_out += 1
    if not (has_match and all(seen.values())):
        raise InputError(f"{path}: {_why_none(seen, reading)}")


def _holds(value: Any, wanted: str) -> bool:
    members = value if isinstance(value, list) else [value]
    return as_text(wanted).strip().casefold() in {as_text(one).strip().casefold() for one in members}


def _why_none(seen: dict[str, dict[str, None]], reading: Reading) -> str:
    for column in (column for column, values in seen.items() if not values):
        other = "; --reference-where filters the references" if reading.purpose == "predictions" else ""
        return f"no row has a column {column!r} ({reading.flag('where')}){other}"
    asked = " and ".join(f"{column}={value}" for column, value in reading.where.items())
    found = "; ".join(f"{name} has values such as {', '.join(map(shown, of))}" for name, of in seen.items())
    return f"no row has {asked}: {found}"

"""The columns that have no role, kept as text with their image."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from capscope.base.limits import MAX_METADATA_CHARACTERS

# None marks a column whose value differs between an image's rows, and so is not the image's.
Gathered = dict[str, str | None]
_LONGEST_LIST = 20


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).removesuffix(".0")


def metadata_of(record: Mapping[str, Any], names: Iterable[str]) -> dict[str, str]:
    """The members of an object get dotted names, and a short list of plain values becomes JSON."""
    found = {}
    for name in names:
        value = record[name]
        members = ((f"{name}.{k}", v) for k, v in value.items()) if type(value) is dict else [(name, value)]
        for key, member in members:
            if type(member) is list:
                is_plain = len(member) <= _LONGEST_LIST and all(isinstance(v, str | int) for v in member)
                member = json.dumps(member, ensure_ascii=False) if member and is_plain else None
            if (
                not isinstance(member, dict | bytes)
                and 0 < len(text := as_text(member)) <= MAX_METADATA_CHARACTERS
            ):
                found[as_text(key)] = text
    return found


def gather(known: Gathered, row: Mapping[str, str]) -> list[str]:
    """Add a row's columns. Returns those that newly turn out to differ."""
    differing = [name for name, value in row.items() if known.setdefault(name, value) not in (value, None)]
    known.update(dict.fromkeys(differing))
    return differing


def settled(known: Gathered | None) -> dict[str, str]:
    return {name: value for name, value in (known or {}).items() if value is not None}

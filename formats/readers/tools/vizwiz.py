"""VizWiz-Captions, whose own API leaves out spam and the stock sentence about a photo's quality."""

from typing import Any

from capscope.formats.readers.metadata import as_text
from capscope.formats.readers.paths import dig
from capscope.formats.readers.reading import Reading, Roles


def fits(names: frozenset[str]) -> bool:
    return {"isrejected", "isprecanned"} <= names


def roles(record: dict[str, Any], reading: Reading) -> Roles | None:
    if any(as_text(dig(record, flag)).lower() in ("true", "1") for flag in ("is_rejected", "is_precanned")):
        reading.counted["captions marked is_rejected or is_precanned were left out, as VizWiz does"] += 1
        return None
    return {}

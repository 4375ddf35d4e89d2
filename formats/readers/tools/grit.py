"""GRiT's results: COCO's detections, each with a description."""

from typing import Any

from capscope.formats.readers.reading import Reading, Roles


def fits(names: frozenset[str]) -> bool:
    return "objectdescriptions" in names


def roles(record: dict[str, Any], reading: Reading) -> Roles:
    return {"caption": "object_descriptions"}

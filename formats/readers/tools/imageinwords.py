"""ImageInWords: `IIW` is what people wrote, `IIW-P5B` what its model did, and `objects` has the regions."""

from typing import Any

from capscope.formats.readers.reading import Reading, Roles


def fits(names: frozenset[str]) -> bool:
    return bool(names & {"iiw", "iiwp5b"})


def roles(record: dict[str, Any], reading: Reading) -> Roles:
    names = {"image_id": "image/key"} if "image/key" in record else {}
    if reading.purpose != "predictions":
        return names | {"caption": "IIW"}
    return names | (
        {"caption": "IIW-P5B", "references": "IIW"} if "IIW-P5B" in record else {"caption": "IIW"}
    )

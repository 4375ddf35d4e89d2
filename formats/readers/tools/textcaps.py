"""TextCaps: a row to a caption, and each row repeats all of its image's in `reference_strs`."""

from typing import Any

from capscope.formats.readers.reading import Reading, Roles


def fits(names: frozenset[str]) -> bool:
    return {"captionstr", "imageid"} <= names


def roles(record: dict[str, Any], reading: Reading) -> Roles:
    names = {"file_name": "image_path", "split": "set_name"}
    return names if reading.purpose == "predictions" else names | {"caption": "caption_str"}

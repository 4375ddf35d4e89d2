"""VLMEvalKit's tables: `index` is the id, `answer` holds the references, and `image` a photo in base 64."""

from typing import Any

from capscope.formats.readers.reading import Reading, Roles


def fits(names: frozenset[str]) -> bool:
    if "index" not in names or names & {"imageid", "id", "filename", "response", "output", "caption"}:
        return False
    return bool(names & {"prediction", "answer"}) and ("question" in names or not names & {"image", "file"})


def roles(record: dict[str, Any], reading: Reading) -> Roles:
    names = {"image_id": "index", "file_name": "image_path", "score": "", "rank": ""}
    if reading.purpose == "predictions":
        return names | {"caption": "prediction", "references": "answer"}
    return names | {"caption": "answer"}

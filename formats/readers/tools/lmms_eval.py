"""lmms-eval's sample logs: the JSON with `logs` of early versions, and the JSON Lines of later ones."""

from typing import Any

from capscope.base.sources import is_image_name
from capscope.formats.readers.cells import decoded, sole
from capscope.formats.readers.paths import dig
from capscope.formats.readers.reading import BadRecordError, Reading, Roles

_IDS = ("doc.image_id", "doc.img_id", "doc.cocoid")
_FILES = ("doc.file_name", "doc.filename", "doc.image_file_name", "doc.question_id", "input_media.0")


def fits(names: frozenset[str]) -> bool:
    return "docid" in names and bool(names & {"filteredresps", "resps"})


def roles(record: dict[str, Any], reading: Reading) -> Roles:
    """A caption task hands each of its metrics the image's id and references. `doc_id` only counts rows."""
    metrics = [name for name, value in record.items() if isinstance(value, dict) and "pred" in value][::-1]
    ids = [*(f"{name}.image_id" for name in metrics[-1:]), *_IDS]
    truths = [*(f"{name}.answer" for name in metrics[-1:]), "target"]
    found = {path: dig(record, path) for path in (*ids, *_FILES, *truths)}
    for name in metrics:
        del record[name]
    file_name = next((path for path in _FILES if is_image_name(str(found[path]))), "")
    image_id = next((path for path in ids if found[path] is not None), "" if file_name else "doc_id")
    # A test split has the word None for its references, and a task without any has the name of their column.
    absent = (None, "", "None", ["None"], "answer")
    truth = next((path for path in truths if decoded(found[path]) not in absent), "")
    if reading.purpose != "objects" and any("chair" in name.lower() for name in metrics):
        if reading.purpose != "predictions":
            raise BadRecordError("a CHAIR task lists its photo's objects, and no captions")
        truth = ""
    answer = "filtered_resps" if "filtered_resps" in record else "resps"
    record[answer] = sole(decoded(record.get(answer)))
    record |= {path: found[path] for path in (image_id, file_name, truth) if path in found}
    names = {"image_id": image_id, "file_name": file_name, "score": "", "rank": ""}
    return names | (
        {"caption": answer, "references": truth} if reading.purpose == "predictions" else {"caption": truth}
    )

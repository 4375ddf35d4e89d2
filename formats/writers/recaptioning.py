"""Putting a sample's new caption wherever its former one stood."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from capscope.formats.readers.columns import PROMPT_NAMES
from capscope.formats.readers.shard_scan import TEXTS

Row = Mapping[str, Any]  # an image, as `warehouse.exported_images` lists it
# Another field may equal a caption by chance, as a file's name does where that was the caption.
_MAY_BE_CAPTION = re.compile(r"capt|te?xt|descr|sentence|prompt|answer|response|output", re.IGNORECASE)


def text_of(row: Row) -> str:
    """Several captions get a line each."""
    texts = [one["caption"] for one in row["captions"]]
    return "\n".join(" ".join(text.split()) for text in texts) if texts[1:] else texts[0]


def recaption(files: dict[str, bytes], record: dict[str, Any] | None, row: Row) -> None:
    """img2dataset's JSON has a copy of the caption, which a trainer may read in place of the text."""
    text = text_of(row)
    texts = [name for name in files if name.rpartition(".")[2].lower() in TEXTS]
    texts = [name for name in texts if name.rpartition(".")[0] not in PROMPT_NAMES]
    field = texts[0] if len(texts) == 1 else "txt"
    before = files[field].decode("utf-8-sig", "replace").strip() if field in files else None
    if before == text:
        return
    files[field] = text.encode()
    if record:
        record.update(dict.fromkeys(_copies(record, row, before), text))
    for name in (name for name in files if name.lower().endswith("json")):
        with suppress(ValueError, RecursionError):
            if isinstance(fields := json.loads(files[name]), dict) and (
                copies := _copies(fields, row, before)
            ):
                files[name] = json.dumps(fields | dict.fromkeys(copies, text)).encode()


def _copies(fields: Mapping[str, Any], row: Row, before: str | None) -> list[str]:
    """The fields that hold a caption which `curate` has replaced, or else what the sample's text was."""
    texts = {
        name: one.strip()
        for name, one in fields.items()
        if isinstance(one, str) and _MAY_BE_CAPTION.search(name)
    }
    texts = {name: one for name, one in texts.items() if one or name.lower() == "caption"}
    if text_of(row) in texts.values():
        return []
    formers = [name for name, one in texts.items() if one in (row["former_captions"] or ())]
    return formers or [name for name, one in texts.items() if one == before]

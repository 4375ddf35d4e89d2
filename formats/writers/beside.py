"""What lies beside a photo in its folder: files of the same stem, and its row of an imagefolder's metadata.

`attempt` names one export, since a worker outlives it and the folder may change.
"""

import json
import os
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from capscope.base.remote import RemotePath
from capscope.base.sources import is_image_name
from capscope.formats.writers.names import METADATA

_DEEPEST_METADATA = 3


def files_beside(photo: Path, attempt: str) -> dict[str, bytes]:
    """By what follows the stem."""
    stem = photo.name.rpartition(".")[0]
    names = _others_in(photo.parent, attempt).get(stem, ())
    return {name[len(stem) + 1 :]: photo.with_name(name).read_bytes() for name in names}


def row_about(photo: Path, attempt: str) -> dict[str, Any] | None:
    for folder in photo.parents[:_DEEPEST_METADATA]:
        if line := _rows_in(folder, attempt).get("/".join(photo.parts[len(folder.parts) :])):
            return {name: one for name, one in json.loads(line).items() if name != "file_name"}
    return None


@lru_cache(maxsize=256)
def _others_in(folder: Path, attempt: str) -> dict[str, list[str]]:
    if isinstance(folder, RemotePath):
        names = [file.name for file in folder.files() if file.parent == folder]
    else:
        names = [entry.name for entry in os.scandir(folder) if entry.is_file()]
    photos, others = {name.rpartition(".")[0] for name in names if is_image_name(name)}, defaultdict(list)
    for name in sorted(name for name in names if not is_image_name(name)):
        stem = name.rpartition(".")[0]
        while stem and stem not in photos:
            stem = stem.rpartition(".")[0]
        others[stem].append(name)
    return others


@lru_cache(maxsize=256)
def _rows_in(folder: Path, attempt: str) -> dict[str, bytes]:
    rows = {}
    for line in (folder / METADATA).read_bytes().splitlines() if _has_metadata(folder) else ():
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            rows[json.loads(line)["file_name"].removeprefix("./")] = line
    return rows


def _has_metadata(folder: Path) -> bool:
    with suppress(PermissionError):  # a folder above the data set need not be open to its reader
        return (folder / METADATA).is_file()
    return False

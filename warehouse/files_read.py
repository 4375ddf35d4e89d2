"""Which files users' code read for the rows of a basis. They are known only once it has run, so they cannot
be part of the hash. When one of them changes, the work moves on to a next basis.
"""

import json
from collections.abc import Collection
from contextlib import suppress
from itertools import count
from pathlib import Path

from capscope.base.errors import InputError
from capscope.base.files_beside import FilesBeside, Hashes
from capscope.base.storage import hash_value, replacing
from capscope.warehouse.layout import Warehouse


def current_basis(
    warehouse: Warehouse, table: str, first: str, files: FilesBeside, named: Collection[str]
) -> tuple[str, int]:
    """The first basis whose files are as they were, and its number. It must know of those `named`."""
    for number in count():
        basis = hash_value([first, number]) if number else first
        if (noted := _noted(warehouse, basis)) is None:
            is_current = not _note(warehouse, basis).exists() and not (
                named and warehouse.parts(table, basis)
            )
        else:
            is_current = noted.keys() >= {*named} and not files.changed(noted)
        if is_current:
            return basis, number
    raise AssertionError


def note_files(warehouse: Warehouse, basis: str, files: FilesBeside, source: str) -> None:
    """Before rows are committed. They are refused if a file is not the one that the other rows had."""
    with warehouse.lock(f"files-{basis}"):
        noted = _noted(warehouse, basis)
        for hashes in (files.hashes, noted or {}):
            files.settle_outputs(hashes)
        own = dict(files.hashes)
        outputs = {name: None for one in (own, noted or {}) for name in one if one[name] is None}
        if changed := files.changed(own | outputs) or files.changed((noted or {}) | outputs):
            raise InputError(
                f"{source} has changed since the run was planned, or a worker has another copy: "
                f"its file {changed[0]} differs"
            )
        if (merged := own | (noted or {}) | outputs) != noted:
            with replacing(_note(warehouse, basis)) as temporary:
                temporary.write_text(json.dumps([hash_value(merged), merged], indent=1))


def _noted(warehouse: Warehouse, basis: str) -> Hashes | None:
    with suppress(FileNotFoundError, ValueError, TypeError):
        checksum, hashes = json.loads(_note(warehouse, basis).read_bytes())
        return hashes if checksum == hash_value(hashes) else None
    return None


def _note(warehouse: Warehouse, basis: str) -> Path:
    return warehouse.root / "files-read" / f"{basis}.json"

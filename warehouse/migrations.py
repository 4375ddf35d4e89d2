"""Warehouses of formats 1 and 2, whose parts have no checksums, and whose runs list no files and may
hold secrets.
"""

import json
import re
import shutil
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from capscope.base import secrets
from capscope.base.storage import cache_folder, hash_value, replacing
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.holdings import find_holdings
from capscope.warehouse.layout import (
    FORMAT_VERSION,
    PARTS,
    RUN_FILES,
    SEALED_SINCE,
    DamagedError,
    Warehouse,
    slug,
)
from capscope.warehouse.runs import RECORD_FILE, RunRecord, holding_if_free, load_runs
from capscope.warehouse.seals import condition_of, seal

_SIGNED = re.compile(r"(?<=\|)(\w+):([^|]*)")  # an option in an analysis's signature


def upgrade(warehouse: Warehouse) -> None:
    """Before anything is written. Each step leaves the rows as they are, and may be interrupted."""
    warehouse = Warehouse(warehouse.root)
    if warehouse.format_version() == FORMAT_VERSION:
        return
    with warehouse.lock("cleanup"), warehouse.lock("publish"):
        if warehouse.format_version() == FORMAT_VERSION:
            return
        for part in [*warehouse.root.glob(PARTS), *warehouse.root.glob(RUN_FILES)]:
            if condition_of(part) == "unsealed" and warehouse.is_whole(part):
                with replacing(part) as temporary:
                    shutil.copyfile(part, temporary)
                    seal(temporary, part.name)
        for record in load_runs(warehouse, only_readable=True):
            with holding_if_free(warehouse, slug(record.run)) as is_free:
                if is_free:
                    _upgrade_run(warehouse, record)
        warehouse.mark_format()


def _upgrade_run(warehouse: Warehouse, record: RunRecord) -> None:
    if record.status == "complete" and record.files is None:
        with suppress(DamagedError):  # readers go on refusing it
            held = find_holdings(warehouse, record)
            record = record if held.lacking else replace(record, files=held.files)
    if (log := warehouse.log_file(record.run)).exists():
        found = _secrets_of(RunRecord(**_stored(warehouse, record.run)))
        with replacing(log) as temporary:
            temporary.write_text(secrets.scrubbed(log.read_text("utf-8", "replace"), found), "utf-8")
    record.save(warehouse)


def _stored(warehouse: Warehouse, run: str) -> dict[str, Any]:
    stored = json.loads((warehouse.run_folder(run) / RECORD_FILE).read_bytes())
    return {name: value for name, value in stored.items() if name != "checksum"}


def without_secrets(record: RunRecord) -> RunRecord:
    """Its request names variables in their place, as a present run's does."""
    request = secrets.concealed_request(record.request)
    signatures = {name: _SIGNED.sub(_masked_option, text) for name, text in record.signatures.items()}
    cleaned = replace(
        record, request=request, settings=secrets.masked(record.settings), signatures=signatures
    )
    if not (found := _secrets_of(record)):
        return cleaned
    scrubbed = secrets.with_texts(asdict(cleaned), lambda text: secrets.scrubbed(text, found))
    return RunRecord(**scrubbed | {"run": record.run, "bases": record.bases})


def _secrets_of(record: RunRecord) -> dict[str, str]:
    found: dict[str, str] = {}
    given = [record.request.get(group, {}).get(name) for group, name, _ in secrets.FREE_OPTIONS]
    signed = [{one[1]: one[2]} for text in record.signatures.values() for one in _SIGNED.finditer(text)]
    secrets.masked([record.settings, given, signed], found=found)
    return found


def _masked_option(option: re.Match[str]) -> str:
    return f"{option[1]}:{secrets.masked({option[1]: option[2]})[option[1]]}"


def refuse_lost_rows(run: Snapshot) -> None:
    """Only its rows can tell whether an older run is whole. That is slow, so a good answer is noted."""
    [record], warehouse = run.records, run.warehouse
    has_ended = record.status == "complete" and record.finished_at
    if not has_ended or record.format >= SEALED_SINCE or warehouse.discarded is not None:
        return
    name = hash_value([asdict(record), list(map(str, run.all_files()))])
    with suppress(OSError):  # a cache that cannot be written
        if (cache_folder("whole-runs") / name).exists():
            return
    if lacking := find_holdings(warehouse, record).lacking:
        raise DamagedError(warehouse.run_folder(record.run), f"lacks a part of {lacking[0]}")
    with suppress(OSError):
        (cache_folder("whole-runs") / name).touch()

"""All that knows of formats 1 and 2, whose parts have no checksums, and whose runs list no files and may
hold secrets. The warehouse's other modules ask here, so this one imports them only when it migrates.
"""

import json
import re
import shutil
from contextlib import suppress
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from capscope.base import secrets
from capscope.base.storage import cache_folder, hash_value, replacing
from capscope.warehouse.seals import condition_of, seal
from capscope.warehouse.tables import OUTCOMES

if TYPE_CHECKING:
    from capscope.analyses.declaration import Declaration
    from capscope.warehouse.connection import Snapshot
    from capscope.warehouse.layout import Warehouse
    from capscope.warehouse.runs import RunRecord

_SEALED_SINCE = 3
_RECOMPUTED = (
    "an earlier release made this run, and its keys did not cover all that decides a result: "
    "its analyses are recomputed, and its captions are kept"
)
_SIGNED = re.compile(r"(?<=\|)(\w+):([^|]*)")  # an option in an analysis's signature


def upgrade(warehouse: "Warehouse") -> None:
    """Before anything is written. Each step leaves the rows as they are, and may be interrupted."""
    from capscope.warehouse.layout import FORMAT_VERSION, PARTS, RUN_FILES, slug
    from capscope.warehouse.runs import holding_if_free, load_runs

    warehouse = replace(warehouse, discarded=None)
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


def _upgrade_run(warehouse: "Warehouse", record: "RunRecord") -> None:
    from capscope.warehouse.holdings import find_holdings
    from capscope.warehouse.layout import DamagedError

    if record.status == "complete" and record.files is None:
        with suppress(DamagedError):  # readers go on refusing it
            held = find_holdings(warehouse, record)
            record = record if held.lacking else replace(record, files=held.files)
    if (log := warehouse.log_file(record.run)).exists():
        found = _secrets_of(type(record)(**_stored(warehouse, record.run)))
        with replacing(log) as temporary:
            temporary.write_text(secrets.scrubbed(log.read_text("utf-8", "replace"), found), "utf-8")
    record.save(warehouse)


def _stored(warehouse: "Warehouse", run: str) -> dict[str, Any]:
    from capscope.warehouse.runs import RECORD_FILE

    stored = json.loads((warehouse.run_folder(run) / RECORD_FILE).read_bytes())
    return {name: value for name, value in stored.items() if name != "checksum"}


def without_secrets(record: "RunRecord") -> "RunRecord":
    """Its request names variables in their place, as a present run's does."""
    if record.format >= _SEALED_SINCE:
        return record
    request = secrets.concealed_request(record.request)
    signatures = {name: _SIGNED.sub(_masked_option, text) for name, text in record.signatures.items()}
    cleaned = replace(
        record, request=request, settings=secrets.masked(record.settings), signatures=signatures
    )
    if not (found := _secrets_of(record)):
        return cleaned
    scrubbed = secrets.with_texts(asdict(cleaned), lambda text: secrets.scrubbed(text, found))
    return type(record)(**scrubbed | {"run": record.run, "bases": record.bases})


def _secrets_of(record: "RunRecord") -> dict[str, str]:
    found: dict[str, str] = {}
    given = [record.request.get(group, {}).get(name) for group, name, _ in secrets.FREE_OPTIONS]
    signed = [{one[1]: one[2]} for text in record.signatures.values() for one in _SIGNED.finditer(text)]
    secrets.masked([record.settings, given, signed], found=found)
    return found


def _masked_option(option: re.Match[str]) -> str:
    return f"{option[1]}:{secrets.masked({option[1]: option[2]})[option[1]]}"


def refuse_lost_rows(run: "Snapshot") -> None:
    """Only its rows can tell whether an older run is whole. That is slow, so a good answer is noted."""
    [record], warehouse = run.records, run.warehouse
    has_ended = record.status == "complete" and record.finished_at
    if not has_ended or record.format >= _SEALED_SINCE or warehouse.discarded is not None:
        return
    from capscope.warehouse.holdings import find_holdings
    from capscope.warehouse.layout import DamagedError

    name = hash_value([asdict(record), list(map(str, run.all_files()))])
    with suppress(OSError):  # a cache that cannot be written
        if (cache_folder("whole-runs") / name).exists():
            return
    if lacking := find_holdings(warehouse, record).lacking:
        raise DamagedError(warehouse.run_folder(record.run), f"lacks a part of {lacking[0]}")
    with suppress(OSError):
        (cache_folder("whole-runs") / name).touch()


def may_lack_checksum(stored_record: dict[str, Any]) -> bool:
    return "checksum" not in stored_record and stored_record.get("format", 1) < _SEALED_SINCE


def is_whole_without_seal(warehouse: "Warehouse", part: Path) -> bool:
    if warehouse.format_version() < _SEALED_SINCE:
        return _decodes(part, part.stat().st_mtime_ns)
    return condition_of(part) == "whole"  # an upgrade may have sealed it a moment ago


def has_unlisted(record: "RunRecord", declared: "Declaration") -> bool:
    """Format 1 did not list the analyses of a whole run."""
    return record.format == 1 and declared.level == "run"


def knows_model_files(record: "RunRecord") -> bool:
    """Whether its model's hash covers the files that the model reads."""
    return record.format >= _SEALED_SINCE


def knows_object_names(record: "RunRecord") -> bool:
    """An earlier release noted only that a run's objects had a vocabulary of their own."""
    return bool(record.object_names) or "|words:" not in record.signatures.get("chair", "")


def format_of_kept_rows(record: "RunRecord", present: int) -> int:
    """For a run that keeps its results and does not compute them again. Format 1 keyed them otherwise."""
    return 1 if record.format == 1 else present


def rerun_warnings(previous: "RunRecord | None") -> list[str]:
    return [_RECOMPUTED] if previous and previous.format == 1 else []


def adopted_basis(warehouse: "Warehouse", record: "RunRecord", basis: str) -> str:
    """Format 1 keyed inference without a code version or an encoder's revision.

    Its rows count as those of the first basis that asks for them, and of no other.
    """
    old = hash_value([record.model_hash, record.settings])
    claim = warehouse.parts_folder(OUTCOMES.name, old) / "adopted-by.txt"
    if warehouse.parts(OUTCOMES.name, old) and not claim.exists():
        with replacing(claim) as temporary:
            temporary.write_text(basis)
    return old if claim.exists() and claim.read_text() == basis else basis


@lru_cache(maxsize=2**16)
def _decodes(part: Path, version: int) -> bool:
    """All that can be asked of a file that has no checksum."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(part) as file:
            rows = 0
            for batch in file.iter_batches(1_000):
                batch.validate(full=True)
                rows += batch.num_rows
            return bool(rows == file.metadata.num_rows)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if getattr(error, "errno", None) or isinstance(error, MemoryError):  # the machine's fault
            raise
        return False

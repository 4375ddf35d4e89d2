"""A run's record: what it is, how it stands, and the lock that makes it one process's at a time."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from capscope.formats.errors import InputError
from capscope.formats.records import Exif
from capscope.formats.storage import hash_value, replacing
from capscope.warehouse.layout import SEALED_SINCE, Warehouse, slug

RECORD_FILE = "run.json"
OWN_TABLES = "run"  # their key in a record's `files`


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S")


@dataclass
class RunRecord:
    """The columns of `parts.run_records`. `bases` has a key for each kind of work that the run does."""

    run: str
    model: str
    model_hash: str
    settings: dict[str, Any]
    request: dict[str, Any]
    package_version: str
    status: str = "running"
    signatures: dict[str, str] = field(default_factory=dict)
    bases: dict[str, str] = field(default_factory=dict)
    training_size: int | None = None
    training_vocabulary_size: int | None = None
    skipped: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    shards: list[dict[str, Any]] = field(default_factory=list)
    results_hash: str | None = None
    started_at: str = field(default_factory=now)
    finished_at: str | None = None
    format: int = 1
    idle: list[str] = field(default_factory=list)  # the analyses that apply to none of its images
    analyses: list[dict[str, Any]] = field(default_factory=list)  # the declarations of users' analyses
    answers_owner: str = ""  # sets its answers apart from other runs', where nothing names the weights
    # Once it has ended, the names of the files that hold its rows, by kind of work.
    files: dict[str, list[str]] | None = None

    @property
    def exif(self) -> Exif:
        """The frame of the run's photos. Releases without the option never turned one."""
        return self.request.get("exif") or "ignore"

    @property
    def labels(self) -> dict[str, str]:
        return self.request.get("labels", {})

    def failed_shards(self) -> list[dict[str, Any]]:
        return [shard for shard in self.shards if shard["status"] == "failed"]

    def save(self, warehouse: Warehouse) -> None:
        stored = json.loads(json.dumps(asdict(self)))  # as it will be read, with texts for keys
        with replacing(warehouse.run_folder(self.run) / RECORD_FILE) as temporary:
            temporary.write_text(json.dumps(stored | {"checksum": hash_value(stored)}, indent=1))


def find_run(warehouse: Warehouse, run: str) -> RunRecord | None:
    path = warehouse.run_folder(run) / RECORD_FILE
    return _read(warehouse, path) if path.is_file() else None


def load_run(warehouse: Warehouse, run: str) -> RunRecord:
    if record := find_run(warehouse, run):
        return record
    known = ", ".join(repr(record.run) for record in load_runs(warehouse)) or "none"
    raise InputError(f"{warehouse.root} has no run named {run!r}; its runs: {known}")


def load_runs(warehouse: Warehouse, *, only_readable: bool = False) -> list[RunRecord]:
    records = []
    for path in sorted(warehouse.root.glob(f"runs/*/{RECORD_FILE}")):
        with suppress(FileNotFoundError, *[InputError] * only_readable):  # a run may be deleted meanwhile
            records.append(_read(warehouse, path))
    return records


@contextmanager
def holding(warehouse: Warehouse, run: str) -> Iterator[None]:
    """Own the run, waiting for another process that has it and for any clean-up under way."""
    with warehouse.lock(f"run-{slug(run)}"):
        with warehouse.lock("cleanup"):
            pass
        yield


@contextmanager
def holding_if_free(warehouse: Warehouse, run: str) -> Iterator[bool]:
    """For upkeep, which leaves a run alone while it is at work."""
    from filelock import Timeout

    with ExitStack() as stack:
        try:
            stack.enter_context(warehouse.lock(f"run-{slug(run)}").acquire(blocking=False))
        except Timeout:
            yield False
        else:
            yield True


def is_held(warehouse: Warehouse, run_slug: str) -> bool:
    from filelock import Timeout

    try:
        with warehouse.lock(f"run-{run_slug}").acquire(blocking=False):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only copy, where nothing can be running
        return False


def _read(warehouse: Warehouse, path: Path) -> RunRecord:
    record = _parse(path)
    if record.status == "running" and not is_held(warehouse, slug(record.run)):
        if (latest := _parse(path)) != record:  # it has just ended
            return latest
        record.status = "partial"  # its process died before it could say so
    return record


def _parse(path: Path) -> RunRecord:
    try:
        stored = dict(json.loads(path.read_bytes()))
        if "checksum" in stored or stored.get("format", 1) >= SEALED_SINCE:
            checksum = stored.pop("checksum", None)
            if checksum != hash_value(stored):
                raise ValueError("its checksum differs")
        return _without_secrets(RunRecord(**stored))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged: remove it, and run the job again with all its flags") from error


def _without_secrets(record: RunRecord) -> RunRecord:
    """Formats 1 and 2 stored options as they were given."""
    if record.format >= SEALED_SINCE:
        return record
    from capscope.warehouse.migrations import without_secrets

    return without_secrets(record)

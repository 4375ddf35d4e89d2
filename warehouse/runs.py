"""A run's record: what it is, how it stands, and the lock that makes it one process's at a time."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError
from capscope.base.storage import hash_value, replacing
from capscope.formats.records import Exif
from capscope.warehouse.layout import HEX, Warehouse, slug
from capscope.warehouse.migrations import may_lack_checksum, without_secrets

RECORD_FILE = "run.json"
OWN_TABLES = "run"  # their key in a record's `files`


class LostRecordError(InputError):
    """Nothing else says what the run was made of, so only its user can make it again."""

    def __init__(self, folder: Path, fault: str) -> None:
        super().__init__(folder, fault)
        self.folder, self.fault = folder, fault

    def __str__(self) -> str:
        return (
            f"{self.folder / RECORD_FILE} {self.fault}: run its job again with all its flags, "
            "or remove that folder to give the run up"
        )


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
    analyses_owner: str = ""  # the same for the answers of its analyses' models
    notes: dict[str, str] = field(default_factory=dict)  # by analysis, what stands beside its results
    object_names: list[str] = field(default_factory=list)  # of its objects, where they are not COCO's
    bundle: str = ""  # names the bundle that it came in
    # Once it has ended, the names of the files that hold its rows, by kind of work.
    files: dict[str, list[str]] | None = None

    @property
    def exif(self) -> Exif:
        """The frame of the run's photos. Releases without the option never turned one."""
        return self.request.get("exif") or "ignore"

    @property
    def labels(self) -> dict[str, str]:
        return self.request.get("labels", {})

    @property
    def is_curated(self) -> bool:
        return "runs" in self.request

    @property
    def sources(self) -> list[str]:
        """The runs that `curate` or `run --from` made it of, as they were named."""
        return list(filter(None, [*self.request.get("runs", ()), self.request.get("from_run")]))

    def failed_shards(self) -> list[dict[str, Any]]:
        return [shard for shard in self.shards if shard["status"] == "failed"]

    def save(self, warehouse: Warehouse) -> None:
        stored = json.loads(json.dumps(asdict(self)))  # as it will be read, with texts for keys
        with replacing(warehouse.run_folder(self.run) / RECORD_FILE) as temporary:
            temporary.write_text(json.dumps(stored | {"checksum": hash_value(stored)}, indent=1))


def find_run(warehouse: Warehouse, run: str) -> RunRecord | None:
    """None also where its record is lost, so that its job can make it again."""
    with suppress(LostRecordError):
        return _read(warehouse, warehouse.run_folder(run))
    return None


def load_run(warehouse: Warehouse, run: str) -> RunRecord:
    if record := _read(warehouse, warehouse.run_folder(run)):
        return record
    known = ", ".join(repr(record.run) for record in survey_runs(warehouse)[0]) or "none"
    raise InputError(f"{warehouse.root} has no run named {run!r}; its runs: {known}")


def load_runs(warehouse: Warehouse, *, only_readable: bool = False) -> list[RunRecord]:
    records, lost = survey_runs(warehouse)
    if lost and not only_readable:
        raise lost[0]
    return records


def survey_runs(warehouse: Warehouse) -> tuple[list[RunRecord], list[LostRecordError]]:
    records, lost = list[RunRecord](), list[LostRecordError]()
    for folder in sorted(warehouse.root.glob("runs/*/")):
        try:
            records += filter(None, [_read(warehouse, folder)])
        except LostRecordError as error:
            lost.append(error)
    return records, lost


@contextmanager
def holding(warehouse: Warehouse, run: str) -> Iterator[None]:
    """Own the run, waiting for another process that has it and for any clean-up under way."""
    with warehouse.lock(f"run-{slug(run)}"):
        with warehouse.lock("cleanup"):
            pass
        yield


@contextmanager
def holding_if_free(warehouse: Warehouse, run_slug: str) -> Iterator[bool]:
    """For upkeep, which leaves a run alone while it is at work."""
    from filelock import Timeout

    with ExitStack() as stack:
        try:
            stack.enter_context(warehouse.lock(f"run-{run_slug}").acquire(blocking=False))
        except Timeout:
            yield False
        else:
            yield True


def is_held(warehouse: Warehouse, run_slug: str) -> bool:
    with suppress(OSError), holding_if_free(warehouse, run_slug) as is_free:
        return not is_free
    return False  # a read-only copy, where nothing can be running


def _read(warehouse: Warehouse, folder: Path) -> RunRecord | None:
    record = _parse(folder)
    if record and record.status == "running" and not is_held(warehouse, slug(record.run)):
        if (latest := _parse(folder)) != record:  # it has just ended
            return latest
        record.status = "partial"  # its process died before it could say so
    return record


def _parse(folder: Path) -> RunRecord | None:
    try:
        stored = dict(json.loads((folder / RECORD_FILE).read_bytes()))
        if not may_lack_checksum(stored):
            checksum = stored.pop("checksum", None)
            if checksum != hash_value(stored):
                raise ValueError("its checksum differs")
        return without_secrets(RunRecord(**stored))
    except (ValueError, TypeError) as error:
        raise LostRecordError(folder, "is damaged") from error
    except FileNotFoundError:
        # A record is written before its tables, and leaves with them.
        has_tables = folder.match(f"*-{HEX * 10}") and any(folder.glob("*.[0-9]*.parquet"))
        if has_tables and not (folder / RECORD_FILE).exists():
            raise LostRecordError(folder, "is missing") from None
        return None

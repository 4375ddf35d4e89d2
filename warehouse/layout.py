"""Where things are in a warehouse folder, and which format it has."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from capscope.base.errors import InputError
from capscope.base.options import local_path
from capscope.base.storage import hash_value, replacing
from capscope.warehouse.migrations import is_whole_without_seal
from capscope.warehouse.seals import condition_of

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT_VERSION = 3
DEFAULT_FOLDER = "capscope-warehouse"
FOLDER_VARIABLE = "CAPSCOPE_WAREHOUSE"
REPLIES = "replies"  # the folder of models' answers, and the key of a run's among its bases
# Only names that capscope makes: the folder may hold the user's own files too.
HEX = "[0-9a-f]"
PARTS = f"parts/*/*/{HEX * 32}.parquet"
STORED_INPUT = re.compile(rf"/inputs/({HEX}{{32}})\.\w+$")
RUN_FILES = f"runs/*-{HEX * 10}/*.{'[0-9]' * 9}.parquet"


def replies_of(work: str) -> str:
    """The key, among a run's bases, of the answers of an analysis's model."""
    return f"{work} {REPLIES}"


class DamagedError(InputError):
    """A file of a run is not as it was written, or is gone."""

    def __init__(self, file: Path, fault: str) -> None:
        super().__init__(file, fault)
        self.file, self.fault = file, fault

    def __str__(self) -> str:
        return f"{self.file} {self.fault}: `capscope status` names the runs to rerun, which restores its rows"


@dataclass(frozen=True)
class Warehouse:
    """A warehouse folder. Nothing in it names the folder's own path, so it can be moved.

    A reader refuses a damaged part. A run, whose warehouse has a list `discarded`, removes it and notes it
    there, so that its work counts as missing.
    """

    root: Path
    discarded: list[Path] | None = field(default=None, compare=False)

    @classmethod
    def open(cls, folder: Path | str) -> "Warehouse":
        """An existing warehouse, of a format that this release can read."""
        warehouse = cls(local_path(folder))
        if not warehouse.exists():
            raise InputError(
                f"{folder} is not a warehouse: make one with `capscope run`, or pass --warehouse"
            )
        if (version := warehouse.format_version()) > FORMAT_VERSION:
            raise InputError(
                f"{folder} has warehouse format {version}, and this capscope reads up to "
                f"format {FORMAT_VERSION}: upgrade capscope"
            )
        return warehouse

    @classmethod
    def create(cls, folder: Path | str) -> "Warehouse":
        """The warehouse in `folder`, made if there is none."""
        warehouse = cls(local_path(folder))
        if not warehouse.exists():
            warehouse.mark_format()
        return cls.open(folder)

    def mark_format(self) -> None:
        """Before writing a run, so that an earlier release asks for an upgrade and misreads nothing."""
        with replacing(self._format_file) as temporary:
            temporary.write_text(json.dumps({"format_version": FORMAT_VERSION}) + "\n")

    def exists(self) -> bool:
        return self._format_file.is_file() or any(self.root.glob(RUN_FILES))

    def format_version(self) -> int:
        """Without its file it counts as the first, since upgrading twice does no harm."""
        try:
            return int(json.loads(self._format_file.read_bytes())["format_version"])
        except FileNotFoundError:
            return 1
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self._format_file} is damaged: delete that file, which loses nothing; "
                "the next run writes it anew"
            ) from error

    def is_whole(self, part: Path) -> bool:
        condition = condition_of(part)
        return is_whole_without_seal(self, part) if condition == "unsealed" else condition == "whole"

    def checked(self, parts: Iterable[Path]) -> list[Path]:
        """Every file passes here before its rows are read."""
        whole = []
        for part in parts:
            if self.is_whole(part):
                whole.append(part)
            elif self.discarded is None:
                raise DamagedError(part, "is damaged" if part.exists() else "is missing")
            elif part.exists():
                part.unlink(missing_ok=True)
                self.discarded.append(part)
        return whole

    @property
    def _format_file(self) -> Path:
        return self.root / "format.json"

    @property
    def database(self) -> Path:
        return self.root / "warehouse.duckdb"

    @property
    def inputs_folder(self) -> Path:
        """Records that were given in memory, filed under their hash for workers and reruns."""
        return self.root / "inputs"

    def parts(self, table: str, basis: str) -> list[Path]:
        folder = self.parts_folder(table, basis)
        return [folder / name for name in self.part_names(table, basis)]

    def part_names(self, table: str, basis: str) -> list[str]:
        try:
            names = os.listdir(self.parts_folder(table, basis))  # noqa: PTH208 (paths take ten times as long)
        except FileNotFoundError:
            return []
        return sorted(name for name in names if name.endswith(".parquet"))

    def item_index(self, table: str, basis: str) -> Path:
        return self.root / "indexes" / f"{table}-{basis}.sqlite"

    def parts_folder(self, table: str, basis: str) -> Path:
        return self.root / "parts" / table / basis

    def run_folder(self, run: str) -> Path:
        return self.root / "runs" / slug(run)

    def run_table_versions(self, run: str, table: str) -> list[Path]:
        """Oldest first. The last is the table; the others stay a while, for readers that have them open."""
        return sorted(self.run_folder(run).glob(f"{table}.[0-9]*.parquet"))

    def run_tables(self, run: str) -> dict[str, Path]:
        """The current file of each of the run's tables."""
        return {
            file.name.split(".")[0]: file for file in sorted(self.run_folder(run).glob("*.[0-9]*.parquet"))
        }

    def pieces_folder(self, run: str) -> Path:
        """What the shards that list a run's images have finished."""
        return self.run_folder(run) / "pieces"

    def export_folder(self, run: str, out: Path, form: str | None) -> Path:
        """Which files an export has written at that place."""
        return self.root / "exports" / f"{slug(run)}-{hash_value([str(out), form])[:10]}"

    def scratch_folder(self, run: str) -> Path:
        """Work lists of a run in progress; nothing here outlives the run."""
        return self.root / "scratch" / slug(run)

    def progress_file(self, run: str) -> Path:
        return self.scratch_folder(run) / "progress.json"

    def index_folder(self, basis: str) -> Path:
        return self.root / "indexes" / basis

    def replies_folder(self, basis: str) -> Path:
        return self.root / REPLIES / basis

    def log_file(self, run: str) -> Path:
        return self.root / "logs" / f"{slug(run)}.log"

    def lock(self, name: str) -> "BaseFileLock":
        """A lock between processes, which the system releases when its holder dies."""
        from filelock import FileLock

        folder = self.root / "locks"
        folder.mkdir(exist_ok=True)
        return FileLock(folder / f"{name}.lock")


def slug(run: str) -> str:
    """A file name for any run name; the hash keeps names apart that differ in case or punctuation."""
    return f"{re.sub(r'[^a-z0-9]+', '-', run.lower())[:40].strip('-') or 'run'}-{hash_value(run)[:10]}"

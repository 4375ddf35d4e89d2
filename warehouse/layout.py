"""Where things are in a warehouse folder, and which format it has."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from capscope.formats.errors import InputError
from capscope.formats.options import local_path
from capscope.formats.storage import hash_value, replacing

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT_VERSION = 2
DEFAULT_FOLDER = "capscope-warehouse"
FOLDER_VARIABLE = "CAPSCOPE_WAREHOUSE"
REPLIES = "replies"  # the folder of models' answers, and the key of a run's among its bases
# Only names that capscope makes: the folder may hold the user's own files too.
HEX = "[0-9a-f]"
PARTS = f"parts/*/*/{HEX * 32}.parquet"
RUN_FILES = f"runs/*-{HEX * 10}/*.{'[0-9]' * 9}.parquet"


@dataclass(frozen=True)
class Warehouse:
    """A warehouse folder. Nothing in it names the folder's own path, so it can be moved."""

    root: Path

    @classmethod
    def open(cls, folder: Path | str) -> "Warehouse":
        """An existing warehouse, of a format that this release can read."""
        warehouse = cls(local_path(folder))
        if not warehouse.exists():
            raise InputError(
                f"{folder} is not a warehouse: make one with `capscope run`, or pass --warehouse"
            )
        try:
            version = int(json.loads(warehouse._format_file.read_bytes())["format_version"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{warehouse._format_file} is damaged: it states no format_version") from error
        if version > FORMAT_VERSION:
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
        return self._format_file.is_file()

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

    def damaged_parts(self) -> list[Path]:
        return sorted(filter(_is_damaged, [*self.root.glob(PARTS), *self.root.glob(RUN_FILES)]))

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


def _is_damaged(part: Path) -> bool:
    """Whether the file lacks a readable footer, as a truncated one does."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        pq.read_metadata(part)
    except FileNotFoundError:
        return False
    except (pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None):  # the disk failed, not the file
            raise
        return True
    return False

"""Removing what is damaged, deleted or no longer used."""

import shutil
from itertools import product
from pathlib import Path

from capscope.formats.errors import InputError
from capscope.formats.storage import TEMPORARY_SUFFIX
from capscope.warehouse.connection import read_parquet
from capscope.warehouse.layout import Warehouse, slug
from capscope.warehouse.parts import is_damaged
from capscope.warehouse.publish import publish
from capscope.warehouse.runs import holding, is_held, load_run, load_runs
from capscope.warehouse.tables import RUN_TABLES
from capscope.warehouse.work import connect_run, is_missing_work, needed_query, table_of

# Only names that capscope makes: the folder may hold the user's own files too.
_HEX = "[0-9a-f]"
_PARTS = f"parts/*/*/{_HEX * 32}.parquet"


def damaged_parts(warehouse: Warehouse) -> list[Path]:
    files = [*warehouse.root.glob(_PARTS), *warehouse.root.glob(f"runs/*-{_HEX * 10}/*.parquet")]
    return [file for file in sorted(files) if is_damaged(file)]


def discard_damaged_parts(warehouse: Warehouse) -> list[Path]:
    """Remove unreadable parts, so that their work counts as missing, and mark the runs that lost rows."""
    damaged = damaged_parts(warehouse)
    for part in damaged:
        # Earlier versions of a run's table go too, or one of them would pass for the current one.
        for file in part.parent.glob(f"{part.name.split('.')[0]}.*"):
            file.unlink(missing_ok=True)
    folders = {part.parent for part in damaged}
    for record in load_runs(warehouse) if damaged else []:
        if record.status != "complete" or is_held(warehouse, slug(record.run)):
            continue
        if warehouse.run_folder(record.run) in folders or is_missing_work(warehouse, record):
            record.status = "partial"
            record.save(warehouse)
    return damaged


def delete_run(warehouse: Warehouse, run: str) -> None:
    """Forget a run. Its parts stay until `clear_orphans`, which knows what other runs use."""
    load_run(warehouse, run)
    if is_held(warehouse, slug(run)):
        raise InputError(f"run {run!r} is running: stop it before deleting it")
    with holding(warehouse, run), warehouse.lock("publish"):
        shutil.rmtree(warehouse.run_folder(run))
        warehouse.log_file(run).unlink(missing_ok=True)
    discard_damaged_parts(warehouse)
    publish(warehouse)


def clear_orphans(warehouse: Warehouse) -> int | None:
    """Remove parts, indexes and temporary files that no run uses, and return the bytes freed.

    None while any run is under way: it may be counting on a part that no manifest names yet.
    """
    with warehouse.lock("cleanup"), warehouse.lock("publish"):
        run_locks = warehouse.root.glob("locks/run-*.lock")
        if any(is_held(warehouse, lock.stem.removeprefix("run-")) for lock in run_locks):
            return None
        discard_damaged_parts(warehouse)
        records = load_runs(warehouse)
        bases = {record.bases.get("novelty") for record in records}
        orphans = [
            *(
                superseded
                for record, table in product(records, RUN_TABLES)
                for superseded in warehouse.run_table_versions(record.run, table)[:-1]
            ),
            *(set(warehouse.root.glob(_PARTS)) - _used_parts(warehouse)),
            *(path for path in warehouse.root.glob(f"indexes/{_HEX * 32}") if path.name not in bases),
            *warehouse.root.glob(f"scratch/*-{_HEX * 10}"),
            *(
                path
                for folder in (".", "parts/*/*", "runs/*")
                for path in warehouse.root.glob(f"{folder}/.{_HEX * 32}{TEMPORARY_SUFFIX}*")
            ),
        ]
        return sum(_remove(path) for path in orphans)


def _used_parts(warehouse: Warehouse) -> set[Path]:
    used: set[Path] = set()
    for record in load_runs(warehouse):
        for work, basis in record.bases.items():
            if not (parts := warehouse.parts(table_of(work), basis)):
                continue
            needed = needed_query(work)
            with connect_run(warehouse, record.run, needed) as connection:
                names = connection.sql(
                    f"select distinct part.filename from {read_parquet(parts)} as part "
                    f"semi join ({needed}) using (item)"
                ).fetchall()
            used.update(parts[0].with_name(Path(name).name) for (name,) in names)
    return used


def _remove(path: Path) -> int:
    size = sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
    return size

"""Removing what is damaged, deleted or no longer used."""

import shutil
from pathlib import Path

from capscope.formats.errors import InputError
from capscope.formats.storage import TEMPORARY_SUFFIX
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.layout import HEX, PARTS, REPLIES, RUN_FILES, Warehouse, slug
from capscope.warehouse.publish import publish
from capscope.warehouse.runs import holding, is_held, load_run, load_runs
from capscope.warehouse.tables import table_of
from capscope.warehouse.work import connect_run, missing, needed_query, parts_holding, shared_work


def discard_damaged_parts(warehouse: Warehouse) -> list[Path]:
    """Remove unreadable parts, so that their work counts as missing, and mark the runs that lost rows."""
    damaged, lost = warehouse.damaged_parts(), set()
    for part in damaged:
        versions = sorted(part.parent.glob(f"{part.name.split('.')[0]}.*"))
        is_current = versions[-1:] == [part]
        # Earlier versions of a run's table go with the current one, or one of them would pass for it.
        for file in versions if is_current else [part]:
            file.unlink(missing_ok=True)
        lost |= {part.parent} if is_current else set()
    for record in load_runs(warehouse) if lost else []:
        if record.status != "complete" or is_held(warehouse, slug(record.run)):
            continue
        if warehouse.run_folder(record.run) in lost or _is_missing_work(
            Snapshot.take(warehouse, [record.run])
        ):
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
        root = warehouse.root
        if any(is_held(warehouse, lock.stem.removeprefix("run-")) for lock in root.glob("locks/run-*.lock")):
            return None
        discard_damaged_parts(warehouse)
        snapshot = Snapshot.take(warehouse)
        used = {warehouse.index_folder(one.bases.get("novelty", "")) for one in snapshot.records}
        for record in snapshot.records:
            used |= {warehouse.item_index(table_of(work), basis) for work, basis in record.bases.items()}
            used.add(warehouse.replies_folder(record.bases.get(REPLIES, "")))
            used |= {*warehouse.run_tables(record.run).values(), *_used_parts(snapshot.of(record.run))}
            used |= {warehouse.inputs_folder / Path(str(value)).name for value in record.request.values()}
        patterns = [PARTS, RUN_FILES, f"indexes/{HEX * 32}", f"inputs/{HEX * 32}.*", f"scratch/*-{HEX * 10}"]
        patterns += [f"{REPLIES}/{HEX * 32}", f"indexes/*-{HEX * 32}.sqlite", "indexes/*-imported.sqlite"]
        patterns += [f"{folder}/.{HEX * 32}{TEMPORARY_SUFFIX}*" for folder in (".", "parts/*/*", "runs/*")]
        return sum(map(_remove, {path for pattern in patterns for path in root.glob(pattern)} - used))


def _is_missing_work(run: Snapshot) -> bool:
    bases = run.records[0].bases
    queries = [missing(needed_query(run, work), work, bases[work]) for work in shared_work(run)]
    with connect_run(run, *queries) as connection:
        return any(connection.sql(f"{query} limit 1").fetchall() for query in queries)


def _used_parts(run: Snapshot) -> list[Path]:
    needed = {table_of(work): needed_query(run, work) for work in shared_work(run)}
    with connect_run(run, *needed.values()) as connection:
        tables = [table for table in needed if run.files_of(table)]
        return [part for one in tables for part in parts_holding(connection, run.files_of(one), needed[one])]


def _remove(path: Path) -> int:
    size = sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
    return size

"""Which files hold a run's rows, and whether they are all there and whole."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from capscope.warehouse.connection import Snapshot, read_parquet
from capscope.warehouse.layout import DamagedError, Warehouse, slug
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.runs import OWN_TABLES, RunRecord, find_run, holding_if_free, load_runs
from capscope.warehouse.tables import FIGURES, MANIFEST, REJECTIONS, table_of
from capscope.warehouse.work import needed_query, shared_work


class Holdings(NamedTuple):
    """`files` is as a record keeps them. `lacking` names the kinds of work that have rows missing."""

    files: dict[str, list[str]]
    lacking: list[str]


def find_holdings(warehouse: Warehouse, record: RunRecord) -> Holdings:
    """From the rows themselves, whatever the record lists."""
    with OpenRun(Snapshot.of_records(warehouse, [replace(record, files=None)])) as run:
        return holdings_of(run)


def holdings_of(run: OpenRun) -> Holdings:
    """Of a run whose record lists no files."""
    snapshot, record = run.snapshot, run.record
    warehouse, tables = snapshot.warehouse, snapshot.run_tables[record.run]
    of_the_run = [
        work for work in record.bases if (one := snapshot.catalogue.tables.get(work)) and not one.is_shared
    ]
    held = Holdings(
        {OWN_TABLES: sorted(file.name for file in warehouse.checked(tables.values()))},
        [name for name in (MANIFEST.name, REJECTIONS.name, FIGURES.name, *of_the_run) if name not in tables],
    )
    for work in shared_work(snapshot):
        parts = [part for part in run.files_of(table_of(work)) if part.parent.name == record.bases[work]]
        stored = read_parquet(parts) if parts else "(select '' as item, '' as filename where false)"
        needed = f"select item from ({needed_query(snapshot, work)}) where item is not null"
        holders = (
            f"select distinct stored.filename from ({needed}) "
            f"left join (select item, filename from {stored}) as stored using (item)"
        )
        with run.connect(needed) as connection:
            names = [name for (name,) in connection.sql(holders).fetchall()]
        held.files[work] = sorted(Path(name).name for name in names if name)
        held.lacking.extend([work] if None in names else [])
    return held


def lost_files(warehouse: Warehouse, record: RunRecord) -> Iterator[Path]:
    listed = Snapshot.of_records(warehouse, [record]).all_files() if record.files else []
    return (file for file in listed if not file.exists())


def restore_others(warehouse: Warehouse) -> None:
    """Runs share parts, so the run that has computed a lost one again has mended the others too."""
    for record in load_runs(warehouse, only_readable=True):
        lost = list(lost_files(warehouse, record))
        if not lost or any(file.parent == warehouse.run_folder(record.run) for file in lost):
            continue
        with holding_if_free(warehouse, slug(record.run)) as is_free:
            if not is_free or find_run(warehouse, record.run) != record:
                continue
            try:
                held = find_holdings(Warehouse(warehouse.root), record)
            except DamagedError:
                continue
            if not held.lacking:
                replace(record, files=held.files).save(warehouse)


def discard_damaged_tables(warehouse: Warehouse, folder: Path) -> list[Path]:
    """Those of one run. A table's earlier versions go with the current one, lest one pass for it."""
    damaged = [file for file in sorted(folder.glob("*.[0-9]*.parquet")) if not warehouse.is_whole(file)]
    for file in damaged:
        versions = sorted(folder.glob(f"{file.name.partition('.')[0]}.[0-9]*.parquet"))
        for version in versions if versions[-1:] == [file] else [file]:
            version.unlink(missing_ok=True)
    return damaged

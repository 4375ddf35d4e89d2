"""Removing what is damaged, deleted or no longer used."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from capscope.base.errors import InputError
from capscope.base.options import texts_in
from capscope.base.storage import TEMPORARY_SUFFIX
from capscope.warehouse.connection import Snapshot, read_parquet
from capscope.warehouse.holdings import discard_damaged_tables, find_holdings
from capscope.warehouse.layout import HEX, PARTS, REPLIES, RUN_FILES, DamagedError, Warehouse, slug
from capscope.warehouse.migrations import upgrade
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.parts import write_sealed
from capscope.warehouse.publish import publish
from capscope.warehouse.runs import RunRecord, holding, is_held, load_run, load_runs
from capscope.warehouse.syntax import cursor
from capscope.warehouse.tables import DECISIONS, MANIFEST, table_of
from capscope.warehouse.work import needed_query, shared_work


def discard_damaged_parts(warehouse: Warehouse) -> list[Path]:
    discarded: list[Path] = []
    Warehouse(warehouse.root, discarded).checked(sorted(warehouse.root.glob(PARTS)))
    for folder in warehouse.root.glob(f"runs/*-{HEX * 10}"):
        discarded += discard_damaged_tables(warehouse, folder)
    return discarded


def delete_run(warehouse: Warehouse, run: str) -> int | None:
    """Forget a run, and clear what only it used. Returns as `clear_orphans` does."""
    load_run(warehouse, run)
    load_runs(warehouse)  # a run whose record is lost may share its rows
    if is_held(warehouse, slug(run)):
        raise InputError(f"run {run!r} is running: stop it before deleting it")
    upgrade(warehouse)
    with holding(warehouse, run), warehouse.lock("publish"):
        for journal in _journals(record := load_run(warehouse, run)):
            _forget_replies(warehouse, record, journal)
        # In one step, since tables without their record would look like damage.
        shutil.rmtree(leaving := warehouse.scratch_folder(run), ignore_errors=True)
        leaving.parent.mkdir(exist_ok=True)
        shutil.rmtree(shutil.move(warehouse.run_folder(run), leaving))
        for notes in warehouse.root.glob(f"exports/{slug(run)}-{HEX * 10}"):
            shutil.rmtree(notes)
        warehouse.log_file(run).unlink(missing_ok=True)
    if (freed := clear_orphans(warehouse)) is None:
        publish(warehouse, anew=True)
    return freed


def runs_quoting(warehouse: Warehouse, source: str) -> list[str]:
    """The curated runs whose account has that run's captions, also those that they dropped."""
    files = {one.run: warehouse.run_tables(one.run).get(DECISIONS.name) for one in load_runs(warehouse)}
    sources = {
        run: pq.read_table(file, columns=["source_run"])[0]
        for run, file in files.items()
        if file and warehouse.is_whole(file)
    }
    return [run for run, names in sources.items() if source in names.unique().to_pylist()]


def clear_orphans(warehouse: Warehouse) -> int | None:
    """Remove the rows, indexes and temporary files that no run uses, and return the bytes freed.

    None while any run is under way: it may be counting on a part that no manifest names yet.
    """
    upgrade(warehouse)
    with warehouse.lock("cleanup"):
        root = warehouse.root
        if any(is_held(warehouse, lock.stem.removeprefix("run-")) for lock in root.glob("locks/run-*.lock")):
            return None
        before = _size(root)
        discard_damaged_parts(warehouse)
        records = load_runs(warehouse)
        used = _cut_to_used_rows(warehouse, records).union(*(_other_files(warehouse, one) for one in records))
        patterns = [PARTS, RUN_FILES, f"indexes/{HEX * 32}", f"inputs/{HEX * 32}.*", f"scratch/*-{HEX * 10}"]
        patterns += [f"{REPLIES}/{HEX * 32}", f"indexes/*-{HEX * 32}.sqlite", "indexes/*-imported.sqlite"]
        patterns += [f"{folder}/.{HEX * 32}{TEMPORARY_SUFFIX}*" for folder in ("parts/*/*", "runs/*")]
        for path in {path for pattern in patterns for path in root.glob(pattern)} - used:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        publish(warehouse, anew=True)
        return max(0, before - _size(root))


def accept_losses(warehouse: Warehouse) -> list[str]:
    """Make the runs that have lost files partial, so that what is left of them can be read."""
    marked = []
    with warehouse.lock("cleanup"):
        for record in load_runs(warehouse):
            # Without its manifest, only its list says which parts it will need again.
            has_manifest = MANIFEST.name in warehouse.run_tables(record.run)
            if has_manifest and _has_losses(warehouse, record) and not is_held(warehouse, slug(record.run)):
                replace(record, status="partial", files=find_holdings(warehouse, record).files).save(
                    warehouse
                )
                marked.append(record.run)
    if marked:
        publish(warehouse)
    return marked


def _has_losses(warehouse: Warehouse, record: RunRecord) -> bool:
    try:
        Snapshot.take(warehouse, [record.run])
    except DamagedError:
        return True
    return False


def _cut_to_used_rows(warehouse: Warehouse, records: list[RunRecord]) -> set[Path]:
    """Returns the parts to keep. One that also holds rows which no run uses is written without them."""
    needed: dict[tuple[str, str], list[pa.Table]] = defaultdict(list)
    untouched: set[Path] = set()
    for record in records:
        run = Snapshot.of_records(warehouse, [record])
        if _has_losses(warehouse, record):  # what it needs cannot be told
            untouched.update(run.all_files())
            continue
        with OpenRun(run) as opened:
            for work in shared_work(run):
                items = opened.table(f"select item from ({needed_query(run, work)})")
                needed[table_of(work), record.bases[work]].append(items)
    kept = set(untouched)
    for key, tables in needed.items():
        for part, is_all_used in _holders(warehouse.parts(*key), items := pa.concat_tables(tables)):
            kept.add(part)
            if not is_all_used and part not in untouched:
                rows = pq.read_table(part, partitioning=None)
                write_sealed(rows.filter(pc.is_in(rows["item"], items["item"].combine_chunks())), part)
    return kept


def _holders(parts: list[Path], items: pa.Table) -> list[tuple[Path, bool]]:
    """The parts that hold some of the items, each with whether it holds nothing else."""
    if not parts:
        return []
    query = (
        f"select filename, bool_and(is_used) from (select filename, coalesce(item in (from wanted), false) "
        f"as is_used from {read_parquet(parts)}) group by filename having bool_or(is_used)"
    )
    with cursor() as connection:
        connection.register("wanted", items)
        return [
            (parts[0].with_name(Path(name).name), only) for name, only in connection.sql(query).fetchall()
        ]


def _other_files(warehouse: Warehouse, record: RunRecord) -> Iterator[Path]:
    yield warehouse.index_folder(record.bases.get("novelty", ""))
    yield from map(warehouse.replies_folder, _journals(record))
    yield from (warehouse.item_index(table_of(work), basis) for work, basis in record.bases.items())
    yield from warehouse.run_tables(record.run).values()
    yield from Snapshot.of_records(warehouse, [record]).run_tables[record.run].values()
    yield from (warehouse.inputs_folder / Path(text).name for text in texts_in(record.request))


def _journals(record: RunRecord) -> list[str]:
    return [basis for work, basis in record.bases.items() if work.split()[-1] == REPLIES]


def _forget_replies(warehouse: Warehouse, deleted: RunRecord, key: str) -> None:
    """Where other runs share its model's answers, those about photos that only it had."""
    sharing = [one for one in load_runs(warehouse) if key in _journals(one)]
    manifests = {one.run: warehouse.run_tables(one.run).get(MANIFEST.name) for one in sharing}
    if not all(file and warehouse.is_whole(file) for file in manifests.values()):
        return
    photos = {
        run: {*pq.read_table(file, columns=["image_hash"])["image_hash"].to_pylist()}
        for run, file in manifests.items()
    }
    only_its = photos.pop(deleted.run).difference(*photos.values())
    for file in list(warehouse.replies_folder(key).glob("*/*.jsonl")):
        if file.stem in only_its:
            file.unlink()


def _size(root: Path) -> int:
    folders = ("parts", "runs", "indexes", "inputs", "scratch", REPLIES)
    return sum(file.stat().st_size for one in folders for file in (root / one).rglob("*") if file.is_file())

"""The self-contained `warehouse.duckdb`, for tools other than capscope."""

import shutil
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow as pa

from capscope.base.storage import TEMPORARY_SUFFIX, cache_folder, hash_value, replacing
from capscope.sql import literal
from capscope.warehouse.catalogue import Catalogue
from capscope.warehouse.connection import Connection, Snapshot, add_comments, open_database, read_parquet
from capscope.warehouse.layout import HEX, DamagedError, Warehouse, slug
from capscope.warehouse.runs import RunRecord, load_runs
from capscope.warehouse.tables import RUN_RECORDS

# A writer's log would make the next published file unopenable, so nobody may open this one for writing.
_READ_ONLY = 0o444


_SOURCES = "staging.published_sources"
_SOURCES_COMMENTS = {
    f"table {_SOURCES}": "The files that this database was filled from, so that a run need only add its own.",
    f"column {_SOURCES}.source": "A folder of parts, a run's table, or the database's own shape.",
    f"column {_SOURCES}.versions": "The folder's parts, or the table's version, with spaces between.",
}
_SOURCES_SCHEMA = pa.schema({"source": pa.string(), "versions": pa.string()})
_Sources = dict[str, set[str]]


def publish(warehouse: Warehouse, ended: RunRecord | None = None, *, anew: bool = False) -> None:
    """Update a copy of the file and rename it into place. Open connections keep the old snapshot.

    Args:
        ended: a run that is to count as ended, and is saved as such once the file is in place.
        anew: build the file from nothing, so that it keeps no trace of rows that were removed.
    """
    warehouse = Warehouse(warehouse.root)  # another run's damaged parts are not this one's to discard
    with warehouse.lock("publish"):
        for left in warehouse.root.glob(f".{HEX * 32}{TEMPORARY_SUFFIX}*"):  # by a killed process
            shutil.rmtree(left) if left.is_dir() else left.unlink()
        records = {one.run: one for one in load_runs(warehouse, only_readable=True)}
        records |= {ended.run: ended} if ended else {}
        noted, database = warehouse.database.with_suffix(".crc32"), warehouse.database
        is_whole = database.exists() and noted.exists() and noted.read_bytes() == _checksum(database)
        with replacing(database) as temporary:
            while damaged := _damaged_runs(warehouse, records, temporary, is_whole and not anew):
                if ended and ended.run in damaged:
                    raise damaged[ended.run]
                records |= {run: replace(records[run], status="partial", files={}) for run in damaged}
            temporary.chmod(_READ_ONLY)
            with replacing(noted) as note:
                note.write_bytes(_checksum(temporary))
            # The superuser can write all the same, and that log belongs to the old file.
            database.with_suffix(".duckdb.wal").unlink(missing_ok=True)
        if ended:
            ended.save(warehouse)


def _damaged_runs(
    warehouse: Warehouse, records: dict[str, RunRecord], copy: Path, may_update: bool
) -> dict[str, DamagedError]:
    """Fill `copy`, unless some runs stand in the way."""
    snapshot, damaged = Snapshot.of_records(warehouse, list(records.values())), {}
    for run in records:
        try:
            snapshot.of(run).whole()
        except DamagedError as error:
            damaged[run] = error
    try:
        if not damaged:
            _fill(copy, snapshot, may_update)
    except DamagedError as error:
        damaged = {run: error for run in records if error.file in snapshot.of(run).all_files()}
    return damaged


def _fill(copy: Path, snapshot: Snapshot, may_update: bool) -> None:
    empty, log = _empty_database(snapshot.catalogue), copy.with_name(f"{copy.name}.wal")
    log.unlink(missing_ok=True)
    if may_update:
        with suppress(duckdb.Error, _OutdatedError):
            return _update(snapshot.warehouse.database, copy, snapshot, empty.stem)
    log.unlink(missing_ok=True)
    return _update(empty, copy, snapshot, empty.stem)


def _checksum(file: Path) -> bytes:
    """Updating a damaged file would hand the damage on."""
    crc = 0
    with file.open("rb") as opened:
        while chunk := opened.read(2**22):
            crc = zlib.crc32(chunk, crc)
    return b"%08x" % crc


class _OutdatedError(Exception):
    """It has other views, or rows of what was deleted, which should leave no trace in the file."""


def _update(start: Path, copy: Path, snapshot: Snapshot, shape: str) -> None:
    wanted = _sources(snapshot) | {"shape": {shape}}
    shutil.copyfile(start, copy)
    with open_database(":memory:") as connection:
        connection.execute(f"attach {literal(str(copy))} as published (row_group_size 8192); begin")
        rows = connection.sql(f"from published.{_SOURCES}").fetchall()
        had = {source: set(versions.split()) for source, versions in rows}
        for source, versions in had.items():
            if source not in wanted or not (source.startswith("runs/") or versions <= wanted[source]):
                raise _OutdatedError
        _add_rows(connection, snapshot, had, wanted)
        changed = {source: " ".join(one) for source, one in wanted.items() if one != had.get(source)}
        connection.register("changed", pa.table([[*changed], [*changed.values()]], schema=_SOURCES_SCHEMA))
        connection.execute(
            f"delete from published.{_SOURCES} where source in (select source from changed);"
            f"insert into published.{_SOURCES} from changed; commit; detach published"
        )


def _sources(snapshot: Snapshot) -> _Sources:
    found = {f"parts/{table}/{basis}": {*names} for (table, basis), names in snapshot.parts.items()}
    for run, tables in snapshot.run_tables.items():
        for table, file in tables.items():  # a run that is made anew numbers its files from 1 again
            found[f"runs/{slug(run)}/{table}"] = {f"{file.name}@{file.stat().st_mtime_ns}"}
    return {source: versions for source, versions in found.items() if versions}


def _add_rows(connection: Connection, snapshot: Snapshot, had: _Sources, wanted: _Sources) -> None:
    new: dict[str, list[Path]] = defaultdict(list)
    for (table, basis), names in snapshot.parts.items():
        known, folder = had.get(f"parts/{table}/{basis}", ()), snapshot.warehouse.parts_folder(table, basis)
        new[table] += [folder / name for name in names if name not in known]
    for run, tables in snapshot.run_tables.items():
        for table, file in tables.items():
            source = f"runs/{slug(run)}/{table}"
            if table in snapshot.catalogue.tables and wanted[source] != had.get(source):
                new[table].append(file)
                if source in had:
                    connection.execute(f"delete from published.parts.{table} where run = ?", [run])
    queries = {
        table: f"from {read_parquet(snapshot.warehouse.checked(files), snapshot.catalogue.tables[table])}"
        for table, files in new.items()
        if files and table in snapshot.catalogue.tables
    }
    connection.execute(f"delete from published.parts.{RUN_RECORDS.name}")
    for table, query in (queries | {RUN_RECORDS.name: snapshot.stored_rows(RUN_RECORDS.name)}).items():
        connection.execute(f"insert into published.parts.{table} by name {query}")


def _empty_database(catalogue: Catalogue) -> Path:
    """Making the views and their comments takes longer than a small run's rows, so it is done once."""
    queries = {f"parts.{name}": table.empty_query() for name, table in catalogue.tables.items()}
    queries |= catalogue.views
    comments = [(catalogue.relation_comment(name), catalogue.column_comments(name)) for name in queries]
    path = (
        cache_folder("databases")
        / f"{hash_value([queries, comments, _SOURCES_COMMENTS, duckdb.__version__])}.duckdb"
    )
    if not path.exists():
        with replacing(path) as temporary, open_database(str(temporary)) as database:
            database.execute("begin")
            for name in catalogue.with_dependencies(queries):
                database.execute(
                    f"create {'view' if name in catalogue.views else 'table'} {name} as {queries[name]}"
                )
            add_comments(database, catalogue, parts_are="table")
            database.execute(f"create table {_SOURCES} (source varchar, versions varchar)")
            for subject, comment in _SOURCES_COMMENTS.items():
                database.execute(f"comment on {subject} is {literal(comment)}")
            database.execute("commit")
    return path

"""In-memory views over the parts. They lock nothing, so a reader never blocks a run."""

import glob
import json
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import duckdb

from capscope.analyses.declaration import Declaration
from capscope.base.errors import InputError
from capscope.sql import literal
from capscope.warehouse.catalogue import Catalogue, catalogue_of
from capscope.warehouse.formulas import giving_way
from capscope.warehouse.layout import DamagedError, Warehouse
from capscope.warehouse.migrations import has_unlisted, refuse_lost_rows
from capscope.warehouse.runs import OWN_TABLES, RunRecord, find_run, load_run, load_runs, survey_runs
from capscope.warehouse.scope import runs_asked_for
from capscope.warehouse.syntax import ANY_TABLE, tables_in
from capscope.warehouse.tables import RUN_RECORDS, Table, table_of

Connection = duckdb.DuckDBPyConnection
_SYSTEM_VIEWS = ("duckdb_", "information_schema.", "pg_", "sqlite_", "pragma_")


@dataclass(frozen=True)
class Snapshot:
    """Some runs as they were at one moment, for any number of connections."""

    warehouse: Warehouse
    records: list[RunRecord]
    run_tables: dict[str, dict[str, Path]]  # by run and table
    run_parts: dict[str, dict[tuple[str, str], list[str]]]  # names by run, then by table and basis

    @classmethod
    def take(cls, warehouse: Warehouse, runs: Sequence[str] | None = None) -> "Snapshot":
        """Of the named runs; by default of all. One that has lost a file is refused."""
        records = (
            load_runs(warehouse) if runs is None else [load_run(warehouse, run) for run in sorted({*runs})]
        )
        return cls.of_records(warehouse, records).whole()

    @classmethod
    def of_records(cls, warehouse: Warehouse, records: Sequence[RunRecord]) -> "Snapshot":
        """A run that has ended has the files that it lists, and any other all those of its bases."""
        listed = cache(warehouse.part_names)
        tables, parts = {}, {}
        for one in records:
            own = {work: (table_of(work), basis) for work, basis in one.bases.items()}
            if one.files is None:
                tables[one.run] = warehouse.run_tables(one.run)
                parts[one.run] = {key: listed(*key) for key in own.values()}
            else:
                names, folder = one.files.get(OWN_TABLES, []), warehouse.run_folder(one.run)
                tables[one.run] = {name.partition(".")[0]: folder / name for name in names}
                parts[one.run] = {key: one.files.get(work, []) for work, key in own.items()}
        latest = [_unless_restarted(warehouse, one) for one in records]
        if latest != list(records):
            return cls.of_records(warehouse, latest)
        return cls(warehouse, list(records), tables, parts)

    def whole(self) -> "Snapshot":
        """Itself, unless a file is gone. Checksums are compared when a table is read."""
        for record in self.records:
            if record.files is None:
                refuse_lost_rows(self.of(record.run))
            elif lost := [file for file in self.of(record.run).all_files() if not file.exists()]:
                raise DamagedError(lost[0], "is missing")
        return self

    @cached_property
    def parts(self) -> dict[tuple[str, str], list[str]]:
        names = defaultdict(set)
        for key, own in (pair for each in self.run_parts.values() for pair in each.items()):
            names[key].update(own)
        return {key: sorted(names[key]) for key in sorted(names)}

    @cached_property
    def catalogue(self) -> Catalogue:
        return catalogue_of(self.records)

    def of(self, run: str) -> "Snapshot":
        [record] = (record for record in self.records if record.run == run)
        return Snapshot(self.warehouse, [record], {run: self.run_tables[run]}, {run: self.run_parts[run]})

    def declarations(self) -> list[Declaration]:
        """Of the analyses that its runs have."""
        used = [
            declared
            for table, declared in self.catalogue.declarations.items()
            if any(
                (table in one.bases and table not in one.idle) or has_unlisted(one, declared)
                for one in self.records
            )
        ]
        return giving_way(used)

    def all_files(self, only: str | None = None) -> list[Path]:
        """Of every table, or of one. They are not checked."""
        tables = (pair for tables in self.run_tables.values() for pair in tables.items())
        files = sorted(file for table, file in tables if only in (None, table))
        for (table, basis), names in self.parts.items():
            if only in (None, table):
                files += map(self.warehouse.parts_folder(table, basis).joinpath, names)
        return files

    def files_of(self, table: str) -> list[Path]:
        return self.warehouse.checked(self.all_files(table))

    def connect(self, relations: Iterable[str] | None = None) -> Connection:
        """With the named views; by default with all."""
        connection, catalogue = open_database(":memory:"), self.catalogue
        # Binding every view on the way to the wanted one takes longer than a small run's queries.
        statements, binding = [], "" if relations is None else "with (defer_binding)"
        for relation in catalogue.with_dependencies(catalogue.relations if relations is None else relations):
            query = catalogue.views.get(relation) or self.stored_rows(relation.removeprefix("parts."))
            statements.append(f"create view {relation} {binding} as {query}")
        if statements:
            connection.execute("\n;".join(statements))
        return connection

    def stored_rows(self, table: str, files: Sequence[Path] | None = None) -> str:
        if table == RUN_RECORDS.name:
            rows = json.dumps(
                [{name: getattr(one, name) for name in RUN_RECORDS.columns} for one in self.records]
            )
            shape = literal(json.dumps([RUN_RECORDS.columns]))
            return f"select record.* from (select unnest(from_json({literal(rows)}, {shape})) as record)"
        files, declared = self.files_of(table) if files is None else files, self.catalogue.tables[table]
        return f"select * from {read_parquet(files, declared)}" if files else declared.empty_query()


def _unless_restarted(warehouse: Warehouse, record: RunRecord) -> RunRecord:
    """The files that were just listed would otherwise be another attempt's."""
    latest = find_run(warehouse, record.run) if record.files is None else None
    is_restarted = latest and (latest.started_at, latest.bases) != (record.started_at, record.bases)
    return latest if latest and is_restarted else record


def connect(
    warehouse: Warehouse, runs: Sequence[str] | None = None, *, relations: Iterable[str] | None = None
) -> Connection:
    """A snapshot of the named runs (by default all), with the named views (by default all)."""
    return Snapshot.take(warehouse, runs).connect(relations)


def damage_of(warehouse: Warehouse, run: str) -> DamagedError | None:
    """Checks every file of the run."""
    try:
        warehouse.checked(Snapshot.take(warehouse, [run]).all_files())
    except DamagedError as error:
        return error
    return None


def connect_for(warehouse: Warehouse, query: str) -> Connection:
    return connect_to_query(snapshot_for(warehouse, query), query)


def snapshot_for(warehouse: Warehouse, query: str) -> Snapshot:
    """A run that the query cannot see is left without files, so that none of them is read."""
    records, lost = survey_runs(warehouse)
    wanted = runs_asked_for(query, catalogue_of(records))
    for error in lost:
        if wanted is None or error.folder in map(warehouse.run_folder, wanted):
            raise error
    if wanted is not None:
        records = [one if one.run in wanted else replace(one, files={}) for one in records]
    return Snapshot.of_records(warehouse, records).whole()


def connect_to_query(snapshot: Snapshot, query: str) -> Connection:
    """A connection that can answer a user's query. Making only the views that it names keeps `sql` quick."""
    names = tables_in(query)
    named = [name for name in names if name in snapshot.catalogue.relations]
    if named and ANY_TABLE not in names and not any(name.startswith(_SYSTEM_VIEWS) for name in names):
        return snapshot.connect(named)
    connection = snapshot.connect()
    add_comments(connection, snapshot.catalogue, parts_are="view")
    return connection


def open_database(path: str) -> Connection:
    spill = Path(tempfile.gettempdir()) / f"capscope-duckdb-{uuid.uuid4().hex}"
    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": str(spill)}
    # DuckDB 2 would write a format that the clients of version 1 refuse.
    connection = duckdb.connect(path, config=settings | {"storage_compatibility_version": "v1.2.0"})
    connection.execute("set enable_progress_bar = false; create schema parts; create schema staging")
    return connection


def add_comments(connection: Connection, catalogue: Catalogue, *, parts_are: str) -> None:
    relations = (
        "select schema_name || '.' || table_name, list(column_name) from duckdb_columns() "
        "where not internal and database_name = current_database() group by all"
    )
    statements = []
    for name, columns in connection.sql(relations).fetchall():
        relation = name.removeprefix("main.")
        kind, comments = (
            parts_are if name.startswith("parts.") else "view",
            catalogue.column_comments(relation),
        )
        statements.append(f"comment on {kind} {relation} is {literal(catalogue.relation_comment(relation))}")
        statements += [f'comment on column {relation}."{one}" is {literal(comments[one])}' for one in columns]
    connection.execute(";".join(statements))


def fetch(connection: Connection, query: str, parameters: Sequence[object] = ()) -> list[dict[str, Any]]:
    cursor = connection.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def read_parquet(files: Sequence[Path], table: Table | None = None) -> str:
    """Given their table, columns that an earlier release did not write read as null."""
    names, schema = ", ".join(literal(glob.escape(str(file))) for file in files), ""
    if table:
        columns = (
            f"'{n}': {{name: '{n}', type: {literal(t)}, default_value: null}}"
            for n, t in table.columns.items()
        )
        schema = f", schema = map {{{', '.join(columns)}}}"
    return f"read_parquet([{names}], hive_partitioning = false{schema})"


@contextmanager
def reading() -> Iterator[None]:
    """Turns a DuckDB error into one line."""
    try:
        yield
    except duckdb.Error as error:
        raise InputError(one_line(error)) from error


def one_line(error: duckdb.Error) -> str:
    return " ".join(str(error).split("\n\nLINE")[0].split())

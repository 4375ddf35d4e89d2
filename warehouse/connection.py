"""In-memory views over the parts. They lock nothing, so a reader never blocks a run."""

import glob
import json
import re
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb

from capscope.analyses.declaration import Declaration
from capscope.formats.errors import InputError
from capscope.sql import literal
from capscope.warehouse.catalogue import Catalogue, catalogue_of
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import RunRecord, load_run, load_runs
from capscope.warehouse.tables import MANIFEST, OUTCOMES, RUN_RECORDS, Table, table_of

Connection = duckdb.DuckDBPyConnection
_CATALOGUE_WORDS = re.compile(r"duckdb_\w+|information_schema|pg_\w+|sqlite_\w+|pragma\w*|show|query\w*")


@dataclass(frozen=True)
class Snapshot:
    """Some runs as they were at one moment, for any number of connections."""

    records: list[RunRecord]
    run_tables: dict[str, dict[str, Path]]  # by run and table
    parts: dict[tuple[str, str], tuple[Path, list[str]]]  # by table and basis: a folder and its files

    @classmethod
    def take(cls, warehouse: Warehouse, runs: Sequence[str] | None = None) -> "Snapshot":
        """Of the named runs; by default of all."""
        records = (
            load_runs(warehouse) if runs is None else [load_run(warehouse, run) for run in sorted({*runs})]
        )
        tables = {record.run: warehouse.run_tables(record.run) for record in records}
        folders = {(table_of(work), basis) for record in records for work, basis in record.bases.items()}
        parts = {key: (warehouse.parts_folder(*key), warehouse.part_names(*key)) for key in folders}
        for record in records:
            latest = load_run(warehouse, record.run)
            if (latest.started_at, latest.bases) != (record.started_at, record.bases):
                return cls.take(warehouse, runs)  # it was started again meanwhile
        return cls(records, tables, parts)

    @cached_property
    def catalogue(self) -> Catalogue:
        return catalogue_of(self.records)

    def of(self, run: str) -> "Snapshot":
        [record] = (record for record in self.records if record.run == run)
        own = {(table_of(work), basis) for work, basis in record.bases.items()}
        return Snapshot([record], {run: self.run_tables[run]}, {key: self.parts[key] for key in own})

    def declarations(self) -> list[Declaration]:
        """Of the analyses that its runs have. Format 1 did not list those of a whole run."""
        used = [
            declared
            for table, declared in self.catalogue.declarations.items()
            if any(
                (table in one.bases and table not in one.idle)
                or (one.format == 1 and declared.level == "run")
                for one in self.records
            )
        ]
        return [declared.giving_way(used) for declared in used]

    def files_of(self, table: str) -> list[Path]:
        folders = [self.parts[key] for key in sorted(self.parts) if key[0] == table]
        own = sorted(tables[table] for tables in self.run_tables.values() if table in tables)
        return own + [folder / name for folder, names in folders for name in names]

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

    def stored_rows(self, table: str) -> str:
        if table == RUN_RECORDS.name:
            rows = json.dumps(
                [{name: getattr(one, name) for name in RUN_RECORDS.columns} for one in self.records]
            )
            shape = literal(json.dumps([RUN_RECORDS.columns]))
            return f"select record.* from (select unnest(from_json({literal(rows)}, {shape})) as record)"
        files, declared = self.files_of(table), self.catalogue.tables[table]
        return f"select * from {read_parquet(files, declared)}" if files else declared.empty_query()


def connect(
    warehouse: Warehouse, runs: Sequence[str] | None = None, *, relations: Iterable[str] | None = None
) -> Connection:
    """A snapshot of the named runs (by default all), with the named views (by default all)."""
    return Snapshot.take(warehouse, runs).connect(relations)


def connect_for(warehouse: Warehouse, query: str) -> Connection:
    """A connection that can answer a user's query. Making only the views that it names keeps `sql` quick."""
    snapshot, words = Snapshot.take(warehouse), set(re.findall(r"\w+", query.lower()))
    named = [relation for relation in snapshot.catalogue.relations if relation.rpartition(".")[2] in words]
    if named and not any(_CATALOGUE_WORDS.fullmatch(word) for word in words):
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
    if table in (OUTCOMES, MANIFEST) and table:
        columns = (
            f"'{n}': {{name: '{n}', type: '{t}', default_value: null}}" for n, t in table.columns.items()
        )
        schema = f", schema = map {{{', '.join(columns)}}}"
    return f"read_parquet([{names}], hive_partitioning = false{schema})"


@contextmanager
def reading(warehouse: Warehouse) -> Iterator[None]:
    """Turns a DuckDB error into one line, which names the damaged part if that is its cause."""
    try:
        yield
    except duckdb.Error as error:
        if ".parquet" in str(error) and (damaged := warehouse.damaged_parts()):
            raise InputError(f"{damaged[0]} is damaged: run its job again to recompute it") from error
        raise InputError(one_line(error)) from error


def one_line(error: duckdb.Error) -> str:
    return " ".join(str(error).split("\n\nLINE")[0].split())

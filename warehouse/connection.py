"""In-memory views over the parts. They lock nothing, so a reader never blocks a run."""

import glob
import json
import re
import tempfile
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import duckdb

from capscope.warehouse import views
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import RunRecord, load_run, load_runs
from capscope.warehouse.tables import RUN_RECORDS, RUN_TABLES, TABLES

Connection = duckdb.DuckDBPyConnection
_CATALOGUE_WORDS = re.compile(r"duckdb_\w+|information_schema|pg_\w+|sqlite_\w+|pragma\w*|show|query\w*")


def connect(
    warehouse: Warehouse, runs: Sequence[str] | None = None, *, relations: Iterable[str] | None = None
) -> Connection:
    """A snapshot of the named runs (by default all), with the named views (by default all)."""
    records = (
        load_runs(warehouse) if runs is None else [load_run(warehouse, run) for run in dict.fromkeys(runs)]
    )
    connection = open_database(":memory:")
    for relation in views.with_dependencies(views.all_relations() if relations is None else relations):
        query = views.view_queries().get(relation) or _stored_rows(warehouse, relation, records)
        connection.execute(f"create view {relation} as {query}")
    return connection


def connect_for(warehouse: Warehouse, query: str) -> Connection:
    """A connection that can answer a user's query. Making only the views that it names keeps `sql` quick."""
    words = set(re.findall(r"\w+", query.lower()))
    named = [relation for relation in views.all_relations() if relation.rpartition(".")[2] in words]
    if named and not any(_CATALOGUE_WORDS.fullmatch(word) for word in words):
        return connect(warehouse, relations=named)
    connection = connect(warehouse)
    add_comments(connection, parts_are="view")
    return connection


def open_database(path: str) -> Connection:
    spill = Path(tempfile.gettempdir()) / f"capscope-duckdb-{uuid.uuid4().hex}"
    connection = duckdb.connect(
        path, config={"autoinstall_known_extensions": False, "temp_directory": str(spill)}
    )
    connection.execute("set enable_progress_bar = false; create schema parts; create schema staging")
    return connection


def add_comments(connection: Connection, *, parts_are: str) -> None:
    columns = (
        "select schema_name, table_name, column_name from duckdb_columns() "
        "where not internal and database_name = current_database()"
    )
    statements = [
        f"comment on {parts_are if relation.startswith('parts.') else 'view'} {relation} "
        f"is {literal(views.relation_comment(relation))}"
        for relation in views.all_relations()
    ]
    for schema, table, column in connection.sql(columns).fetchall():
        relation = table if schema == "main" else f"{schema}.{table}"
        comment = literal(views.column_comment(relation, column))
        statements.append(f'comment on column {relation}."{column}" is {comment}')
    connection.execute(";".join(statements))


def fetch(connection: Connection, query: str, parameters: Sequence[object] = ()) -> list[dict[str, Any]]:
    cursor = connection.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def literal(text: str) -> str:
    """Text as an SQL string, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def read_parquet(files: Sequence[Path]) -> str:
    names = ", ".join(literal(glob.escape(str(file))) for file in files)
    return f"read_parquet([{names}], hive_partitioning = false)"


def _stored_rows(warehouse: Warehouse, relation: str, records: list[RunRecord]) -> str:
    table = relation.removeprefix("parts.")
    if table == "run_records":
        rows = literal(json.dumps([asdict(record) for record in records]))
        shape = literal(json.dumps([RUN_RECORDS.columns]))
        return f"select record.* from (select unnest(from_json({rows}, {shape})) as record)"
    if table in RUN_TABLES:
        files = [file for record in records if (file := warehouse.run_table(record.run, table))]
    else:
        bases = {basis for record in records for basis in record.bases.values()}
        files = [file for basis in sorted(bases) for file in warehouse.parts(table, basis)]
    return f"select * from {read_parquet(files)}" if files else TABLES[table].empty_query()

"""Atomic Parquet commits."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from capscope.base.storage import replacing
from capscope.warehouse.connection import read_parquet
from capscope.warehouse.item_index import MANY_PARTS, locked_index
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.seals import seal
from capscope.warehouse.syntax import cursor
from capscope.warehouse.tables import OUTCOMES, Table

Row = Mapping[str, Any]


def commit(warehouse: Warehouse, table: Table, basis: str, rows: Sequence[Row]) -> None:
    """Add the rows whose items are new."""
    commit_table(warehouse, table, basis, as_table(table, {row["item"]: row for row in rows}.values()))


def as_table(table: Table, rows: Iterable[Row]) -> pa.Table:
    return pa.Table.from_pylist(list(rows), arrow_schema(table))


def commit_table(warehouse: Warehouse, table: Table, basis: str, rows: pa.Table) -> None:
    """Its items are distinct, and it has all the table's other columns but for `basis`."""
    schema, filled = arrow_schema(table), pa.repeat(basis, rows.num_rows)
    part = pa.table([filled if name == "basis" else rows[name] for name in schema.names], schema=schema)
    path = warehouse.parts_folder(table.name, basis) / f"{uuid.uuid4().hex}.parquet"
    # An image that was rejected may yet be captioned.
    settled = "old.reason is null or old.reason = new.reason" if table is OUTCOMES else "true"
    with locked_index(warehouse, table.name, basis) as index:
        part = _not_in(warehouse.checked(index.holders(part["item"].to_pylist())), part, settled)
        if part.num_rows:
            index.add(path.name, part["item"].to_pylist())
            write_sealed(part, path)
            index.note_folder()


def write_sealed(rows: pa.Table, path: Path) -> None:
    with replacing(path) as temporary:
        pq.write_table(rows, temporary, compression="zstd")
        seal(temporary, path.name)


def without_committed(warehouse: Warehouse, table: str, basis: str, rows: pa.Table, settled: str) -> pa.Table:
    """The rows whose `item` has no committed row that meets the condition `settled`."""
    with locked_index(warehouse, table, basis) as index:
        return _not_in(warehouse.checked(index.holders(rows["item"].to_pylist())), rows, settled)


def _not_in(parts: list[Path], rows: pa.Table, settled: str) -> pa.Table:
    if not parts:
        return rows
    with cursor() as connection:
        connection.register(
            "new", rows.select([name for name in rows.column_names if name in ("item", "reason")])
        )
        query = f"select item from {read_parquet(parts)} as old inner join new using (item) where {settled}"
        committed = connection.sql(query).to_arrow_table()["item"]
    return rows.filter(pc.invert(pc.is_in(rows["item"], committed.combine_chunks())))


def lookup(
    warehouse: Warehouse, table: str, basis: str, items: Iterable[str], columns: Sequence[str] = ()
) -> dict[str, dict[str, Any]]:
    """Some columns, or all, of the committed rows of these items."""
    items = list(items)
    if len(parts := warehouse.parts(table, basis)) > MANY_PARTS:
        with locked_index(warehouse, table, basis) as index:
            parts = index.holders(items)
    if not (parts := warehouse.checked(parts)):
        return {}
    chosen = ", ".join(f'"{name}"' for name in ["item", *columns]) if columns else "* exclude (basis)"
    with cursor() as connection:
        connection.register("wanted", pa.table({"item": pa.array(items, pa.string())}))
        found = connection.sql(f"select {chosen} from {read_parquet(parts)} semi join wanted using (item)")
        return {row.pop("item"): row for row in found.to_arrow_table().to_pylist()}


def arrow_schema(table: Table) -> pa.Schema:
    return _schema_of(table.empty_query())


@cache
def _schema_of(query: str) -> pa.Schema:
    with cursor() as connection:
        return connection.sql(query).to_arrow_table().schema

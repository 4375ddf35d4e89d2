"""Atomic Parquet commits."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from capscope.formats.storage import TEMPORARY_SUFFIX, replacing
from capscope.warehouse.connection import read_parquet
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.tables import TABLES

Row = Mapping[str, Any]


def commit(warehouse: Warehouse, table: str, basis: str, rows: Sequence[Row]) -> None:
    """Add the rows whose items are new. The lock lets two runs do the same work without duplicates."""
    by_item = {row["item"]: {**row, "basis": basis} for row in rows}
    part = pa.Table.from_pylist(list(by_item.values()), arrow_schema(table))
    folder = warehouse.parts_folder(table, basis)
    with warehouse.lock(f"{table}-{basis}"):
        for leftover in folder.glob(f".*{TEMPORARY_SUFFIX}"):  # its writer was killed
            leftover.unlink()
        part = without_committed(warehouse, table, basis, part)
        if part.num_rows:
            with replacing(folder / f"{uuid.uuid4().hex}.parquet") as temporary:
                pq.write_table(part, temporary, compression="zstd")


def without_committed(warehouse: Warehouse, table: str, basis: str, rows: pa.Table) -> pa.Table:
    """The rows whose `item` has no committed row."""
    committed = lookup(warehouse, table, basis, rows["item"].to_pylist(), ["item"])["item"]
    return rows.filter(pc.invert(pc.is_in(rows["item"], committed.combine_chunks())))


def lookup(
    warehouse: Warehouse, table: str, basis: str, items: Iterable[str], columns: list[str]
) -> pa.Table:
    """The committed rows for some items, in no particular order."""
    parts = warehouse.parts(table, basis)
    if not parts:
        return arrow_schema(table).empty_table().select(columns)
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("wanted", pa.table({"item": pa.array(list(items), pa.string())}))
        query = f"select {', '.join(columns)} from {read_parquet(parts)} semi join wanted using (item)"
        return connection.sql(query).to_arrow_table()


def is_damaged(part: Path) -> bool:
    """Whether the file lacks a readable footer, as a truncated one does."""
    try:
        pq.read_metadata(part)
    except FileNotFoundError:
        return False
    except (pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None):  # the disk failed, not the file
            raise
        return True
    return False


@cache
def arrow_schema(table: str) -> pa.Schema:
    with duckdb.connect() as connection:
        return connection.sql(TABLES[table].empty_query()).to_arrow_table().schema

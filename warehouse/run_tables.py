"""A run's own tables. Each change makes a new file, because a reader may be in the middle of the old one."""

import filecmp
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice, pairwise

import pyarrow as pa
import pyarrow.parquet as pq

from capscope.base.storage import replacing
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.parts import Row, arrow_schema
from capscope.warehouse.seals import seal
from capscope.warehouse.tables import DECISIONS, MANIFEST, REJECTIONS, Table

_ROWS_PER_GROUP = 5_000
_SECONDS_KEPT_FOR_READERS = 3600


def write_run_table(warehouse: Warehouse, run: str, table: Table, rows: Iterable[Row]) -> None:
    """Supersede the table, for the process that holds the run. The rows may be larger than memory."""
    stream, schema = iter(rows), arrow_schema(table)
    groups = iter(lambda: list(islice(stream, _ROWS_PER_GROUP)), [])
    write_run_batches(warehouse, run, table, (pa.Table.from_pylist(group, schema) for group in groups))


def write_run_batches(warehouse: Warehouse, run: str, table: Table, batches: Iterable[pa.Table]) -> None:
    """Each has all the table's columns but for `run`."""
    _supersede(warehouse, run, table.name, arrow_schema(table), batches)


def drop_results(warehouse: Warehouse, run: str, sparing: Collection[str] = ()) -> None:
    """Figures of other images or settings must not stand beside a run's new rows, even for a while."""
    for table, file in warehouse.run_tables(run).items():
        if table not in (MANIFEST.name, REJECTIONS.name, DECISIONS.name, *sparing):
            _supersede(warehouse, run, table, pq.read_schema(file), [])


def _supersede(
    warehouse: Warehouse, run: str, table: str, schema: pa.Schema, batches: Iterable[pa.Table]
) -> None:
    versions = warehouse.run_table_versions(run, table)
    number = int(versions[-1].name.split(".")[1]) + 1 if versions else 1
    new = warehouse.run_folder(run) / f"{table}.{number:09}.parquet"
    with suppress(_UnchangedError), replacing(new) as temporary:
        with pq.ParquetWriter(temporary, schema, compression="zstd") as writer:
            for rows in (one for one in batches if one.num_rows):
                columns = [
                    pa.repeat(run, len(rows)) if name == "run" else rows[name] for name in schema.names
                ]
                writer.write_table(pa.table(columns, schema=schema), _ROWS_PER_GROUP)
        seal(temporary, new.name)
        if versions and filecmp.cmp(temporary, versions[-1], shallow=False):
            raise _UnchangedError
    for old, successor in pairwise(versions):
        if time.time() - successor.stat().st_mtime > _SECONDS_KEPT_FOR_READERS:
            old.unlink()


class _UnchangedError(Exception):
    """Abandons the new file, so that a schedule with nothing new leaves no copies."""

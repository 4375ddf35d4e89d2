"""Queries on some of a run's images at a time, so that memory does not grow with the run."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from capscope.warehouse.connection import Connection, read_parquet
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import load_run
from capscope.warehouse.tables import SHARED_TABLES
from capscope.warehouse.work import connect_run, needed_query, table_of

CAPTIONS_PER_BATCH = 200_000
# In the manifest's order, in which neighbours tend to share their parts.
_BATCHES = """
with listed as (select image_id, row_number() over () as position from parts.manifest),
numbered as (
    select image_id, (sum(caption_count) over (order by position) - caption_count) // ? as batch
    from staging.stg_images inner join listed using (image_id)
)
select list(image_id) from numbered group by batch order by batch
"""


def query_in_batches(warehouse: Warehouse, run: str, *queries: str) -> list[pa.Table]:
    """Each query's rows for one batch of images, followed by those for the next."""
    with connect_run(warehouse, run, _BATCHES) as connection:
        batches = [ids for (ids,) in connection.execute(_BATCHES, [CAPTIONS_PER_BATCH]).fetchall()]
    results = []
    for image_ids in batches if len(batches) > 1 else [None]:
        with connect_images(warehouse, run, image_ids, *queries) as connection:
            results.append([connection.sql(query).to_arrow_table() for query in queries])
    return [pa.concat_tables(pieces) for pieces in zip(*results, strict=True)]


def connect_images(
    warehouse: Warehouse, run: str, image_ids: Sequence[str] | None, *queries: str
) -> Connection:
    """Like `connect_run`, with the rows of these images alone. None stands for all."""
    if image_ids is None:
        return connect_run(warehouse, run, *queries)
    bases = load_run(warehouse, run).bases
    connection = connect_run(warehouse, run, *queries, *map(needed_query, bases))
    chosen = "select * from parts.manifest where image_id in (select unnest(?::varchar[]))"
    _replace_view(connection, "manifest", chosen, [image_ids])
    parts: dict[str, list[Path]] = defaultdict(list)
    for work, basis in bases.items():
        parts[table_of(work)] += warehouse.parts(table_of(work), basis)
    viewed = connection.sql("select view_name from duckdb_views() where schema_name = 'parts'").fetchall()
    for table in SHARED_TABLES:  # what one needs follows from those before it
        if (table,) in viewed and parts[table]:
            _narrow(connection, table, parts[table])
    return connection


def _narrow(connection: Connection, table: str, parts: list[Path]) -> None:
    connection.execute(f"create or replace table needed as select item from ({needed_query(table)})")
    # Reading the items alone is cheap, and spares decoding most of the parts.
    holders = f"select distinct filename from {read_parquet(parts)} semi join needed using (item)"
    files = [Path(name) for (name,) in connection.sql(holders).fetchall()] or parts[:1]
    _replace_view(connection, table, f"select * from {read_parquet(files)} semi join needed using (item)")


def _replace_view(connection: Connection, table: str, query: str, parameters: Sequence[object] = ()) -> None:
    connection.execute(f"create table narrow_{table} as {query}", parameters)
    connection.execute(f"create or replace view parts.{table} as select * from main.narrow_{table}")

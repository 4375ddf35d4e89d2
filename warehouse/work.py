"""What a run needs from each shared table, what of it is missing, and queries on some of its images."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pyarrow as pa

from capscope.analyses.declaration import Declaration
from capscope.sql import literal, read_sql
from capscope.warehouse.connection import Connection, Snapshot, read_parquet
from capscope.warehouse.declared_views import column_sql, item_key
from capscope.warehouse.tables import OUTCOMES, table_of

CAPTIONS_PER_BATCH = 200_000
# An analysis is given nothing that its items' keys do not cover.
_GIVEN = {
    "best": "case when caption_count > 0 then [best_caption] else [] end as texts",
    "texts": "list_transform(captions, lambda kept: kept.caption) as texts",
    "captions": "captions, width, height, box_frame",
}
_GIVEN_FOR_NEED = {"references": "reference_list", "images": "path, image_hash", "objects": "objects"}


def shared_work(snapshot: Snapshot) -> list[str]:
    """Of a single run. Each comes after the work that it reads."""
    [record], tables = snapshot.records, snapshot.catalogue.tables
    order = [name for name, table in tables.items() if table.is_shared]
    return sorted((w for w in record.bases if table_of(w) in order), key=lambda w: order.index(table_of(w)))


def needed_query(snapshot: Snapshot, work: str) -> str:
    """One row for each `item` that a single run needs."""
    if table_of(work) == OUTCOMES.name:
        return read_sql("work/outcomes")
    declared = snapshot.catalogue.declarations[work]
    if declared.level == "phrase":
        return read_sql("work/all_texts" if declared.reads == "all" else "work/captions")
    return f"select {item_key(declared)} as item from staging.stg_images as images where {_wanted(declared)}"


def inputs_query(snapshot: Snapshot, work: str) -> str:
    """Like `needed_query`, with all that computing an item takes."""
    declared = snapshot.catalogue.declarations.get(work)
    if declared is None or declared.level == "phrase":
        return needed_query(snapshot, work)
    given = [
        _GIVEN[declared.reads],
        *(one for need, one in _GIVEN_FOR_NEED.items() if need in declared.needs),
    ]
    others = [other for other in snapshot.declarations() if other.name in declared.needs and other.columns]
    results: dict[str, str] = {}
    joins = []
    for other in others:
        if of_image := [c for c in other.columns if other.view_of(c) == "image_analysis"]:
            kind = "left" if declared.level == "run" else "inner"  # a row is for good, so it waits for them
            joins.append(f"{kind} join staging.{other.table} as {other.table} using (run, image_id)")
            results |= {column.name: column_sql(other, column) for column in reversed(of_image)}
    if results:
        given.append(f"{_struct(dict(reversed(results.items())))} as results")
    if declared.level == "caption" and (listed := _caption_results(others)):
        given.append("caption_results")
        joins.append(f"left join ({listed}) using (image_id)")
    columns = f"{item_key(declared)} as item, image_id, {', '.join(given)}"
    return f"select {columns} from staging.stg_images as images {' '.join(joins)} where {_wanted(declared)}"


def _wanted(declared: Declaration) -> str:
    return f"item is not null and ({declared.only or 'true'})"


def missing(query: str, work: str, basis: str, settled: str = "true") -> str:
    """The query's rows that have no committed row, or none that meets the condition `settled`."""
    committed = f"select item from parts.{table_of(work)} where basis = {literal(basis)} and ({settled})"
    return f"select needed.* from ({query}) as needed anti join ({committed}) using (item)"


def connect_run(snapshot: Snapshot, *queries: str, image_ids: Sequence[str] | None = None) -> Connection:
    """A single run's rows, or those of some of its images, for the given queries."""
    needed = (
        {} if image_ids is None else {table_of(w): needed_query(snapshot, w) for w in shared_work(snapshot)}
    )
    relations = snapshot.catalogue.with_dependencies(snapshot.catalogue.named_in(*queries))
    connection = snapshot.connect([*relations, *snapshot.catalogue.named_in(*needed.values())])
    # The optimiser counts rows and not their lists' lengths, so it would hold every caption of the run.
    # Without it, a join streams its left side and holds its right.
    connection.execute("set disabled_optimizers = 'join_order, build_side_probe_side'")
    if image_ids is not None:
        chosen = "select * from parts.manifest where image_id in (select unnest(?::varchar[]))"
        _replace_view(connection, "manifest", chosen, [image_ids])
    for table, query in needed.items():
        if (parts := snapshot.files_of(table)) and (f"parts.{table}" in relations or table == OUTCOMES.name):
            rows = read_parquet(
                parts_holding(connection, parts, query) or parts[:1], snapshot.catalogue.tables[table]
            )
            _replace_view(connection, table, f"from {rows} semi join needed using (item)")
    return connection


def parts_holding(connection: Connection, parts: list[Path], needed: str) -> list[Path]:
    """Reading the items alone is cheap, and spares decoding most of the parts."""
    connection.execute(f"create or replace table needed as select item from ({needed})")
    holders = f"select distinct filename from {read_parquet(parts)} semi join needed using (item)"
    names = {Path(name).name for (name,) in connection.sql(holders).fetchall()}
    return [part for part in parts if part.name in names]


def query_in_batches(snapshot: Snapshot, *queries: str) -> list[pa.Table]:
    """Each query's rows for one batch of a run's images after another, so that memory does not grow."""
    cutting, results = read_sql("queries/batches"), []
    with connect_run(snapshot, cutting) as connection:
        batches = [ids for (ids,) in connection.execute(cutting, [CAPTIONS_PER_BATCH]).fetchall()]
    for image_ids in batches if len(batches) > 1 else [None]:
        with connect_run(snapshot, *queries, image_ids=image_ids) as connection:
            results.append(
                _side_by_side(connection, queries)
                if image_ids is None
                else [_table(connection, query) for query in queries]
            )
    return [pa.concat_tables(pieces) for pieces in zip(*results, strict=True)]


def _side_by_side(connection: Connection, queries: Sequence[str]) -> list[pa.Table]:
    """On a small run, planning takes most of a query's time, and uses one core."""
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(partial(_table, connection), queries))


def _table(connection: Connection, query: str) -> pa.Table:
    with connection.cursor() as cursor:
        return cursor.sql(query).to_arrow_table()


def _caption_results(others: list[Declaration]) -> str | None:
    names = {one.name: f'"{one.name}"' for other in others for one in other.shown_in("caption_analysis")}
    listed = f"list({_struct(names)} order by rank) as caption_results"
    return f"select image_id, {listed} from caption_analysis group by image_id" if names else None


def _struct(members: dict[str, str]) -> str:
    return "{" + ", ".join(f"'{name}': {value}" for name, value in members.items()) + "}"


def _replace_view(connection: Connection, table: str, query: str, parameters: Sequence[object] = ()) -> None:
    connection.execute(f"create table narrow_{table} as {query}", parameters)
    connection.execute(f"create or replace view parts.{table} as select * from main.narrow_{table}")

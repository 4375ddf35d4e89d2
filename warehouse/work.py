"""Queries for what a run needs from each shared table, and for what of it is missing."""

from capscope.analyses.declaration import Declaration
from capscope.analyses.inputs import INPUTS
from capscope.sql import literal, read_sql
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.declared_views import column_sql, item_key
from capscope.warehouse.tables import OUTCOMES, table_of

# An analysis is given nothing that its items' keys do not cover.
_GIVEN = {
    "best": "case when caption_count > 0 then [best_caption] else [] end as texts",
    "texts": "list_transform(captions, lambda kept: kept.caption) as texts",
    "captions": "captions, width, height, box_frame",
}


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
    columns = f"{item_key(declared)} as item, image_id"
    return f"select {columns} from staging.stg_images as images where {_wanted(declared)}"


def inputs_query(snapshot: Snapshot, work: str) -> str:
    """Like `needed_query`, with all that computing an item takes."""
    declared = snapshot.catalogue.declarations.get(work)
    if declared is None or declared.level == "phrase":
        return needed_query(snapshot, work)
    given = [
        _GIVEN[declared.reads],
        *(one.given_columns for need, one in INPUTS.items() if one.given_columns and need in declared.needs),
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


def closed_rows(needed: str, closed_form: str) -> str:
    """The rows to store for those of the needed items whose values an analysis gives in closed form."""
    joined = f"({closed_form}) as closed inner join ({needed}) as needed using (image_id)"
    return f"select distinct on (item) item, closed.* exclude (image_id) from {joined}"


def _caption_results(others: list[Declaration]) -> str | None:
    names = {one.name: f'"{one.name}"' for other in others for one in other.shown_in("caption_analysis")}
    listed = f"list({_struct(names)} order by rank) as caption_results"
    return f"select image_id, {listed} from caption_analysis group by image_id" if names else None


def _struct(members: dict[str, str]) -> str:
    return "{" + ", ".join(f"'{name}': {value}" for name, value in members.items()) + "}"

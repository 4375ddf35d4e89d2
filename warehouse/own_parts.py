"""A run's snapshot without the parts of other runs, so that its queries do not grow with the warehouse."""

from contextlib import suppress
from dataclasses import replace

import pyarrow.parquet as pq

from capscope.warehouse.connection import Snapshot
from capscope.warehouse.item_index import MANY_PARTS, locked_index
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.tables import MANIFEST, table_of
from capscope.warehouse.work import connect_run, needed_query, shared_work

_IMAGES_PER_PART = 10


def run_snapshot(warehouse: Warehouse, run: str) -> Snapshot:
    return with_own_parts(warehouse, Snapshot.take(warehouse, [run]))


def with_own_parts(warehouse: Warehouse, snapshot: Snapshot) -> Snapshot:
    """Of a run that has not listed them yet. Only a table with far more parts than the run could have made
    repays the search.
    """
    [record] = snapshot.records
    manifest = snapshot.run_tables[record.run].get(MANIFEST.name)
    is_crowded = any(len(names) > MANY_PARTS for names in snapshot.parts.values())
    if record.files is not None or not is_crowded or not manifest or not warehouse.checked([manifest]):
        return snapshot
    most = MANY_PARTS + pq.read_metadata(manifest).num_rows // _IMAGES_PER_PART
    for work in shared_work(snapshot):
        key = table_of(work), record.bases[work]
        if len(names := snapshot.parts[key]) <= most:
            continue
        with connect_run(snapshot, query := needed_query(snapshot, work)) as connection:
            items = connection.sql(f"select item from ({query}) where item is not null").to_arrow_table()[
                "item"
            ]
        with suppress(OSError), locked_index(warehouse, *key) as index:  # a reader may have no right to write
            own = {part.name for part in index.holders(items.to_pylist())}
            snapshot = replace(
                snapshot, run_parts={record.run: snapshot.parts | {key: sorted(own & {*names})}}
            )
    return snapshot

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
    """Of a single run. Only a table with far more parts than the run could have made repays the search."""
    [record] = snapshot.records
    manifest = snapshot.run_tables[record.run].get(MANIFEST.name)
    if manifest is None or all(len(names) <= MANY_PARTS for _, names in snapshot.parts.values()):
        return snapshot
    most = MANY_PARTS + pq.read_metadata(manifest).num_rows // _IMAGES_PER_PART
    for work in shared_work(snapshot):
        key = table_of(work), record.bases[work]
        folder, names = snapshot.parts[key]
        if len(names) <= most:
            continue
        with connect_run(snapshot, query := needed_query(snapshot, work)) as connection:
            items = connection.sql(f"select item from ({query}) where item is not null").to_arrow_table()[
                "item"
            ]
        with suppress(OSError), locked_index(warehouse, *key) as index:  # a reader may have no right to write
            own = {part.name for part in index.holders(items.to_pylist())}
            snapshot = replace(snapshot, parts=snapshot.parts | {key: (folder, sorted(own & {*names}))})
    return snapshot

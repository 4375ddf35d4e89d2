"""A single run's snapshot."""

from capscope.warehouse.connection import Snapshot
from capscope.warehouse.layout import Warehouse


def run_snapshot(warehouse: Warehouse, run: str) -> Snapshot:
    return Snapshot.take(warehouse, [run])


def with_own_parts(warehouse: Warehouse, snapshot: Snapshot) -> Snapshot:
    return snapshot

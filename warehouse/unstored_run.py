"""An open run whose rows are in memory, and in no warehouse."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from capscope.warehouse.connection import Snapshot
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.runs import RunRecord


class UnstoredRun(OpenRun):
    def __init__(self, record: RunRecord) -> None:
        super().__init__(Snapshot(Warehouse(Path()), [record], {record.run: {}}, {record.run: {}}))
        self._held: dict[str, str] = {}
        self.faults: dict[str, str] = {}  # by analysis, what it could not be run without

    def among(self, image_ids: Iterable[str]) -> OpenRun:
        part = UnstoredRun(self.record)
        for table in self._held:
            part.add(table, self.table(f"from parts.{table}"))
        part._image_ids = list(image_ids)
        return part

    def add(self, table: str, rows: pa.Table) -> None:
        self._database.register("added", rows)
        if table not in self._held:
            self._held[table] = f"held_{table}"
            empty = self.snapshot.catalogue.tables[table].empty_query()
            self._database.execute(f"create table {self._held[table]} as {empty}")
        self._database.execute(f"insert into {self._held[table]} by name from added")
        self._database.unregister("added")
        self._forget([table])

    def files_of(self, table: str) -> list[Path]:
        return []

    def _stored_rows(self, table: str) -> str:
        return f"from main.{self._held[table]}" if table in self._held else super()._stored_rows(table)

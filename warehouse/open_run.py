"""A run, opened once: one DuckDB in which its images and each finished stage are tables."""

import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from capscope.sql import read_sql
from capscope.warehouse.connection import Connection, Snapshot, fetch, open_database, read_parquet
from capscope.warehouse.item_index import MANY_PARTS, locked_index
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import RunRecord
from capscope.warehouse.tables import MANIFEST, RUN_RECORDS, table_of
from capscope.warehouse.work import needed_query, shared_work

CAPTIONS_PER_BATCH = 200_000
CAPTIONS_PER_IMAGE = 7  # that take as much memory as an image's own rows
_IMAGES, _CAPTIONS = "staging.stg_images", "staging.stg_captions"
_IMAGES_PER_PART = 10
_MOST_THREADS, _GIGABYTES_PER_THREAD, _LEAST_GIGABYTES = 8, 0.5, 2


def bounded_database() -> Connection:
    """What does not fit its memory goes to temporary files."""
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    database = open_database(":memory:")
    database.execute(
        f"set threads = least({threads}, current_setting('threads'));"
        f"set memory_limit = '{max(_LEAST_GIGABYTES, threads * _GIGABYTES_PER_THREAD)}GB';"
        "set enable_external_file_cache = false;"
        # The optimiser counts rows and not their lists' lengths, so it would hold every caption of the
        # run. Without it, a join streams its left side and holds its right.
        "set disabled_optimizers = 'join_order, build_side_probe_side'"
    )
    return database


class OpenRun:
    """Each relation is made when a query first names it, and is kept until its files change.

    A run of more than a batch of captions is not loaded, so that memory does not grow with it. Its queries
    stream from its files, and `in_batches` loads one batch of its images after another.
    """

    def __init__(self, snapshot: Snapshot, image_ids: Sequence[str] | None = None) -> None:
        [self.record], self.snapshot, self._image_ids = snapshot.records, snapshot, image_ids
        self._kinds: dict[str, str] = {}  # of the relations made so far: view or table
        self._is_loaded, self._lock = True, threading.RLock()

    @classmethod
    def named(cls, warehouse: Warehouse, run: str) -> Self:
        return cls(Snapshot.take(warehouse, [run]))

    @classmethod
    def remains_of(cls, warehouse: Warehouse, record: RunRecord) -> Self:
        """Whatever rows it has, for a further attempt, which does without a damaged part."""
        return cls(Snapshot.of_records(Warehouse(warehouse.root, []), [replace(record, files=None)]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Lets go of its memory. A later query opens it again."""
        if database := vars(self).pop("_database", None):
            database.close()
        self._kinds.clear()

    def among(self, image_ids: Sequence[str]) -> "OpenRun":
        """Some of its images, opened apart."""
        return OpenRun(self.snapshot, image_ids)

    def connect(self, *queries: str) -> Connection:
        """A cursor that can answer these queries."""
        self._make(self.snapshot.catalogue.named_in(*queries))
        return self._database.cursor()

    def rows(self, query: str, *parameters: object) -> list[tuple]:
        with self.connect(query) as connection:
            return connection.execute(query, parameters).fetchall()

    def fetch(self, query: str, *parameters: object) -> list[dict[str, Any]]:
        with self.connect(query) as connection:
            return fetch(connection, query, parameters)

    def table(self, query: str) -> pa.Table:
        with self.connect(query) as connection:
            return connection.sql(query).to_arrow_table()

    def in_batches(self, *queries: str) -> list[pa.Table]:
        """The rows of queries that see each image apart from the others."""
        self._make([_IMAGES])
        if self._is_loaded:
            with ThreadPoolExecutor(2) as pool:  # planning takes most of their time, and uses one core
                return list(pool.map(self.table, queries))
        results = []
        for (image_ids,) in self.rows(read_sql("queries/batches"), CAPTIONS_PER_IMAGE, CAPTIONS_PER_BATCH):
            with self.among(image_ids) as batch:
                results.append(list(map(batch.table, queries)))
        return [pa.concat_tables(pieces) for pieces in zip(*results, strict=True)]

    def refresh(self) -> None:
        """Take in what has been committed since."""
        before, self.snapshot = self.snapshot, Snapshot.of_records(self.snapshot.warehouse, [self.record])
        tables = [name.removeprefix("parts.") for name in self._kinds if name.startswith("parts.")]
        self._forget(name for name in tables if before.all_files(name) != self.snapshot.all_files(name))
        if RUN_RECORDS.name in tables:  # loaded tables take only its bases from it, which stay
            self._create(f"parts.{RUN_RECORDS.name}", "table", self._stored_rows(RUN_RECORDS.name))

    def files_of(self, table: str) -> list[Path]:
        """Those that may hold its rows, so that its queries do not grow with the warehouse."""
        snapshot, works = self.snapshot, shared_work(self.snapshot)
        if not (works := [work for work in works if table_of(work) == table]):
            return snapshot.files_of(table)
        files = snapshot.warehouse.checked(file for work in works for file in self._own_parts(work))
        if self._image_ids is None or len(files) < 2:
            return files
        needed = needed_query(snapshot, works[0])
        holders = f"select distinct filename from {read_parquet(files)} semi join ({needed}) using (item)"
        with self.connect(needed) as connection:
            names = {Path(name).name for (name,) in connection.sql(holders).fetchall()}
        return [file for file in files if file.name in names]

    def _own_parts(self, work: str) -> list[Path]:
        """A run that has ended lists them. For another, only far more parts than it could have made repay
        a search.
        """
        warehouse, key = self.snapshot.warehouse, (table_of(work), self.record.bases[work])
        names = self.snapshot.parts[key]
        if self.record.files is None and len(names) > MANY_PARTS:
            listed = sum(pq.read_metadata(one).num_rows for one in self.snapshot.files_of(MANIFEST.name))
            if len(names) > MANY_PARTS + listed // _IMAGES_PER_PART:
                items = self.table(f"select item from ({needed_query(self.snapshot, work)})")["item"]
                with suppress(OSError), locked_index(warehouse, *key) as index:  # a reader may not write
                    own = {part.name for part in index.holders(items.drop_null().to_pylist())}
                    names = sorted(own & {*names})
        return [warehouse.parts_folder(*key) / name for name in names]

    @cached_property
    def _database(self) -> Connection:
        return bounded_database()

    def _make(self, relations: Iterable[str]) -> None:
        with self._lock:
            for relation in self.snapshot.catalogue.with_dependencies(relations):
                if relation not in self._kinds:
                    self._create(relation, *self._definition(relation))

    def _definition(self, relation: str) -> tuple[str, str]:
        catalogue, table = self.snapshot.catalogue, relation.rpartition(".")[2]
        if relation.startswith("parts."):
            query = self._stored_rows(table)
            if table == MANIFEST.name and self._image_ids is not None:
                self._database.register("chosen", pa.table({"image_id": pa.array(self._image_ids, "string")}))
                return "table", f"from ({query}) semi join chosen using (image_id)"
            return "table" if table == RUN_RECORDS.name else "view", query
        query, declared = catalogue.views[relation], catalogue.declarations.get(table)
        if relation == _IMAGES and self._image_ids is None:
            size = f"select coalesce(sum(caption_count + {CAPTIONS_PER_IMAGE}), 0) from ({query})"
            self._is_loaded = self._database.sql(size).fetchall()[0][0] <= CAPTIONS_PER_BATCH
        is_stage = declared is not None and relation.startswith("staging.") and table in self.record.bases
        if not is_stage and relation not in (_IMAGES, _CAPTIONS):
            return "view", query
        if declared and declared.level == "phrase":  # its parts may hold other runs' texts
            self._make([_IMAGES, *catalogue.named_in(needed := needed_query(self.snapshot, table))])
            query = f"from ({query}) semi join ({needed}) using (item)" if self._is_loaded else query
        return "table" if self._is_loaded else "view", query

    def _stored_rows(self, table: str) -> str:
        return self.snapshot.stored_rows(table, None if table == RUN_RECORDS.name else self.files_of(table))

    def _create(self, relation: str, kind: str, query: str) -> None:
        # Binding every view on the way to the wanted one takes longer than a small run's queries.
        binding = "with (defer_binding)" if kind == "view" else ""
        self._database.execute(f"create or replace {kind} {relation} {binding} as {query}")
        self._kinds[relation] = kind

    def _forget(self, tables: Iterable[str]) -> None:
        """And all that was made from them. Which rows are the run's follows from its images."""
        changed, catalogue = {f"parts.{table}" for table in tables}, self.snapshot.catalogue
        is_all = not changed.isdisjoint(catalogue.with_dependencies([_IMAGES]))
        for relation in [*self._kinds]:
            if is_all or not changed.isdisjoint(catalogue.with_dependencies([relation])):
                self._database.execute(f"drop {self._kinds.pop(relation)} {relation}")

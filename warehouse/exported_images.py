"""A run's images, in the order and the shards in which an export writes them."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from capscope.formats.held_photos import IN_SHARD
from capscope.formats.writers.names import NAMES_A_SPLIT
from capscope.sql import literal, read_sql
from capscope.warehouse.batches import cut_at_changes, relocated
from capscope.warehouse.connection import fetch, read_parquet
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.open_run import OpenRun, bounded_database
from capscope.warehouse.runs import load_runs
from capscope.warehouse.tables import MANIFEST

_ROWS_PER_FETCH = 5_000
_SELECTED = (
    "list_filter(images.captions, lambda kept: images.caption_count = 1 or "
    "list_contains(selections.choice_order[:selections.selected_count], kept.rank))"
)
_IN_SHARD = literal(f"(?s){IN_SHARD}")
_SHARD = f"case when contains(path, '#') then nullif(regexp_extract(path, {_IN_SHARD}, 1), '') end"
_TAR = "case when contains(path, '#bytes=') then source end"
_WRITTEN = "path is not null and len(captions) > 0"
_SURVEY = f"""
select count(*) filter ({_WRITTEN}) as count, count(*) filter (path is null) as without_photo,
    count(*) filter (path is not null and len(captions) = 0) as without_caption,
    coalesce(bool_or(len(captions) > 1), false) as has_several,
    coalesce(bool_or(len([one for one in captions if one.x is not null]) > 0), false) as has_boxes,
    count(width) > 0 as has_size, count(source_run) > 0 as is_curated,
    count(source) > 0 or bool_or(cardinality(metadata) > 0) as has_json,
    bool_or(regexp_matches(coalesce(file_name, image_id), {literal(NAMES_A_SPLIT)})) as names_a_split,
    count(tar) = count(path) as are_in_tars, count(source) - count(tar) = count(path) as are_rows,
    list(distinct source order by source) filter (source is not null) as shards
from {{rows}}
"""


class ExportedImages:
    """They wait in a file, since there may be millions. `found` says what there is among them."""

    def __init__(
        self, run: OpenRun, file: Path, *, selected: bool, moved: Callable[..., str | None] | None
    ) -> None:
        query = read_sql("queries/exported_images").format(
            captions=_SELECTED if selected else "images.captions"
        )
        file.parent.mkdir(parents=True, exist_ok=True)
        with run.connect(query) as connection:
            batches = connection.sql(query).to_arrow_reader(_ROWS_PER_FETCH)
            with pq.ParquetWriter(file, batches.schema) as writer:
                for batch in batches:
                    writer.write_table(relocated(pa.table(batch), moved))
        self.metadata = dict(run.rows(read_sql("queries/metadata_kinds")))
        self._rows = f"(select *, {_SHARD} as source, {_TAR} as tar from {read_parquet([file])})"
        with bounded_database() as database:
            [self.found] = fetch(database, _SURVEY.replace("{rows}", self._rows))

    def in_shards(self, size: int | None) -> Iterator[pa.Table]:
        """Of so many images, or else of those of one tar each. `tar` is the last column."""
        order = "tar, position, image_id" if self.found["are_in_tars"] else "position, image_id"
        shard = f"(row_number() over (order by {order}) - 1) // {size}" if size else "tar"
        rows = f"{self._rows} where {_WRITTEN} order by {order}"
        query = f"select * exclude (position, source), {shard} as shard from {rows}"
        with bounded_database() as database:
            yield from cut_at_changes(database.sql(query).to_arrow_reader(_ROWS_PER_FETCH), "shard")


def has_photos_at(warehouse: Warehouse, place: Path) -> bool:
    """Whether any run reads its photos from that folder or shard."""
    records = load_runs(warehouse, only_readable=True)
    manifests = [file for one in records if (file := warehouse.run_tables(one.run).get(MANIFEST.name))]
    starts = [literal(f"{one}{mark}") for one in {place, place.resolve()} for mark in "/#"]
    inside = " or ".join(f"starts_with(path, {start})" for start in starts)
    whole = list(filter(warehouse.is_whole, manifests))
    with bounded_database() as database:
        return bool(
            whole and database.sql(f"select 1 from {read_parquet(whole)} where {inside} limit 1").fetchall()
        )

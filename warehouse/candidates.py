"""The captions that several runs have for each image, brought together in the order of the images."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from capscope.base.errors import InputError
from capscope.sql import literal, read_sql
from capscope.warehouse.batches import cut_at_changes
from capscope.warehouse.connection import read_parquet
from capscope.warehouse.open_run import OpenRun, bounded_database

_ROWS_PER_FETCH = 5_000
_PLACES = """
create table places as
select image_id, (row_number() over (order by first) - 1) // {size} as shard, first
from (
    select image_id, min((source::bigint << 40) + coalesce(position, 0)) as first
    from {rows} group by image_id
)
"""
_IN_ORDER = """
select given.* exclude (position), places.shard from {rows} as given inner join places using (image_id)
order by places.first, image_id, given.source
"""
_DIFFERENT_PHOTOS = """
select image_id, arg_min(source, file), arg_max(source, file), count(*) over ()
from (select *, split_part(image_hash, '-', 1) as file from {rows}) where file is not null
group by image_id having min(file) != max(file) order by image_id limit 1
"""


def write_candidates(run: OpenRun, source: int, keep: str | None, prefer: str | None, file: Path) -> None:
    """`keep` and `prefer` are SQL over `caption_analysis`."""
    columns = f"{keep or 'true'} as is_wanted, {prefer or 'null::double'} as preference"
    rows = "caption_analysis" if keep or prefer else "(select '' as image_id, 0 as rank) where false"
    stored = [
        name for name in run.snapshot.catalogue.tables["judge"].columns if name not in ("basis", "item")
    ]
    query = read_sql("queries/candidates").format(
        source=source,
        wishes=f"select image_id, rank, {columns} from {rows}",
        judged=", ".join(f"'{name}': judge.{name}" for name in stored),
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    with run.connect(query) as connection:
        connection.execute(f"copy ({query}) to {literal(str(file))} (format parquet, row_group_size 20000)")


def candidates_by_shard(files: Sequence[Path], size: int) -> Iterator[pa.Table]:
    """Each has the rows of `size` images."""
    rows = read_parquet(files)
    with bounded_database() as database:
        database.execute(_PLACES.format(rows=rows, size=size))
        yield from cut_at_changes(
            database.sql(_IN_ORDER.format(rows=rows)).to_arrow_reader(_ROWS_PER_FETCH), "shard"
        )


def refuse_different_photos(names: Sequence[str], manifests: Sequence[Path]) -> None:
    """Two data sets may number their photos alike."""
    each = (
        f"select image_id, image_hash, {n} as source from {read_parquet([one])}"
        for n, one in enumerate(manifests)
    )
    with bounded_database() as database:
        found = database.sql(_DIFFERENT_PHOTOS.format(rows=f"({' union all '.join(each)})")).fetchall()
    for image_id, first, second, count in found:
        raise InputError(
            f"runs {names[min(first, second)]!r} and {names[max(first, second)]!r} have different photos "
            f"under {count:,} ids, such as {image_id!r}: curate them apart"
        )

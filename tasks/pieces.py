"""Shards whose result is a file of their own, named for all that decides it. One that exists is done.

Reading a data set's shard, choosing among captions and writing an export are such work.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from capscope.base.storage import hash_file, hash_value
from capscope.tasks.plan import Plan, Shard, Stage
from capscope.warehouse.parts import write_sealed
from capscope.warehouse.seals import condition_of

_NOTES = b"capscope"


def piece_stage(
    name: str, activity: str, function: str, options: dict[str, Any], *, reads_photos: bool = False
) -> Stage:
    """`function`, as `module:name`, takes the plan, the shard, its rows and what counts progress."""
    return Stage(
        name, function, options, {}, "piece", name, activity, 0, ("images",) * reads_photos, is_built_in=True
    )


def piece_shard(stage: Stage, rows: pa.Table, scratch: Path, pieces: Path, size: int | None = None) -> Shard:
    """The same rows and options lead to the same piece, whatever their number among the shards."""
    scratch.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows.combine_chunks(), unnamed := scratch / "next.shard")
    key = hash_value([stage.source, stage.options, hash_file(unnamed)])
    rows_file = unnamed.replace(scratch / f"{key}.shard")
    return Shard(stage.name, stage.work, rows_file, size or rows.num_rows, pieces / f"{key}.parquet")


def numbered(shards: Sequence[Shard]) -> list[Shard]:
    return [replace(one, name=f"{one.name} {n} of {len(shards)}") for n, one in enumerate(shards, 1)]


def is_done(shard: Shard) -> bool:
    return shard.piece is not None and condition_of(shard.piece) == "whole"


def compute_piece(plan: Plan, shard: Shard, on_progress: Callable[[int], None]) -> int:
    if is_done(shard):
        return 0
    with pq.ParquetFile(shard.rows_file) as file:
        resolve_name(plan.stages[shard.work].source)(plan, shard, file.read(), on_progress)
    return shard.size


def write_piece(piece: Path | None, rows: pa.Table, **notes: Any) -> None:
    assert piece is not None
    write_sealed(rows.replace_schema_metadata({_NOTES: json.dumps(notes)}), piece)


def piece_rows(piece: Path, columns: Iterable[str] | None = None) -> pa.Table:
    with pq.ParquetFile(piece) as file:
        return file.read(columns and list(columns), use_threads=False).replace_schema_metadata()


def piece_notes(piece: Path) -> dict[str, Any]:
    return dict(json.loads(pq.read_schema(piece).metadata[_NOTES]))

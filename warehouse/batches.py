"""Cutting and changing rows in Arrow, for tables that are too large to hold as Python's values."""

from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc


def with_column(rows: pa.Table, name: str, change: Callable[..., str | None], *given: str) -> pa.Table:
    values = list(map(change, *(rows[one].to_pylist() for one in given)))
    return rows.set_column(rows.column_names.index(name), name, pa.array(values, "string"))


def relocated(rows: pa.Table, moved: Callable[..., str | None] | None) -> pa.Table:
    """With the paths that `moved_paths` gives, if the photos have moved."""
    return with_column(rows, "path", moved, "image_id", "file_name", "path") if moved else rows


def cut_at_changes(batches: pa.RecordBatchReader, column: str) -> Iterator[pa.Table]:
    """The runs of rows that have one value of the column, without it."""
    held, value = list[pa.RecordBatch](), None
    for batch in batches:
        runs, start = pc.run_end_encode(batch[column]), 0
        for own, end in zip(runs.values.to_pylist(), runs.run_ends.to_pylist(), strict=True):
            if held and own != value:
                yield pa.Table.from_batches(held).drop_columns(column)
                held = []
            held.append(batch.slice(start, end - start))
            value, start = own, end
    if held:
        yield pa.Table.from_batches(held).drop_columns(column)

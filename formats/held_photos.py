"""Reads a photo where it lies: in a file, or inside a shard, on a disk or at a URL.

The path of one inside a shard says where, as in `0.tar#bytes=512+2048/cat.jpg` or `0.parquet#row=7/cat.jpg`.
"""

import errno
import re
import tempfile
import threading
from bisect import bisect_right
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import IO, Any, NamedTuple

from capscope.base.errors import InputError
from capscope.base.remote import RemotePath, located, version_of
from capscope.base.sources import DAMAGE, Source, is_machines_fault

# DuckDB reads this too.
IN_SHARD = r"^(.*)#(?:bytes=(\d+)\+(\d+)|row=(\d+))/[^/]*$"
_IN_SHARD = re.compile(IN_SHARD, re.DOTALL)
_GZIPPED = (".gz", ".tgz")
_sharing = threading.Lock()


class Held(NamedTuple):
    """`start` is a byte of a tar, with a `size`, or else a row of a table."""

    shard: str
    start: int
    size: int | None


def held_path(shard: Path, start: int, size: int | None, name: str) -> str:
    where = f"row={start}" if size is None else f"bytes={start}+{size}"
    return f"{shard}#{where}/{name.rpartition('/')[2]}"


def held_in(path: Path | str) -> Held | None:
    if not (found := _IN_SHARD.match(str(path))):
        return None
    return Held(found[1], int(found[2] or found[4]), None if found[4] else int(found[3]))


def file_of(path: Path | str) -> Path:
    """The photo's own file, or its shard."""
    return located(held.shard if (held := held_in(path)) else path)


def photo_bytes(path: Path | str) -> bytes:
    if not (held := held_in(path)):
        return located(path).read_bytes()
    shard = located(held.shard)
    if held.size is None:
        return row_of(shard, held.start, only_photo=True)[0]
    if shard.name.lower().endswith(_GZIPPED):
        with _sharing:
            (file := _unzipped(shard, version_of(shard))).seek(held.start)
            return file.read(held.size)
    if isinstance(shard, RemotePath):
        return shard.read_bytes(held.start, held.start + held.size) if held.size else b""
    with shard.open("rb") as file:
        file.seek(held.start)
        return file.read(held.size)


def row_of(table: Path, row: int, *, only_photo: bool = False) -> tuple[bytes, dict[str, Any]]:
    """The photo in a row of a Parquet file, and the row's other columns."""
    version = version_of(table)
    with _sharing:
        starts = _group_starts(table, version)
        if row >= starts[-1]:
            raise OSError(errno.ENOENT, f"it has no row {row + 1}", str(table))
        group = bisect_right(starts, row) - 1
        rows, column = _row_group(table, version, group, only_photo)
    [values] = rows.slice(row - starts[group], 1).to_pylist()
    photo = values.pop(column, None)
    photo = photo[0] if isinstance(photo, list) and photo else photo
    return (photo["bytes"] if isinstance(photo, dict) else photo) or b"", values


def seekable_shard(shard: Path) -> IO[bytes]:
    """The tar itself, or a copy without a name of one that is gzipped or at a URL."""
    shard.stat()
    if not isinstance(shard, RemotePath) and not shard.name.lower().endswith(_GZIPPED):
        return shard.open("rb")
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    with Source(shard).binary() as file:
        try:
            copy.writelines(iter(file.read1, b""))  # type: ignore[attr-defined]
        except DAMAGE as error:  # what lies before the damage can be read
            if is_machines_fault(error) or getattr(error, "errno", None):
                raise
    copy.seek(0)
    return copy


@lru_cache(maxsize=2)
def _unzipped(shard: Path, version: str) -> IO[bytes]:
    return seekable_shard(shard)


@lru_cache(maxsize=64)
def _group_starts(table: Path, version: str) -> list[int]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with table.open("rb") as file, suppress(pa.ArrowInvalid):
        metadata = pq.read_metadata(file)
        return [0, *accumulate(metadata.row_group(n).num_rows for n in range(metadata.num_row_groups))]
    return [0]


@lru_cache(maxsize=2)
def _row_group(table: Path, version: str, group: int, only_photo: bool) -> tuple[Any, str]:
    import pyarrow.parquet as pq

    from capscope.formats.readers.parquet import photo_column

    with table.open("rb") as file, pq.ParquetFile(file) as opened:
        if not (column := photo_column(opened.schema_arrow)):
            raise InputError(f"{table} has no photos any more")
        return opened.read_row_group(group, [column] if only_photo else None), column

"""The checksum that each Parquet file carries, so that it can be checked, copied and replaced alone.

It lies between the last page and the footer, where no reader of Parquet looks. It also covers the start of
the file's name, so that one part cannot pass for another.
"""

import os
import zlib
from functools import lru_cache
from pathlib import Path
from typing import IO, Literal

Condition = Literal["whole", "unsealed", "damaged", "missing"]
_MARK = b"capscope-crc32:"
_SUM_BYTES, _TAIL_BYTES, _CHUNK_BYTES = 4, 8, 2**22


def seal(written: Path, name: str) -> None:
    """Give a file that will be called `name` its checksum."""
    with written.open("r+b") as file:
        start = _footer_start(file)
        file.seek(start)
        footer = file.read()
        checksum = _checksum(file, name, start, footer)
        file.seek(start)
        file.write(_MARK + checksum + footer)


def condition_of(part: Path) -> Condition:
    """A fault of the disk, and not of the file, is an OSError."""
    try:
        status = part.stat()
        return _condition(part, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except FileNotFoundError:
        return "missing"


@lru_cache(maxsize=2**16)
def _condition(part: Path, *version: int) -> Condition:
    with part.open("rb") as file:
        end = _footer_start(file) - len(_MARK) - _SUM_BYTES
        file.seek(max(0, end))
        if file.read(len(_MARK)) != _MARK:
            return "unsealed"
        stated, footer = file.read(_SUM_BYTES), file.read()
        return "whole" if _checksum(file, part.name, end, footer) == stated else "damaged"


def _footer_start(file: IO[bytes]) -> int:
    tail = file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return tail - int.from_bytes(file.read(4), "little")


def _checksum(file: IO[bytes], name: str, end: int, footer: bytes) -> bytes:
    crc = zlib.crc32(name.partition(".")[0].encode())
    file.seek(0)
    for start in range(0, end, _CHUNK_BYTES):
        crc = zlib.crc32(file.read(min(_CHUNK_BYTES, end - start)), crc)
    return zlib.crc32(footer, crc).to_bytes(_SUM_BYTES)

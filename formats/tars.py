"""The files of a tar archive, read past any damage, and written.

`tarfile` ends or skips in silence at a damaged header, and takes longer over a header than over a photo.
"""

import io
import re
import zlib
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

BLOCK = 512
_RECORD = 20 * BLOCK
_ZEROS = bytes(BLOCK)
_FILE_TYPES, _NAMING_TYPES, _EMPTY_TYPES = b"07\0", b"xL", b"123456"
_LONGEST_NAMING, _LONGEST_PLAIN_NAME = 2**20, 100
_PAX_FIELD = re.compile(rb"(?m)^\d+ (path|size)=(.*)$")
_ADLER_MODULUS = 65521
_AFTER_SUM = b"\0" * 100 + b"ustar\x0000" + b"\0" * 247


class Member(NamedTuple):
    """`offset` is where its bytes begin. `content` is None where it was not wanted."""

    name: str
    offset: int
    size: int
    content: bytes | None


class Damage(NamedTuple):
    """Bytes that are no whole file. `end` is None where the archive is cut short; `name` is the file cut."""

    start: int
    end: int | None
    name: str | None = None


def members(file: IO[bytes], is_wanted: Callable[[str, int], bool]) -> Iterator[Member | Damage]:
    """`is_wanted` is given each file's name and size."""
    position, gap, is_blank, stated = 0, None, True, dict[bytes, bytes]()
    while len(header := file.read(BLOCK)) == BLOCK:
        position += BLOCK
        if (size := _size(header)) is None:
            gap, stated = position - BLOCK if gap is None else gap, {}
            is_blank = is_blank and header == _ZEROS
            continue
        # Archives that `cat` has joined are whole.
        if gap is not None and not (is_blank and (position - BLOCK) % _RECORD == 0):
            yield Damage(gap, position - BLOCK)
        gap, is_blank, kind = None, True, header[156]
        name = stated.get(b"path") or _name(header)
        size = 0 if kind in _EMPTY_TYPES else int(stated[b"size"]) if b"size" in stated else size
        text, is_file = name.decode(errors="replace"), kind in _FILE_TYPES and not name.endswith(b"/")
        is_read = is_wanted(text, size) if is_file else kind in _NAMING_TYPES and size <= _LONGEST_NAMING
        content = file.read(size) if is_read else None
        if not (_skipped(file, size) if content is None else len(content) == size):
            yield Damage(position - BLOCK, None, text if is_file else None)
            return
        stated = _stated(kind, content) if content and not is_file else {}
        if is_file:
            yield Member(text, position, size, content)
        position += size + len(file.read(-size % BLOCK))
    if gap is None or not is_blank or position - gap < 2 * BLOCK:  # two empty blocks mark the end
        yield Damage(position if gap is None else gap, None)


def header_of(name: str, size: int) -> bytes:
    """With no time or owner, so that the same files give the same archive."""
    encoded = name.encode()
    if len(encoded) <= _LONGEST_PLAIN_NAME and name.isascii():
        return _header(encoded, size, b"0")
    field = b" path=%b\n" % encoded
    field = b"%d%b" % (len(field) + len(str(len(field) + len(str(len(field))))), field)
    plain = name.encode("ascii", "replace")[-_LONGEST_PLAIN_NAME:]
    return _header(b"PaxHeader", len(field), b"x") + field + padding(len(field)) + _header(plain, size, b"0")


def padding(size: int) -> bytes:
    return _ZEROS[: -size % BLOCK]


def ending(written: int) -> bytes:
    return bytes(2 * BLOCK + -(written + 2 * BLOCK) % _RECORD)


def _header(name: bytes, size: int, kind: bytes) -> bytes:
    start = b"%b0000644\x000000000\x000000000\x00%011o\x0000000000000\x00" % (name.ljust(100, b"\0"), size)
    end = kind + _AFTER_SUM
    return b"%b%06o\0 %b" % (start, _sum(start + end) + 8 * ord(" "), end)


def _sum(content: bytes) -> int:
    """Adler's checksum holds that of the bytes, and is twenty times as quick as `sum`."""
    return zlib.adler32(content, 0) & 0xFFFF


def _size(header: bytes) -> int | None:
    """None for a block that is no header."""
    checksum, size = header[148:156], header[124:136]
    try:
        if (int(checksum.strip(b"\0 "), 8) - _sum(header) + _sum(checksum) - 8 * ord(" ")) % _ADLER_MODULUS:
            return None
        return int.from_bytes(size[1:]) if size[0] == 0x80 else abs(int(size.strip(b"\0 ") or b"0", 8))
    except ValueError:
        return None


def _name(header: bytes) -> bytes:
    name = header[:100].partition(b"\0")[0]
    has_prefix = header[345] and header[257:263] == b"ustar\0"
    return header[345:500].partition(b"\0")[0] + b"/" + name if has_prefix else name


def _stated(kind: int, content: bytes) -> dict[bytes, bytes]:
    """What a member of GNU's or of pax says of the next."""
    if kind == ord("L"):
        return {b"path": content.rstrip(b"\0")}
    return {key: value for key, value in _PAX_FIELD.findall(content) if key == b"path" or value.isdigit()}


def _skipped(file: IO[bytes], size: int) -> bool:
    """Whether there were so many bytes."""
    if size > BLOCK and file.seekable():
        file.seek(size - 1, io.SEEK_CUR)
        size = 1
    while size and (chunk := file.read(min(size, 2**20))):
        size -= len(chunk)
    return not size

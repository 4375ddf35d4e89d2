"""Reads the structs, cells, text and numbers of a MATLAB level 5 file, such as pascal50S.mat.

SciPy's reader trusts the sizes that a file states, so a damaged one can exhaust memory or crash the
interpreter. Here every value is built from bytes that are really there.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from capscope.formats.errors import InputError
from capscope.formats.limits import MAX_NESTING
from capscope.formats.readers.sources import Source

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_CELL, _STRUCT, _CHAR = 1, 2, 4
_NUMBERS = {
    1: "i1",
    2: "u1",
    3: "<i2",
    4: "<u2",
    5: "<i4",
    6: "<u4",
    7: "<f4",
    9: "<f8",
    12: "<i8",
    13: "<u8",
}
_ENCODINGS = {1: "latin-1", 2: "latin-1", 4: "utf-16-le", 16: "utf-8", 17: "utf-16-le", 18: "utf-32-le"}


def read_variables(source: Source) -> dict[str, Any]:
    """Each variable by name: structs are dicts, arrays are flat lists, and a lone value stands bare."""
    with source.binary() as file:
        content = memoryview(file.read())
    if content[124:_HEADER_BYTES] != b"\x00\x01IM":
        raise InputError(f"{source}: not a MATLAB file of version 5 to 7; save it again with -v7")
    variables = {}
    try:
        for kind, body in _elements(content[_HEADER_BYTES:]):
            if kind == _COMPRESSED:
                [(kind, body)] = _elements(_inflate(body, source))
            name, value = _matrix(kind, body, MAX_NESTING)
            variables[name] = value
    except InputError:
        raise
    except (ValueError, LookupError, struct.error, zlib.error):
        raise InputError(f"{source}: the MATLAB file is damaged or cut short") from None
    return variables


def _inflate(body: memoryview, source: Source) -> memoryview:
    inflater, content = zlib.decompressobj(), bytearray()
    for start in range(0, len(body), 1 << 14):
        content += inflater.decompress(body[start : start + (1 << 14)])
        source.check_expansion(len(content))
    if not inflater.eof:
        raise ValueError("the compressed stream has no end")
    return memoryview(content)


def _elements(content: memoryview) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(content):
        kind, size = struct.unpack_from("<II", content, at)
        if kind >> 16:  # Up to four bytes are packed into the tag itself.
            kind, size, start, at = kind & 0xFFFF, kind >> 16, at + 4, at + 8
        else:
            start, at = at + 8, at + 8 + size + (0 if kind == _COMPRESSED else -size % 8)
        if start + size > min(at, len(content)):
            raise ValueError("an element reaches past its parent")
        yield kind, content[start : start + size]


def _matrix(kind: int, body: memoryview, levels: int) -> tuple[str, Any]:
    if kind != _MATRIX or not levels:
        raise ValueError("not an array, or nested too deeply")
    if not body:
        return "", []
    (_, flags), (_, dimensions), (_, name), *parts = _elements(body)
    shape = np.frombuffer(dimensions, "<u4").tolist()[:MAX_NESTING]
    if flags[0] == _CELL:
        values = [_matrix(*part, levels - 1)[1] for part in parts]
    elif flags[0] == _STRUCT:
        values = _structs(parts, levels)
    elif flags[0] == _CHAR:
        values = _rows(str(parts[0][1], _ENCODINGS[parts[0][0]]), shape[0])
    else:
        values = np.frombuffer(parts[0][1], _NUMBERS[parts[0][0]]).tolist()
    if flags[0] != _CHAR and len(values) != math.prod(shape):
        raise ValueError("the array does not have its stated size")
    return str(name, "latin-1"), values[0] if len(values) == 1 else values


def _structs(parts: list[tuple[int, memoryview]], levels: int) -> list[Any]:
    (_, name_size), (_, names), *cells = parts
    fields = [name.decode() for name in np.frombuffer(names, f"S{struct.unpack('<H2x', name_size)[0]}")]
    values = [_matrix(*cell, levels - 1)[1] for cell in cells]
    return [
        dict(zip(fields, values[start : start + len(fields)], strict=True))
        for start in range(0, len(values), len(fields))
    ]


def _rows(characters: str, count: int) -> list[Any]:
    """A character matrix is stored column by column, its rows padded with spaces."""
    return [characters[row::count].rstrip(" \0") for row in range(min(count, len(characters)))] or [""]

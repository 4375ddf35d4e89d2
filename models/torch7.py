"""Reads Torch7's serialisation as plain data. Nothing is executed, and tensors stay on disk until used."""

import math
import mmap
import struct
from pathlib import Path
from typing import Any

import numpy as np

_NIL, _NUMBER, _STRING, _TABLE, _OBJECT, _BOOLEAN, _OLD_FUNCTION, *_FUNCTIONS = range(9)
_ELEMENTS = {
    "Float": "<f4",
    "Cuda": "<f4",
    "Double": "<f8",
    "Long": "<i8",
    "Int": "<i4",
    "Short": "<i2",
    "Char": "i1",
    "Byte": "u1",
}
_STORAGES = {f"torch.{name}Storage": np.dtype(code) for name, code in _ELEMENTS.items()}
_TENSORS = {f"torch.{name}Tensor" for name in _ELEMENTS}
_MAX_RANK = 16


class Table(dict[Any, Any]):
    """A Lua table, or an object's fields. As in Lua, it can be a key, and it equals only itself."""

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__
    __repr__ = object.__repr__


def looks_like_torch7(start: bytes) -> bool:
    """Whether a file's first eight bytes open a table or an object with id 1."""
    return start in (struct.pack("<ii", _TABLE, 1), struct.pack("<ii", _OBJECT, 1))


def read_torch7(path: Path) -> Any:
    """The file's value, with tensors as read-only arrays and functions as None. Damage is a ValueError."""
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        return _Reader(content).value()
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


class _Reader:
    def __init__(self, content: mmap.mmap) -> None:
        self._content = memoryview(content)
        self._position = 0
        self._seen: dict[int, Any] = {}

    def value(self) -> Any:
        tag = self._number("<i")
        if tag == _NIL:
            return None
        if tag == _NUMBER:
            return self._number("<d")
        if tag == _STRING:
            return self._string()
        if tag == _BOOLEAN:
            return bool(self._number("<i"))
        if tag == _OLD_FUNCTION:
            return self._skip_function()
        if tag not in (_TABLE, _OBJECT, *_FUNCTIONS):
            raise ValueError(f"unknown tag {tag} at byte {self._position - 4}")
        identity = self._number("<i")
        if identity not in self._seen:
            # Registered before its content is read, because the graph has cycles.
            table = self._seen[identity] = Table()
            if tag == _TABLE:
                self._fill(table)
            elif tag == _OBJECT:
                self._seen[identity] = self._object(table)
            else:
                self._skip_function()
                self._seen[identity] = None
        return self._seen[identity]

    def _take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self._content) - self._position:
            raise ValueError("it ends too early")
        self._position += size
        return self._content[self._position - size : self._position]

    def _number(self, code: str) -> Any:
        return struct.unpack(code, self._take(struct.calcsize(code)))[0]

    def _string(self) -> str:
        return str(self._take(self._number("<i")), "utf-8", "replace")

    def _skip_function(self) -> None:
        self._take(self._number("<i"))
        self.value()

    def _fill(self, table: Table) -> None:
        for _ in range(self._number("<i")):
            key = self.value()
            table[id(key) if isinstance(key, np.ndarray) else key] = self.value()

    def _object(self, fields: Table) -> Any:
        self._string()  # the version
        name = self._string()
        if name in _STORAGES:
            element = _STORAGES[name]
            return np.frombuffer(self._take(self._number("<q") * element.itemsize), element)
        if name in _TENSORS:
            return self._tensor()
        payload = self.value()
        if isinstance(payload, Table):
            fields.update(payload)
        return fields

    def _tensor(self) -> np.ndarray:
        rank = self._number("<i")
        if not 0 <= rank <= _MAX_RANK:
            raise ValueError(f"a tensor has {rank} dimensions")
        shape = [self._number("<q") for _ in range(rank)]
        strides = [self._number("<q") for _ in range(rank)]
        first = self._number("<q") - 1
        storage = self.value()
        if rank == 0 or 0 in shape or storage is None:
            return np.empty(0, np.float32)
        if not isinstance(storage, np.ndarray) or storage.ndim != 1 or not storage.flags.c_contiguous:
            raise ValueError("a tensor has no storage")
        strides = [stride if size > 1 else 0 for size, stride in zip(shape, strides, strict=True)]
        last = first + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        if min(first, *shape, *strides) < 0 or last >= storage.size or math.prod(shape) >= 2**48:
            raise ValueError("a tensor reaches outside its storage")
        step = storage.itemsize
        return np.ndarray(shape, storage.dtype, storage, first * step, [stride * step for stride in strides])

"""A store that moves from memory to a temporary file as it grows."""

import io
import pickle
import tempfile
import weakref
from typing import Generic, TypeVar, cast

_BYTES_IN_MEMORY = 16_000_000
Value = TypeVar("Value")


class Spool(Generic[Value]):
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 (closed with the spool)
        weakref.finalize(self, self._file.close)

    def put(self, value: Value) -> int:
        """Store the value, and return the place at which `get` finds it."""
        place = self._file.seek(0, io.SEEK_END)
        pickle.dump(value, self._file)
        return place

    def get(self, place: int) -> Value:
        self._file.seek(place)
        return cast(Value, pickle.load(self._file))

"""A callable that is handed to `api.run`. It lives in the caller's process, for the length of that call."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from capscope.base.errors import InputError
from capscope.models.backends.function import CalledModel

SCHEME = "callable"
_lent: dict[str, Callable[..., Any]] = {}


class Handed(CalledModel):
    """Nothing tells whether a callable still behaves as it did, so each call of `api.run` has another model.
    `spec` is the callable's name and a mark of that call.
    """

    def identity(self) -> str:
        return self.spec

    def function(self) -> Callable[..., Any]:
        if self.spec not in _lent:
            raise InputError(
                f"the model {self.spec} was a Python object that was handed to `api.run`, and only that call "
                "could run it: call `api.run` again, or name a function's file as python:FILE.py:FUNCTION"
            )
        return _lent[self.spec]


@contextmanager
def lending(function: Callable[..., Any]) -> Iterator[str]:
    """Gives the name that it has as a model."""
    if isinstance(function, type):
        raise InputError(f"the model {function.__name__} is a class: pass an instance of it, or a method")
    inner = getattr(function, "func", function)
    name = getattr(inner, "__qualname__", type(inner).__name__).rpartition("<locals>.")[2].strip("<>")
    _lent[spec := f"{name}@{uuid.uuid4().hex[:12]}"] = function
    try:
        yield f"{SCHEME}:{spec}"
    finally:
        del _lent[spec]


def is_later_call(model: str, earlier: str) -> bool:
    """Whether two models are callables of one name, of two calls."""
    is_same = model.partition("@")[0] == earlier.partition("@")[0]
    return model.startswith(f"{SCHEME}:") and is_same and model != earlier

"""Checking what an analysis returns against its declaration."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import pyarrow as pa

from capscope.analyses.declaration import CAPTION_LIST, NOT_FINITE, Declaration
from capscope.analyses.registry import Found
from capscope.base.errors import InputError
from capscope.tasks.plan import Row

_PLAIN_TYPES: dict[str, type] = {"double": float, "boolean": bool, "varchar": str} | dict.fromkeys(
    ("bigint", "integer", "int", "smallint", "tinyint"), int
)


def checked_results(
    found: Found, answers: Iterable[Row | None] | None, expected: int | None
) -> Iterator[Row]:
    declared, count = found.declaration, 0
    is_listed = declared.level == "image"
    types = {c.name: c.type + "[]" * (is_listed and c.per_caption) for c in declared.columns if not c.sql}
    for count, answer in enumerate(() if answers is None else answers, 1):
        if answer is not None and not (isinstance(answer, dict) and answer.keys() <= types.keys()):
            columns = ", ".join(sorted(types))
            raise InputError(f"{declared.name} gave {answer!r:.120}, not a dict of its columns {columns}")
        if expected is not None and count > expected:
            raise InputError(f"{declared.name} gave more results than its {expected} items")
        if found.code and answer:
            lost = [name for name, one in answer.items() for _ in range(_not_finite(one))]
            answer = {n: _fitted(one, types[n], f"{n} of {declared.name}") for n, one in answer.items()}
            answer[NOT_FINITE] = lost
        yield answer or {}
    if expected is not None and count < expected:
        raise InputError(f"{declared.name} gave {count} results for {expected} items")


def _not_finite(value: Any) -> int:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return sum(map(_not_finite, value))
    return int(isinstance(value, float) and not math.isfinite(value))


def _fitted(value: Any, kind: str, column: str) -> Any:
    """Arrow would cut 2.5 to 2 and split a text into letters, and a NaN would take every mean with it."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if kind.endswith("[]"):
        if isinstance(value, list | tuple):
            return [_fitted(one, kind.removesuffix("[]"), column) for one in value]
    elif not (plain := _PLAIN_TYPES.get(kind.lower())):
        return value
    elif isinstance(value, str if plain is str else Real) and (plain is float or plain(value) == value):
        return plain(value)
    raise InputError(f"the column {column} has the type {kind}, and cannot hold {value!r:.80}")


def with_caption_list(declared: Declaration, answer: Row, count: int) -> Row:
    """An image's lists of per-caption values become one list of rows."""
    lists = {name: answer[name] for name in declared.stored(per_caption=True) if answer.get(name) is not None}
    if any(not isinstance(values, list | tuple) or len(values) != count for values in lists.values()):
        raise InputError(f"{declared.name} must give a list with one value a caption for {', '.join(lists)}")
    names, ranks = ["rank", *lists], range(1, count + 1)
    rows = [dict(zip(names, one, strict=True)) for one in zip(ranks, *lists.values(), strict=True)]
    return answer | {CAPTION_LIST: rows} if lists else answer


@contextmanager
def blaming_types(declared: Declaration) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError) as error:
        raise InputError(
            f"{declared.name} gave a value of another type than its column's: {error}"
        ) from error

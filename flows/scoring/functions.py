"""A user's plain function of a caption and its references, as a metric."""

from collections.abc import Callable, Mapping, Sequence
from math import isfinite
from numbers import Real
from statistics import fmean
from typing import Any

from capscope.base.errors import InputError
from capscope.flows.scoring.choice import Function

Row = dict[str, float | None]


def function_scores(
    name: str, function: Function, pairs: Sequence[tuple[str, Sequence[str]]], warn: Callable[[str], object]
) -> tuple[Row, list[Row]]:
    """The means, and each pair's values. It returns a number, None, or a dict of those by name."""
    answers = (function(caption, list(references)) for caption, references in pairs)
    given = [one if isinstance(one, Mapping) else {name: one} for one in answers]
    rows = [{key: _number(value, name) for key, value in one.items()} for one in given]
    means: Row = {}
    for key in dict.fromkeys(key for row in rows for key in row):
        values = [value for row in rows if (value := row.get(key)) is not None]
        means[key] = fmean(values) if values else None
        if lost := len(rows) - len(values):
            warn(f"values of {key} that are None, NaN or infinite, and count in no figure: {lost:,}")
    return means, rows


def _number(value: Any, name: str) -> float | None:
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is not None and not isinstance(value, Real):
        raise InputError(f"the metric {name} gave {value!r:.80}, which is no number or dict of numbers")
    return float(value) if value is not None and isfinite(value) else None

"""Finding runs by name, by a pattern of names or by a label, and putting them in order."""

import math
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from capscope.warehouse.earlier_runs import EARLIER
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import RunRecord, find_run, load_run, load_runs


class Series(NamedTuple):
    """Runs in the order of a table's rows, and the label that their curve goes by."""

    names: list[str]
    axis: str | None


def pick_runs(warehouse: Warehouse, words: Sequence[str]) -> list[str]:
    """Each word is a name, a pattern such as `ckpt-*`, or a label with a pattern such as `step=*`."""
    return list(dict.fromkeys(record.run for word in words for record in _found(warehouse, word)))


def pick_series(warehouse: Warehouse, words: Sequence[str], baseline: str | None = None) -> Series:
    """Two runs stay as they were named, the baseline first, since that decides the sign of a difference."""
    labels = {record.run: record.labels for word in words for record in _found(warehouse, word)}
    is_one_pattern = len(words) == 1 and baseline in (None, *labels)
    if baseline is not None and baseline not in labels:
        labels = {baseline: load_run(warehouse, baseline).labels} | labels
    named = [word.partition("=")[0] for word in words if "=" in word and word not in labels]
    names, axis = list(labels), axis_of(list(labels.values()), named)
    if (
        axis
        and names[2:]
        and not is_one_pattern
        and all(axis in labels[run] for run in {*names} - {baseline})
    ):
        names.sort(key=lambda run: (axis in labels[run], value_order(labels[run].get(axis, ""))))
    return Series(names, axis)


def axis_of(labels: Sequence[Mapping[str, str]], named: Sequence[str] = ()) -> str | None:
    """The first of the named labels that has two different numbers among the runs.

    Failing that, of those that are a number in every run with labels, the one that tells most runs apart.
    Among equals it takes whole numbers, and then the widest range: a step before an epoch or a loss.
    """
    labelled = [own for own in labels if own]
    numbers = {
        name: [value for own in labelled if (value := number_in(own.get(name, ""))) is not None]
        for name in sorted({name for own in labelled for name in own})
    }
    varying = {name: {*values} for name, values in numbers.items() if len({*values}) > 1}

    def merit(name: str) -> tuple[int, bool, float]:
        values = varying[name]
        return len(values), all(value.is_integer() for value in values), max(values) - min(values)

    unasked = max((name for name in varying if len(numbers[name]) == len(labelled)), key=merit, default=None)
    return next((name for name in named if name in varying), unasked)


def number_in(text: str) -> float | None:
    try:
        return value if math.isfinite(value := float(text)) else None
    except ValueError:
        return None


def natural_order(text: str) -> list[tuple[str, int]]:
    """ckpt-500 comes before ckpt-1000."""
    return [(letters, int(digits or -1)) for letters, digits in re.findall(r"(\D*)(\d{0,30})", text)]


def value_order(text: str) -> tuple[float, list[tuple[str, int]]]:
    """For the values of a label or of metadata: numbers by their size, and then words."""
    return (math.inf, natural_order(text)) if (value := number_in(text)) is None else (value, [])


def _found(warehouse: Warehouse, word: str) -> list[RunRecord]:
    matches = [] if find_run(warehouse, word) else _matching(load_runs(warehouse), word)
    return matches or [load_run(warehouse, word)]


def _matching(records: list[RunRecord], pattern: str) -> list[RunRecord]:
    """In the order of the label that the pattern names, then of their axis, then of their names."""
    label, equals, value = pattern.partition("=")
    found = [
        one
        for one in sorted(records, key=lambda one: natural_order(one.run))
        if fnmatchcase(one.run, pattern) or (label in one.labels and fnmatchcase(one.labels[label], value))
        if "earlier" in pattern or not EARLIER.search(one.run)
    ]
    keys = [name for name in (equals and label, axis_of([one.labels for one in found])) if name]
    return sorted(found, key=lambda one: [value_order(one.labels.get(name, "")) for name in keys])

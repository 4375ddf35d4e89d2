"""Finding runs by name, by a pattern of names or by a label."""

import math
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from capscope.warehouse.earlier_runs import EARLIER
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import RunRecord, find_run, load_run, load_runs


def pick_runs(warehouse: Warehouse, words: Sequence[str], baseline: str | None = None) -> list[str]:
    """Each word is a name, a pattern such as `ckpt-*`, or a label with a pattern such as `step=*`."""
    names = []
    for word in words:
        matches = [] if find_run(warehouse, word) else _matching(load_runs(warehouse), word)
        names += [record.run for record in matches or [load_run(warehouse, word)]]
    if baseline is not None and baseline not in names:
        names.insert(0, load_run(warehouse, baseline).run)
    return list(dict.fromkeys(names))


def axis_of(labels: Sequence[dict[str, str]]) -> tuple[str, list[float]] | None:
    """The first label, such as a step, that is a number in every run and not the same in all."""
    for name in labels[0]:
        try:
            values = [float(own.get(name, "")) for own in labels]
        except ValueError:
            continue
        if len({*values}) > 1 and all(map(math.isfinite, values)):
            return name, values
    return None


def natural_order(text: str) -> list[tuple[str, int]]:
    """ckpt-500 comes before ckpt-1000."""
    return [(letters, int(digits or -1)) for letters, digits in re.findall(r"(\D*)(\d{0,30})", text)]


def _matching(records: list[RunRecord], pattern: str) -> list[RunRecord]:
    label, _, value = pattern.partition("=")
    found = [
        one
        for one in sorted(records, key=lambda one: natural_order(one.run))
        if fnmatchcase(one.run, pattern) or (label in one.labels and fnmatchcase(one.labels[label], value))
        if "earlier" in pattern or not EARLIER.search(one.run)
    ]
    if found and (axis := axis_of([one.labels for one in found])):
        return [one for _, one in sorted(zip(axis[1], found, strict=True), key=lambda pair: pair[0])]
    return found

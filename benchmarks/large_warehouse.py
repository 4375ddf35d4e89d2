"""A commit, a small run and its publishing, among 10,000 parts and 50 runs, beside an empty warehouse.

A run checks only the parts that it reads.
"""

import statistics
import tempfile
import time
import uuid
import warnings
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.measuring import Result
from capscope.api import import_run
from capscope.formats.records import Caption
from capscope.tasks.outcomes import captioned
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.parts import commit
from capscope.warehouse.publish import publish
from capscope.warehouse.tables import OUTCOMES

_PARTS, _RUNS, _ROWS, _REPEATS = 10_000, 50, 20, 3


def run(data: Path, scale: float = 1.0) -> Iterator[Result]:
    """All the parts are of the table and basis that is committed to, which is the worst case."""
    parts, runs = round(_PARTS * scale), round(_RUNS * scale)
    with tempfile.TemporaryDirectory() as root:
        large = Warehouse.create(Path(root, "large"))
        for _ in range(parts):
            _commit(large)
        for _ in range(runs):
            _import(large)
        empties = [Warehouse.create(Path(root, str(number))) for number in range(3 * _REPEATS)]
        for name, work in {
            "a commit": _commit,
            "a small run's publishing": _publishing,
            "a small run": _import,
        }.items():
            pairs = [(work(empties.pop()), work(large)) for _ in range(_REPEATS)]
            medians = map(statistics.median, zip(*pairs, strict=True))
            yield Result(f"{name} among {parts:,} parts and {runs} runs", *medians, "the baseline is empty")


def _commit(warehouse: Warehouse) -> float:
    rows = [captioned(uuid.uuid4().hex, [Caption("a dog on a couch")], 1, 1, None) for _ in range(_ROWS)]
    start = time.perf_counter()
    commit(warehouse, OUTCOMES, "imported", rows)
    return time.perf_counter() - start


def _import(warehouse: Warehouse) -> float:
    name, start = uuid.uuid4().hex, time.perf_counter()
    said = {str(number): f"a dog named {name} on couch {number}" for number in range(_ROWS)}
    truth = {image: ["a brown dog lies on a sofa"] for image in said}
    with warnings.catch_warnings(action="ignore"):
        import_run(said, truth, name=name, warehouse=warehouse.root, executor="inline")
    return time.perf_counter() - start


def _publishing(warehouse: Warehouse) -> float:
    with patch("capscope.flows.pipeline.publish") as skipped:
        _import(warehouse)
    start = time.perf_counter()
    publish(*skipped.call_args.args)
    return time.perf_counter() - start

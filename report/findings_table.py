"""Every finding of the runs, by topic, without those that mean nothing for their kind of output."""

from collections.abc import Sequence
from typing import NamedTuple

from capscope.report.compare.side import Side
from capscope.report.reader import Row, RunReader
from capscope.report.relevance import declared_findings

_THESIS_TOPICS = {
    *("Novelty", "Overlap", "SPICE", "SPICE by kind", "Distinct set", "Selection", "Predictor", "Sentences")
}


class Topic(NamedTuple):
    """A row is a finding, with each run's own row of it, or None, under `cells`."""

    name: str
    rows: list[Row]
    is_added: bool


def topics(readers: Sequence[RunReader], sides: Sequence[Side]) -> tuple[list[Topic], list[Topic]]:
    """Those of the thesis, and the others. Its published values are of a dense captioner."""
    rows: dict[str, Row] = {}
    for place, (reader, side) in enumerate(zip(readers, sides, strict=True)):
        declared = declared_findings(side.snapshot)
        for name, row in reader.findings.items():
            is_dense = side.kind == "dense"
            if side.kind in declared[name].kinds and (is_dense or row["value"] is not None):
                kept = rows.setdefault(name, row | {"cells": [None] * len(sides), "published_as": None})
                kept["cells"][place] = row
                kept["published_as"] = kept["published_as"] or (row["published_as"] if is_dense else None)
    added = {name for side in sides for name in side.added}
    found: dict[tuple[bool, str], list[Row]] = {}
    for name, row in rows.items():
        is_of_thesis = name not in added and (row["topic"] in _THESIS_TOPICS or bool(row["published_as"]))
        found.setdefault((is_of_thesis, row["topic"]), []).append(row)
    thesis, others = (
        [
            Topic(name, own, any(row["finding"] in added for row in own))
            for (is_of_thesis, name), own in found.items()
            if is_of_thesis is wanted
        ]
        for wanted in (True, False)
    )
    return thesis, others

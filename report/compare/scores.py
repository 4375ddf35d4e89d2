"""The cells of a table of runs by metrics: values, intervals and corrected tests."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from capscope.analyses.finding import Finding
from capscope.base.errors import InputError
from capscope.report.compare.significance import (
    DECIMALS,
    LEVEL,
    Pair,
    corrected_p_values,
    swapped_differences,
)
from capscope.report.evidence import is_too_few
from capscope.warehouse.resampling import Figure, Figures, interval

Row = dict[str, Any]
Test = tuple[str | None, str, Pair]  # a group, a metric and two runs
MOST_DRAWS = 30_000_000
FAR_BEHIND = 0.15  # of the larger of two runs' values of a counterweight


class Group:
    """Each run's figures on the same images: all the shared ones, or those with one value of `--by`."""

    def __init__(self, name: str | None, sums: Sequence[Figures], resamples: int, seed: int) -> None:
        self.name, self.sums, self.image_count = name, sums, len(sums[0].image_ids)
        self.drawn = [one.resampled(resamples, seed) for one in sums]
        self.figures: list[dict[str, Figure]] = []
        for one, drawn in zip(sums, self.drawn, strict=True):
            counts = one.image_counts()
            self.figures.append(
                {
                    metric: Figure(value, counts[metric], *interval(drawn.get(metric), counts[metric]))
                    for metric, value in one.estimates().items()
                }
            )

    def difference(self, metric: str, first: int, second: int) -> tuple[float, float | None, float | None]:
        """Second minus first, with its interval."""
        a, b = (self.figures[run][metric].value for run in (first, second))
        drawn = None
        if metric in self.drawn[first] and metric in self.drawn[second]:
            drawn = (self.drawn[second][metric] - self.drawn[first][metric]).round(DECIMALS) + 0.0
        return round(b - a, DECIMALS) + 0.0, *interval(drawn)

    def ranking(self, finding: Finding) -> list[int]:
        """The runs that have a value, the best first."""
        have = {run: own[finding.name].value for run, own in enumerate(self.figures) if finding.name in own}
        return sorted(have, key=lambda run: round(have[run], DECIMALS), reverse=finding.better != "lower")

    def has_too_few(self, metric: str) -> bool:
        counts = (own[metric].image_count for own in self.figures if metric in own)
        return any(is_too_few(count, self.image_count) for count in counts)


@dataclass
class Table:
    """Against the best, every pair of runs counts as a comparison, since any run might have come out best."""

    runs: Sequence[str]
    findings: Sequence[Finding]
    groups: Sequence[Group]
    baseline: int | None
    footings: Mapping[str, Sequence[Hashable]]
    known: Mapping[str, Finding]  # also those that are no column, but were computed for the words around it
    p_values: Mapping[Test, float] = field(default_factory=dict)
    further_p_values: Mapping[Test, float] = field(default_factory=dict)

    @property
    def whole(self) -> Group:
        return self.groups[0]

    def is_ranked(self, name: str) -> bool:
        """Whether all the runs that have the finding are on one footing."""
        having = zip(self.footings[name], self.whole.figures, strict=True)
        return len({footing for footing, own in having if name in own}) < 2

    def differ(self, name: str, first: int, second: int) -> bool | None:
        """On all the images. None if they were not tested."""
        p_value = self.p_values.get((None, name, (min(first, second), max(first, second))))
        return None if p_value is None else p_value <= LEVEL

    def outweighing(self, group: Group, finding: Finding, order: Sequence[int]) -> int | None:
        """The run that the first of these is furthest behind in the counterweight, if that is far."""
        other = self.known.get(finding.counterweight)
        if not other or not order or other.name not in group.figures[order[0]]:
            return None
        leader, footings = order[0], self.footings[other.name]
        rival = next(
            run for run in group.ranking(other) if run in order and footings[run] == footings[leader]
        )
        gap, low, high = group.difference(other.name, leader, rival)
        larger = max(abs(group.figures[run][other.name].value) for run in (leader, rival))
        may_be_none = low is not None and high is not None and low <= 0 <= high
        return rival if abs(gap) > FAR_BEHIND * larger and not may_be_none else None

    def test(self, swaps: int, seed: int, unlike: set[str], *, with_further: bool) -> None:
        """`unlike` names the findings that the runs define differently, whose captions cannot be swapped.

        `with_further` also tests the findings that are no column, corrected for the columns and each other.
        """
        pairs = {one.name: self._pairs(one) for one in self.findings if one.name not in unlike}
        if (count := len(self.groups) * sum(map(len, pairs.values()))) * swaps > MOST_DRAWS:
            raise InputError(
                f"{count:,} comparisons of {swaps:,} resamples each pass the limit of {MOST_DRAWS:,} in all: "
                "name a --baseline, or fewer runs, --metrics or --resamples"
            )
        needed, random = (
            sorted(set().union(*pairs.values(), [(0, 1)] * with_further)),
            np.random.default_rng(seed),
        )
        drawn = {
            (group.name, name, pair): differences
            for group in self.groups
            for pair, name, differences in swapped_differences(group.sums, needed, swaps, random)
            if (pair in pairs[name] if name in pairs else with_further and name not in unlike)
            and all(name in group.figures[run] for run in pair)
        }
        self.p_values = corrected_p_values({key: one for key, one in drawn.items() if key[1] in pairs})
        self.further_p_values = corrected_p_values(drawn) if with_further else {}

    def cells(self) -> list[Row]:
        return [
            self._cell(group, run, finding)
            for group in self.groups
            for run in range(len(self.runs))
            for finding in self.findings
            if finding.name in group.figures[run]
        ]

    def ties(self) -> list[list[str]]:
        """The tested pairs that nothing in the table tells apart."""
        tested = {pair for _, _, pair in self.p_values}
        apart = {pair for (_, _, pair), p_value in self.p_values.items() if p_value <= LEVEL}
        pairs = ([self.runs[first], self.runs[second]] for first, second in sorted(tested - apart))
        return [pair for pair in pairs if pair[0] != pair[1]]

    def _pairs(self, finding: Finding) -> set[Pair]:
        footings = self.footings[finding.name]
        every = [(a, b) for a, b in combinations(range(len(self.runs)), 2) if footings[a] == footings[b]]
        if self.baseline is None and not self.is_ranked(finding.name):
            return set()
        if self.baseline is None and finding.better:
            return set(every)
        return {pair for pair in every if (self.baseline or 0) in pair}

    def _cell(self, group: Group, run: int, finding: Finding) -> Row:
        name, footings = finding.name, self.footings[finding.name]
        order, (value, image_count, low, high) = group.ranking(finding), group.figures[run][name]
        top = order[0] if finding.better and self.is_ranked(name) else None
        has_best = top is not None and len(order) > 1 and not group.has_too_few(name)
        has_best = has_best and self.outweighing(group, finding, order) is None
        cell = {"group": group.name, "run": self.runs[run], "metric": name, "value": value}
        cell |= {
            "low": low,
            "high": high,
            "is_best": has_best and not group.difference(name, order[0], run)[0],
        }
        against = (top or 0) if self.baseline is None else self.baseline
        test: Row = dict.fromkeys(
            ("against", "difference", "difference_low", "difference_high", "p_value", "differs")
        )
        is_alike = self.is_ranked(name) or (self.baseline is not None and footings[against] == footings[run])
        if against != run and name in group.figures[against] and is_alike:
            p_value = self.p_values.get((group.name, name, (min(run, against), max(run, against))))
            differs = p_value and p_value <= LEVEL
            found = self.runs[against], *group.difference(name, against, run), p_value, differs
            test = dict(zip(test, found, strict=True))
        cause = group.figures[run].get(finding.caveat[0]) if finding.caveat else None
        caveat = (
            finding.caveat
            and cause
            and cause.value
            and finding.caveat[1].replace("{}", f"{cause.value:,.0f}")
        )
        return cell | test | {"image_count": image_count, "caveat": caveat or None}

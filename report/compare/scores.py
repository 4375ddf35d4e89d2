"""The cells of a table of runs by metrics: values, intervals and corrected tests."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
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
from capscope.warehouse.resampling import Figures, interval

Row = dict[str, Any]
MOST_DRAWS = 30_000_000


class Group:
    """Each run's figures on the same images: all the shared ones, or those with one value of `--by`."""

    def __init__(self, name: str | None, figures: Sequence[Figures], resamples: int, seed: int) -> None:
        self.name, self.figures, self.image_count = name, figures, len(figures[0].image_ids)
        self.values = [one.estimates() for one in figures]
        self.drawn = [one.resampled(resamples, seed) for one in figures]

    def difference(self, metric: str, first: int, second: int) -> tuple[float, np.ndarray | None]:
        """Second minus first, and the same in each resample."""
        difference = round(self.values[second][metric] - self.values[first][metric], DECIMALS) + 0.0
        if metric not in self.drawn[first] or metric not in self.drawn[second]:
            return difference, None
        return difference, (self.drawn[second][metric] - self.drawn[first][metric]).round(DECIMALS) + 0.0

    def best(self, finding: Finding) -> int | None:
        have = {run: own[finding.name] for run, own in enumerate(self.values) if finding.name in own}
        if not finding.better or not have:
            return None
        return (max if finding.better == "higher" else min)(have, key=lambda run: round(have[run], DECIMALS))


@dataclass
class Table:
    """Against the best, every pair of runs counts as a comparison, since any run might have come out best."""

    runs: Sequence[str]
    findings: Sequence[Finding]
    groups: Sequence[Group]
    baseline: int | None
    footings: Mapping[str, Sequence[Hashable]]

    def is_ranked(self, name: str) -> bool:
        """Whether all the runs that have the finding are on one footing."""
        having = zip(self.footings[name], self.groups[0].values, strict=True)
        return len({footing for footing, own in having if name in own}) < 2

    def test(self, swaps: int, seed: int, unlike: set[str]) -> None:
        """`unlike` names the findings that the runs define differently, whose captions cannot be swapped."""
        pairs = {one.name: self._pairs(one) for one in self.findings if one.name not in unlike}
        if (count := len(self.groups) * sum(map(len, pairs.values()))) * swaps > MOST_DRAWS:
            raise InputError(
                f"{count:,} comparisons of {swaps:,} resamples each pass the limit of {MOST_DRAWS:,} in all: "
                "name a --baseline, or fewer runs, --metrics or --resamples"
            )
        needed, random = sorted(set().union(*pairs.values())), np.random.default_rng(seed)
        self.p_values: Mapping[tuple[str | None, str, Pair], float] = corrected_p_values(
            {
                (group.name, name, pair): differences
                for group in self.groups
                for pair, name, differences in swapped_differences(group.figures, needed, swaps, random)
                if pair in pairs.get(name, ()) and all(name in group.values[run] for run in pair)
            }
        )

    def cells(self) -> list[Row]:
        return [
            self._cell(group, run, finding)
            for group in self.groups
            for run in range(len(self.runs))
            for finding in self.findings
            if finding.name in group.values[run]
        ]

    def ties(self) -> list[list[str]]:
        """The tested pairs that nothing in the table tells apart."""
        tested = {pair for _, _, pair in self.p_values}
        apart = {pair for (_, _, pair), p_value in self.p_values.items() if p_value <= LEVEL}
        return [[self.runs[first], self.runs[second]] for first, second in sorted(tested - apart)]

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
        best = group.best(finding) if self.is_ranked(name) else None
        low, high = interval(group.drawn[run].get(name))
        cell = {"group": group.name, "run": self.runs[run], "metric": name, "value": group.values[run][name]}
        cell |= {
            "low": low,
            "high": high,
            "is_best": best is not None and not group.difference(name, best, run)[0],
        }
        against = (best or 0) if self.baseline is None else self.baseline
        test: Row = dict.fromkeys(
            ("against", "difference", "difference_low", "difference_high", "p_value", "differs")
        )
        is_alike = self.is_ranked(name) or (self.baseline is not None and footings[against] == footings[run])
        if against != run and name in group.values[against] and is_alike:
            difference, drawn = group.difference(name, against, run)
            p_value = self.p_values.get((group.name, name, (min(run, against), max(run, against))))
            found = self.runs[against], difference, *interval(drawn), p_value, p_value and p_value <= LEVEL
            test = dict(zip(test, found, strict=True))
        return cell | test

"""Paired tests of many differences at once.

Two equal systems could as well have swapped their captions of any image. So each difference is set against
those that random swaps give (approximate randomisation), and the whole table is corrected together by
Westfall and Young's step-down maxT. Unlike Bonferroni's rule, that does not count BLEU-3 and BLEU-4, or two
pairs that share a run, as separate chances.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

import numpy as np

from capscope.warehouse.resampling import Sums

LEVEL = 0.05
# Parallel sums of equal numbers differ in their last bits.
DECIMALS = 11
_DRAWS_AT_ONCE = 2_000_000
Pair = tuple[int, int]
_Key = TypeVar("_Key")


class Additive(Protocol):
    """Figures that follow from sums over images."""

    image_ids: list[str]

    def sums(self, weights: np.ndarray) -> Sums: ...

    def of_sums(self, sums: Sums) -> dict[str, np.ndarray]: ...


def swapped_differences(
    runs: Sequence[Additive], pairs: Sequence[Pair], swaps: int, random: np.random.Generator
) -> Iterator[tuple[Pair, str, np.ndarray]]:
    """For each pair and figure, second minus first: as the runs are, and then after each random swap."""
    count = len(runs[0].image_ids)
    step = max(1, _DRAWS_AT_ONCE // count)
    blocks = [[run.sums(np.zeros((1, count))) for run in runs]]
    for start in range(0, swaps, step):
        weights = random.integers(2, size=(min(step, swaps - start), count)).astype(float)
        blocks.append([run.sums(weights) for run in runs])
    given = [_stacked(own) for own in zip(*blocks, strict=True)]
    partners = defaultdict(list)
    for first, second in pairs:
        partners[first].append(second)
        partners[second].append(first)
    mixed = {}
    for own, others in partners.items():
        kept = {term: whole - given[own][term] for term, whole in runs[own].sums(np.ones((1, count))).items()}
        mixtures = [{term: kept[term] + given[other].get(term, 0) for term in kept} for other in others]
        figures = runs[own].of_sums(_stacked(mixtures))
        for place, other in enumerate(others):
            mixed[own, other] = {name: rows.reshape(len(others), -1)[place] for name, rows in figures.items()}
    for first, second in pairs:
        for name in mixed[first, second].keys() & mixed[second, first].keys():
            yield (
                (first, second),
                name,
                (mixed[second, first][name] - mixed[first, second][name]).round(DECIMALS),
            )


def corrected_p_values(differences: Mapping[_Key, np.ndarray]) -> dict[_Key, float]:
    """Two-sided. The chance that any true tie gets a p-value of at most `LEVEL` is about `LEVEL`."""
    sizes = {key: _standardised(one) for key, one in differences.items() if np.isfinite(one[0])}
    order = sorted(sizes, key=lambda key: sizes[key][0])
    largest, alone = np.zeros(1), []
    for key in order:
        largest = np.maximum(largest, sizes[key])
        alone.append(np.mean(largest >= sizes[key][0] * (1 - 1e-6)))
    return dict(zip(order[::-1], np.maximum.accumulate(alone[::-1]).tolist(), strict=True))


def _standardised(differences: np.ndarray) -> np.ndarray:
    # A swap that leaves a figure undefined counts against the claim of a difference.
    sizes = np.abs(np.where(np.isnan(differences), differences[0], differences))
    return sizes / (np.sqrt(np.mean(sizes**2)) or 1)


def _stacked(pieces: Sequence[Sums]) -> Sums:
    return {term: np.vstack([piece[term] for piece in pieces]) for term in pieces[0]}

"""Scores a selection beside the oracle and the simple ways to cut a set of captions down."""

import random
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from capscope.metrics.overlap import content_words
from capscope.metrics.selection.coverage import Coverage, Selection
from capscope.metrics.selection.signature import CURVE_SIZES
from capscope.metrics.spice.graph import SceneTuple
from capscope.metrics.spice.scoring import References

_content_words = lru_cache(maxsize=1 << 15)(content_words)


class Subsets(NamedTuple):
    """One image's subsets.

    Attributes:
        oracle: the 0-based positions of the captions chosen with the references, in the order of choosing.
        scores: each method's subset's size and SPICE.
        curves: each method's SPICE at `CURVE_SIZES`. Where captions run out, the last value repeats.
    """

    oracle: list[int]
    scores: dict[str, tuple[int, float]]
    curves: dict[str, list[float]]


def compare_subsets(
    texts: Sequence[str], tuples: Sequence[Sequence[SceneTuple]], references: References, selection: Selection
) -> Subsets:
    """Score the selected subset, the oracle's, three baselines of the selected size, and de-duplication.

    Args:
        texts: one image's captions, best first.
        tuples: each caption's.
    """

    @cache
    def score(stated: frozenset[SceneTuple]) -> float:
        return references.counts(stated).f

    def scored(positions: Sequence[int]) -> tuple[int, float]:
        return len(positions), score(frozenset(chain.from_iterable(map(tuples.__getitem__, positions))))

    coverage = Coverage(tuples)
    is_held = np.array(list(map(references.supports, coverage.tuples)), dtype=float)
    oracle = coverage.choose(is_held, references.counts(()).fn)
    orders = {
        "selected": selection.order,
        "oracle": oracle.order,
        "top_k": list(range(len(texts))),
        "deduplicated_top_k": _deduplicated(texts),
        "random": random.Random(ascii(list(texts))).sample(range(len(texts)), len(texts)),
    }
    sizes = dict.fromkeys(orders, selection.count) | {"oracle": oracle.count}
    scores = {method: scored(order[: sizes[method]]) for method, order in orders.items()}
    return Subsets(
        oracle.order[: oracle.count],
        scores | {"deduplicated": scored(orders["deduplicated_top_k"])},
        {method: [scored(order[:size])[1] for size in CURVE_SIZES] for method, order in orders.items()},
    )


def _deduplicated(texts: Sequence[str]) -> list[int]:
    firsts: dict[frozenset[str], int] = {}
    for position, text in enumerate(texts):
        firsts.setdefault(_content_words(text), position)
    return list(firsts.values())

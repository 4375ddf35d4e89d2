"""Compares a selector with the baselines over many images, with intervals from resampling the images."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from capscope.metrics.selection.coverage import MAX_CURVE_SIZE
from capscope.metrics.selection.examples import Example
from capscope.metrics.selection.selector import Selector
from capscope.metrics.selection.subsets import compare_subsets
from capscope.metrics.spice.scoring import References

_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A value and its 95 % percentile interval. NaN where it is undefined."""

    value: float
    low: float
    high: float


class MethodResult(NamedTuple):
    """Means over images. `ratio` is to the mean SPICE of all captions, and `lead` is the selector's."""

    captions: Estimate
    spice: Estimate
    ratio: Estimate
    lead: Estimate


class Evaluation(NamedTuple):
    """The methods of `compare_subsets`, `all`, and `best_top_k`: the first `best_k` captions of each image.

    That k is chosen on these very images, among 1 to 20, which favours the baseline.
    """

    images: int
    best_k: int
    methods: dict[str, MethodResult]


def evaluate_selector(selector: Selector, examples: Sequence[Example], *, seed: int = 0) -> Evaluation:
    """Every method is resampled by the same draws, so the intervals of ratios and leads are paired."""
    rows, tops = zip(*(_score_image(selector, example) for example in examples), strict=True)
    best = int(np.array(tops)[:, :, 1].mean(axis=0).argmax())
    for row, top in zip(rows, tops, strict=True):
        row["best_top_k"] = top[best]
    table = np.array([list(row.values()) for row in rows])
    random = np.random.default_rng(seed)
    draws = (random.integers(len(table), size=len(table)) for _ in range(_RESAMPLES))
    means = np.array([table.mean(axis=0), *(table[draw].mean(axis=0) for draw in draws)])
    sizes, scores = (dict(zip(rows[0], columns, strict=True)) for columns in means.T)
    whole = np.where(scores["all"] > 0, scores["all"], np.nan)
    methods = {
        method: MethodResult(*map(_estimate, (sizes[method], own, own / whole, scores["selected"] - own)))
        for method, own in scores.items()
    }
    return Evaluation(len(examples), best + 1, methods)


def _score_image(
    selector: Selector, example: Example
) -> tuple[dict[str, tuple[int, float]], list[tuple[int, float]]]:
    captions, tuples, truth, _ = example
    references = References(truth)

    def top(size: int) -> tuple[int, float]:
        return len(tuples[:size]), references.counts(chain(*tuples[:size])).f

    texts = [caption.text for caption in captions]
    scores = compare_subsets(texts, tuples, references, selector.select(captions, tuples)).scores
    return {"all": top(len(tuples))} | scores, [top(size + 1) for size in range(MAX_CURVE_SIZE)]


def _estimate(values: np.ndarray) -> Estimate:
    """The first value is the images' own, and the others are the resamples'."""
    return Estimate(float(values[0]), *np.percentile(values[1:], (2.5, 97.5)).tolist())

"""What can be known of a caption from its image's other captions, for the predictor of the distinct set."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from capscope.formats.records import Caption
from capscope.metrics.selection.coverage import Coverage
from capscope.metrics.selection.evidence import relative_areas, relative_scores
from capscope.metrics.selection.network import kinds
from capscope.metrics.selection.selector import Selector
from capscope.metrics.spice.graph import SceneTuple

FEATURES = (
    *("rank", "captions", "score", "area", "left", "top", "right", "bottom"),
    *("tuples", "mean_support", "expected_hits"),
    *("own_objects", "own_attributes", "own_relations", "own_expected_hits", "own_best_chance"),
    *("expected_spice", "expected_delta"),
)

_shipped = cache(Selector.load)


def caption_features(
    captions: Sequence[Caption], tuples: Sequence[Sequence[SceneTuple]], size: tuple[int, int] | None = None
) -> np.ndarray:
    """A row of `FEATURES` for each of one image's captions, which come best first. No value is NaN.

    A caption's own tuples are those that no other caption states: only they can make it distinct. Chances
    are the shipped selector's. Corners are shares of `size`, or else of the boxes' extent.
    """
    if not captions:
        return np.zeros((0, len(FEATURES)), np.float32)
    selector, coverage = _shipped(), Coverage(tuples)
    chances, states = selector.chances(captions, coverage), coverage.states
    supports, counts = states.sum(axis=0), states.sum(axis=1)
    own = states * (supports == 1)
    own_hits, total = own @ chances, len(chances) + selector.reference_size
    expected = 2 * chances.sum() / total
    columns = [
        np.log1p(np.arange(len(captions))),
        np.full(len(captions), np.log(len(captions))),
        relative_scores(captions),
        relative_areas(captions),
        _corners(captions, size),
        counts,
        states @ np.log(supports) / np.maximum(counts, 1),
        states @ chances,
        own @ kinds(coverage.tuples),
        own_hits,
        (own * chances).max(axis=1, initial=0),
        np.full(len(captions), expected),
        expected - 2 * (chances.sum() - own_hits) / (total - own.sum(axis=1)),
    ]
    return np.column_stack(columns).astype(np.float32)


def _corners(captions: Sequence[Caption], size: tuple[int, int] | None) -> np.ndarray:
    """A caption without a box is about the whole image."""
    corners = np.array([caption.box or (np.nan,) * 4 for caption in captions], dtype=float)
    corners[:, 2:] += corners[:, :2]
    has_box = np.isfinite(corners).all(axis=1, keepdims=True)
    extent = np.array(size or corners[:, 2:].max(axis=0, initial=0, where=has_box), dtype=float)
    return np.where(has_box, corners / np.tile(np.where(extent > 0, extent, 1), 2), (0, 0, 1, 1)).clip(0, 1)

"""What an image's own captions say for each tuple: support, rank, score and box."""

from collections.abc import Sequence

import numpy as np

from capscope.formats.records import Caption

EVIDENCE_COLUMNS = 4
_RANK_OFFSET = 3.0


def support(states: np.ndarray) -> np.ndarray:
    """Each tuple's captions, counted so that the first is 1 and later ones ever less."""
    return _RANK_OFFSET / (_RANK_OFFSET + np.arange(len(states))) @ states


def tuple_evidence(captions: Sequence[Caption], states: np.ndarray) -> np.ndarray:
    """A row for each tuple: its support, its first rank, and its captions' mean score and box area."""
    means = np.column_stack([relative_scores(captions), relative_areas(captions)]).T @ states / states.sum(0)
    return np.column_stack([np.log(support(states)), np.log(_RANK_OFFSET + states.argmax(axis=0)), *means])


def relative_scores(captions: Sequence[Caption]) -> np.ndarray:
    """Scores standardised within the image, so that their scale does not matter. A missing one is 0."""
    return _standardised(np.array([caption.score for caption in captions], dtype=float))


def relative_areas(captions: Sequence[Caption]) -> np.ndarray:
    """The logarithms of the boxes' areas, standardised within the image. A missing or empty box is 0."""
    areas = np.array([caption.box and caption.box.w * caption.box.h for caption in captions], dtype=float)
    return _standardised(np.log(np.where(areas > 0, areas, np.nan)))


def _standardised(values: np.ndarray) -> np.ndarray:
    is_known = np.isfinite(values)
    known = values[is_known]
    standardised = np.zeros(len(values))
    if len(known) and known.min() < known.max():
        known /= np.abs(known).max()  # keeps the squares finite
        standardised[is_known] = (known - known.mean()) / known.std()
    return standardised

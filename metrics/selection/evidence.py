"""What an image's own captions say for each tuple: support, rank, score and box."""

from collections.abc import Sequence

import numpy as np

from capscope.formats.records import Caption

EVIDENCE_COLUMNS = 3
_RANK_OFFSET = 4.0


def tuple_evidence(captions: Sequence[Caption], states: np.ndarray) -> np.ndarray:
    """A row for each tuple: its support, and its captions' mean score and mean box area.

    Support counts the captions that state the tuple, later ones ever less. A tuple that none states has 0s.
    """
    support = _RANK_OFFSET / (_RANK_OFFSET + np.arange(len(states))) @ states
    # A long list repeats everything more, so part of its length is taken out.
    support /= np.sqrt(np.linalg.norm(support))
    means = np.array([relative_scores(captions), relative_areas(captions)]) @ states / states.sum(axis=0)
    return np.column_stack([support, *means])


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

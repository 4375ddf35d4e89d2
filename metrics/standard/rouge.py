"""ROUGE-L (Lin 2004), with the best precision and the best recall among the references."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import LCSseq

from capscope.metrics.standard.ngrams import Batch

_BETA = 1.2


def rouge_l(batch: Batch) -> np.ndarray:
    """Each image's score. A corpus's is their mean."""
    return np.fromiter(map(_score, batch.candidates, batch.references), float)


def _score(candidate: str, references: Sequence[str]) -> float:
    # As in pycocoevalcap, a no-break space does not split here, and an empty caption is one empty word.
    words = candidate.split(" ")
    precision = recall = 0.0
    for reference in references:
        other = reference.split(" ")
        common = LCSseq.similarity(words, other)
        precision, recall = max(precision, common / len(words)), max(recall, common / len(other))
    return (1 + _BETA**2) * precision * recall / (recall + _BETA**2 * precision) if precision else 0.0

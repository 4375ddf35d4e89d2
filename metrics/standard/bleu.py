"""BLEU-1 to 4 (Papineni et al. 2002), with the closest reference's length."""

from collections.abc import Mapping

import numpy as np

from capscope.metrics.standard.ngrams import ORDERS, Batch

# pycocoevalcap's guards against zero. They show in an image's score: no shared 4-gram gives 1e-5 or so.
_ABOVE, _BELOW = 1e-15, 1e-9


def bleu_statistics(batch: Batch) -> dict[str, np.ndarray]:
    """Counts for each image. Their sums over any images give the BLEU of those."""
    lengths = batch.candidate_lengths
    statistics = {"bleu_candidate_length": lengths, "bleu_reference_length": _closest_lengths(batch)}
    for order, grams in zip(ORDERS, batch.grams(), strict=True):
        allowed = np.zeros_like(grams.candidates.times)
        np.maximum.at(allowed, grams.shared_candidates, grams.references.times[grams.shared_references])
        clipped = np.minimum(grams.candidates.times, allowed)
        matches = np.bincount(grams.candidates.caption, clipped, len(lengths))
        statistics[f"bleu_matches_{order}"] = matches.astype(np.int64)
        statistics[f"bleu_ngrams_{order}"] = np.maximum(lengths - order + 1, 0)
    return statistics


def bleu_scores(statistics: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """From images' statistics their own scores, and from the sums the corpus's."""
    ratio = (statistics["bleu_candidate_length"] + _ABOVE) / (statistics["bleu_reference_length"] + _BELOW)
    brevity = np.exp(np.minimum(1 - 1 / ratio, 0))
    precisions = [
        (statistics[f"bleu_matches_{order}"] + _ABOVE) / (statistics[f"bleu_ngrams_{order}"] + _BELOW)
        for order in ORDERS
    ]
    products = np.cumprod(precisions, axis=0)
    return {f"bleu_{order}": brevity * products[order - 1] ** (1 / order) for order in ORDERS}


def _closest_lengths(batch: Batch) -> np.ndarray:
    """Of two references that are equally close, the shorter counts."""
    images, lengths = batch.reference_images, batch.reference_lengths
    ranked = np.lexsort((lengths, np.abs(lengths - batch.candidate_lengths[images]), images))
    return lengths[ranked[np.searchsorted(images, np.arange(len(batch.candidates)))]]

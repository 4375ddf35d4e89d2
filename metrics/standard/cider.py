"""CIDEr-D (Vedantam et al. 2015)."""

from collections.abc import Iterable, Sequence

import numpy as np

from capscope.base.errors import InputError
from capscope.metrics.standard.ngrams import ORDERS, Batch, Grams, Tally, owners

_SIGMA = 6.0


def cider_scores(
    candidates: Sequence[str],
    references: Sequence[Sequence[str]],
    corpus: Iterable[Sequence[str]] | None = None,
) -> np.ndarray:
    """Each image's score; a corpus's is their mean.

    Args:
        corpus: Images' captions to count document frequencies in. By default `references`.
    """
    return cider_d(Batch(candidates, references, corpus))


def cider_d(batch: Batch) -> np.ndarray:
    if not batch.candidates:
        return np.zeros(0)
    documents = batch.references if batch.corpus is None else batch.corpus
    if not documents:
        raise InputError("the corpus for CIDEr has no captions")
    document_of, images = owners(documents), batch.reference_images
    similarity = np.zeros(len(images))
    for grams in batch.grams():
        counted = grams.references if batch.corpus is None else grams.corpus
        rarity = np.log(len(documents) / np.maximum(_frequencies(counted, document_of, grams.size), 1))
        similarity += _clipped_cosines(grams, rarity, batch)
    # pycocoevalcap measures length in bigrams, which differs only for an empty caption, whose score is 0.
    excess = batch.candidate_lengths[images] - batch.reference_lengths
    similarity *= np.exp(-(excess**2) / (2 * _SIGMA**2))
    return 10 / len(ORDERS) * np.bincount(images, similarity) / np.bincount(images)


def _frequencies(tally: Tally, document_of: np.ndarray, size: int) -> np.ndarray:
    keys = np.sort(document_of[tally.caption] * size + tally.gram)
    return np.bincount(keys[np.diff(keys, prepend=-1) > 0] % size, minlength=size)


def _clipped_cosines(grams: Grams, rarity: np.ndarray, batch: Batch) -> np.ndarray:
    """For each reference, the similarity of its tf-idf vector to its candidate's."""
    images = batch.reference_images
    own, other = (tally.times * rarity[tally.gram] for tally in (grams.candidates, grams.references))
    own_squares = np.bincount(grams.candidates.caption, own**2, len(batch.candidates))
    norms = np.sqrt(own_squares[images] * np.bincount(grams.references.caption, other**2, len(images)))
    own, other = own[grams.shared_candidates], other[grams.shared_references]
    sharers = grams.references.caption[grams.shared_references]
    return np.bincount(sharers, np.minimum(own, other) * other, len(images)) / np.where(norms, norms, 1)

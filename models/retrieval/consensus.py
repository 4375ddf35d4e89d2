"""Picks, of several captions, the one that agrees most with the others (after Devlin et al. 2015)."""

import zlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from capscope.formats.text import words
from capscope.metrics.standard.ngrams import ORDERS

_LENGTH_SIGMA = 6.0


class GramCounts(NamedTuple):
    """The sorted hashes of the n-grams that several images share, and in how many of all images each is."""

    grams: np.ndarray
    counts: np.ndarray
    image_count: np.ndarray


def count_grams(references: Sequence[Sequence[str]]) -> GramCounts:
    per_image = [
        np.array(list({gram for caption in captions for gram, _ in _grams(words(caption))}), np.int64)
        for captions in references
    ]
    grams, counts = np.unique(np.concatenate(per_image), return_counts=True)
    return GramCounts(grams[counts > 1], counts[counts > 1].astype(np.int32), np.array([len(references)]))


class Consensus:
    """Agreement is like CIDEr's: the cosine of tf-idf vectors of n-grams, lessened by unequal lengths."""

    def __init__(self, counts: GramCounts) -> None:
        # A last row, past every hash, stands for the n-grams that a single image has.
        self._grams = np.append(counts.grams, 2**32)
        self._rarities = np.log((counts.image_count + 1) / np.append(counts.counts, 1))

    def choose(self, captions: Sequence[str], votes: np.ndarray) -> int:
        """The place of the caption whose agreement with the others, weighted by their votes, is highest."""
        return int((self._agreement(captions) @ votes).argmax())

    def _agreement(self, captions: Sequence[str]) -> np.ndarray:
        said = list(map(words, captions))
        rows, grams, orders, times = np.array(
            [
                (row, *gram, times)
                for row, one in enumerate(said)
                for gram, times in Counter(_grams(one)).items()
            ]
        ).T
        places = np.searchsorted(self._grams, grams)
        rarity = self._rarities[np.where(self._grams[places] == grams, places, -1)]
        # Repeats count once, or "a ... a ... a" would agree with everything.
        groups = rows * len(ORDERS) + orders - 1
        norms = np.sqrt(np.bincount(groups, (times * rarity) ** 2))
        vectors = csr_array((rarity / norms[groups], (rows, np.unique(grams, return_inverse=True)[1])))
        lengths = np.array(list(map(len, said)))
        agreement = (vectors @ vectors.T).toarray()
        np.fill_diagonal(agreement, 0)
        return agreement * np.exp(-((lengths[:, None] - lengths) ** 2) / (2 * _LENGTH_SIGMA**2))


def _grams(said: list[str]) -> list[tuple[int, int]]:
    """Each n-gram's hash and order."""
    return [
        (zlib.crc32(" ".join(said[start : start + order]).encode()), order)
        for order in ORDERS
        for start in range(len(said) - order + 1)
    ]

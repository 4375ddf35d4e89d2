"""CIDEr-D (Vedantam et al. 2015)."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from capscope.base.errors import InputError
from capscope.metrics.standard.ngrams import ORDERS, Tally, Words, check_pairs, owners, places_in, tokenised
from capscope.metrics.standard.tokeniser import tokenise

_SIGMA = 6.0


class _Vectors(NamedTuple):
    """The references' tf-idf vectors of one order."""

    keys: np.ndarray  # of the n-grams, as `Words` has them
    rarity: np.ndarray  # by n-gram, and last for one that nobody has
    norms: np.ndarray  # by reference
    # A row for each n-gram of each reference, sorted by image and n-gram:
    image_grams: np.ndarray
    references: np.ndarray
    weights: np.ndarray


def cider_scores(
    candidates: Sequence[str],
    references: Sequence[Sequence[str]],
    corpus: Iterable[Sequence[str]] | None = None,
) -> np.ndarray:
    """Each image's score; a corpus's is their mean.

    Args:
        corpus: Images' captions to count document frequencies in. By default `references`.
    """
    check_pairs(candidates, references)
    if not candidates:
        return np.zeros(0)
    cider = Cider(tokenised(references), None if corpus is None else tokenised(corpus))
    return cider.scores(list(map(tokenise, candidates)), np.arange(len(candidates)))


class Cider:
    """Images' references, to score any candidates against. All texts are tokenised.

    Args:
        keeps_vectors: for many calls. Otherwise a call holds one order's vectors at a time.
    """

    def __init__(
        self,
        references: Sequence[Sequence[str]],
        corpus: Sequence[Sequence[str]] | None = None,
        *,
        keeps_vectors: bool = False,
    ) -> None:
        documents = references if corpus is None else corpus
        if not documents:
            raise InputError("the corpus for CIDEr has no captions")
        self._words = Words([*chain(*references), *chain(*corpus or [])])
        self._image_of, self._document_of = owners(references), owners(documents)
        self._document_count = len(documents)
        self._firsts = np.searchsorted(self._image_of, np.arange(len(references) + 1))
        self._kept = list(self._vectors()) if keeps_vectors else None

    def scores(self, candidates: Sequence[str], images: np.ndarray) -> np.ndarray:
        """`images` has the place of each candidate's image among the references."""
        said, firsts = Words(candidates), self._firsts[images]
        counts = self._firsts[images + 1] - firsts
        # A pair is a candidate and one of its references.
        paired, references = _spread(firsts, counts)
        first_pairs = np.cumsum(counts) - counts
        words = np.array([self._words.numbers.get(word, -1) for word in said.numbers], np.int64)
        known, similarity = words, np.zeros(len(paired))
        for order, (keys, tally), theirs in zip(
            ORDERS, said.grams(), self._kept or self._vectors(), strict=True
        ):
            if order > 1:
                heads, lasts = known[keys // said.base], words[keys % said.base]
                known = places_in(theirs.keys, np.where(lasts < 0, -1, heads * self._words.base + lasts))
            grams = known[tally.gram]
            own = tally.times * theirs.rarity[grams]
            wanted = np.where(grams < 0, -1, images[tally.caption] * len(theirs.keys) + grams)
            starts, ends = (np.searchsorted(theirs.image_grams, wanted, side) for side in ("left", "right"))
            rows, shared = _spread(starts, ends - starts)
            pairs = (first_pairs - firsts)[tally.caption[rows]] + theirs.references[shared]
            other = theirs.weights[shared]
            norms = (
                np.sqrt(np.bincount(tally.caption, own**2, len(images)))[paired] * theirs.norms[references]
            )
            clipped = np.bincount(pairs, np.minimum(own[rows], other) * other, len(paired))
            similarity += clipped / np.where(norms, norms, 1)
        # pycocoevalcap measures length in bigrams, which differs only for an empty caption, whose score is 0.
        excess = said.lengths[paired] - self._words.lengths[references]
        similarity *= np.exp(-(excess**2) / (2 * _SIGMA**2))
        return 10 / len(ORDERS) * np.bincount(paired, similarity) / counts

    def _vectors(self) -> Iterator[_Vectors]:
        count, end = len(self._image_of), len(self._words.lengths)
        for keys, tally in self._words.grams():
            own, documents = tally.of(0, count), tally.of(end - len(self._document_of), end)
            frequencies = _frequencies(documents, self._document_of, len(keys) + 1)
            rarity = np.log(self._document_count / np.maximum(frequencies, 1))
            weights = own.times * rarity[own.gram]
            image_grams = self._image_of[own.caption] * len(keys) + own.gram
            rows = np.argsort(image_grams, kind="stable")
            norms = np.sqrt(np.bincount(own.caption, weights**2, count))
            yield _Vectors(keys, rarity, norms, image_grams[rows], own.caption[rows], weights[rows])


def _frequencies(tally: Tally, document_of: np.ndarray, size: int) -> np.ndarray:
    keys = np.sort(document_of[tally.caption] * size + tally.gram)
    return np.bincount(keys[np.diff(keys, prepend=-1) > 0] % size, minlength=size)


def _spread(starts: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every member of some ranges: which range it is of, and its value."""
    ranges = np.repeat(np.arange(len(starts)), counts)
    return ranges, np.arange(len(ranges)) + (starts - np.cumsum(counts) + counts)[ranges]

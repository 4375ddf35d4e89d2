"""The n-grams of many captions at once, as arrays."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from capscope.base.errors import InputError
from capscope.metrics.standard.tokeniser import tokenise

ORDERS = (1, 2, 3, 4)


class Tally(NamedTuple):
    """How often each caption has each of its n-grams, sorted by caption and then by n-gram."""

    caption: np.ndarray
    gram: np.ndarray
    times: np.ndarray


class Grams(NamedTuple):
    """The n-grams of one order. The `shared` arrays pair a candidate's rows with its references'."""

    size: int
    candidates: Tally
    references: Tally
    corpus: Tally
    shared_candidates: np.ndarray
    shared_references: np.ndarray


class Batch:
    """One candidate and some references for each of several images, tokenised.

    `corpus` holds other images' captions, whose n-grams are numbered along with these.
    """

    def __init__(
        self,
        candidates: Sequence[str],
        references: Sequence[Sequence[str]],
        corpus: Iterable[Sequence[str]] | None = None,
    ) -> None:
        if len(candidates) != len(references) or not all(references):
            raise InputError("each candidate needs a list of at least one reference")
        self.candidates = list(map(tokenise, candidates))
        self.references = _tokenised(references)
        self.corpus = None if corpus is None else _tokenised(corpus)
        self.reference_images = owners(self.references)

    @property
    def candidate_lengths(self) -> np.ndarray:
        return self._words[1][: len(self.candidates)]

    @property
    def reference_lengths(self) -> np.ndarray:
        return self._words[1][len(self.candidates) :][: len(self.reference_images)]

    def grams(self) -> Iterator[Grams]:
        """One order after another, from single words up."""
        words, lengths = self._words
        captions = np.repeat(np.arange(len(lengths)), lengths)
        ends = np.cumsum(lengths)[captions]
        starts, grams = np.arange(len(words)), words
        for order in ORDERS:
            if order > 1:
                fits = starts + order <= ends[starts]
                starts = starts[fits]
                keys = grams[fits] * len(words) + words[starts + order - 1]
                grams = np.unique_inverse(keys).inverse_indices
            yield self._tallied(captions[starts], grams)

    def _tallied(self, captions: np.ndarray, grams: np.ndarray) -> Grams:
        size = int(grams.max(initial=0)) + 1
        keys, times = np.unique(captions * size + grams, return_counts=True)
        firsts = np.cumsum([0, len(self.candidates), len(self.reference_images)])
        cuts = np.searchsorted(keys, firsts[1:] * size)
        candidates, references, corpus = (
            Tally(part // size - first, part % size, part_times)
            for first, part, part_times in zip(
                firsts, np.split(keys, cuts), np.split(times, cuts), strict=True
            )
        )
        wanted = self.reference_images[references.caption] * size + references.gram
        places = np.searchsorted(keys[: cuts[0]], wanted)
        shared = np.flatnonzero(np.append(keys[: cuts[0]], -1)[places] == wanted)
        return Grams(size, candidates, references, corpus, places[shared], shared)

    @cached_property
    def _words(self) -> tuple[np.ndarray, np.ndarray]:
        """Every word's number, and every caption's length."""
        captions = [*self.candidates, *chain(*self.references), *chain(*self.corpus or [])]
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        words = map(numbers.__getitem__, chain.from_iterable(map(str.split, captions)))
        return np.fromiter(words, np.int64), np.fromiter(map(len, map(str.split, captions)), np.int64)


def owners(images: Sequence[Sequence[str]]) -> np.ndarray:
    """For each caption, the place of its image."""
    return np.repeat(np.arange(len(images)), np.fromiter(map(len, images), np.int64))


def _tokenised(images: Iterable[Sequence[str]]) -> list[list[str]]:
    return [list(map(tokenise, captions)) for captions in images]

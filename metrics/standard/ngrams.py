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

    def of(self, first: int, end: int) -> "Tally":
        """The rows of some captions, which are counted from the first."""
        rows = slice(*np.searchsorted(self.caption, [first, end]))
        return Tally(self.caption[rows] - first, self.gram[rows], self.times[rows])


class Words:
    """Tokenised captions, with a number for each distinct word."""

    def __init__(self, captions: Sequence[str]) -> None:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        words = map(numbers.__getitem__, chain.from_iterable(map(str.split, captions)))
        self._words = np.fromiter(words, np.int64)
        self.lengths = np.fromiter(map(len, map(str.split, captions)), np.int64)
        self.numbers = dict(numbers)
        self.base = len(numbers) or 1

    def grams(self) -> Iterator[tuple[np.ndarray, Tally]]:
        """For each order, its n-grams' keys and their tally. An n-gram's number is the place of its key,
        which is `base` times the number of the n-gram without its last word, plus that word's number.
        """
        captions = np.repeat(np.arange(len(self.lengths)), self.lengths)
        ends = np.cumsum(self.lengths)[captions]
        starts, grams, keys = np.arange(len(self._words)), self._words, np.arange(len(self.numbers))
        for order in ORDERS:
            if order > 1:
                fits = starts + order <= ends[starts]
                starts = starts[fits]
                keys, grams = np.unique_inverse(grams[fits] * self.base + self._words[starts + order - 1])
            size = len(keys) or 1
            rows, times = np.unique(captions[starts] * size + grams, return_counts=True)
            yield keys, Tally(*np.divmod(rows, size), times)


class Grams(NamedTuple):
    """The n-grams of one order. The `shared` arrays pair a candidate's rows with its references'."""

    candidates: Tally
    references: Tally
    shared_candidates: np.ndarray
    shared_references: np.ndarray


class Batch:
    """One candidate and some references for each of several images, tokenised."""

    def __init__(
        self, candidates: Sequence[str], references: Sequence[Sequence[str]], *, is_tokenised: bool = False
    ) -> None:
        check_pairs(candidates, references)
        self.candidates = candidates if is_tokenised else list(map(tokenise, candidates))
        self.references = references if is_tokenised else tokenised(references)
        self.reference_images = owners(self.references)

    @property
    def candidate_lengths(self) -> np.ndarray:
        return self._words.lengths[: len(self.candidates)]

    @property
    def reference_lengths(self) -> np.ndarray:
        return self._words.lengths[len(self.candidates) :]

    def grams(self) -> Iterator[Grams]:
        """One order after another, from single words up."""
        first, end = len(self.candidates), len(self._words.lengths)
        for keys, tally in self._words.grams():
            candidates, references = tally.of(0, first), tally.of(first, end)
            places = places_in(
                candidates.caption * len(keys) + candidates.gram,
                self.reference_images[references.caption] * len(keys) + references.gram,
            )
            shared = np.flatnonzero(places >= 0)
            yield Grams(candidates, references, places[shared], shared)

    @cached_property
    def _words(self) -> Words:
        return Words([*self.candidates, *chain(*self.references)])


def check_pairs(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> None:
    if len(candidates) != len(references) or not all(references):
        raise InputError("each candidate needs a list of at least one reference")


def places_in(ascending: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted value is, or -1."""
    if not len(ascending):
        return np.full(len(wanted), -1)
    places = np.minimum(np.searchsorted(ascending, wanted), len(ascending) - 1)
    return np.where(ascending[places] == wanted, places, -1)


def owners(images: Sequence[Sequence[str]]) -> np.ndarray:
    """For each caption, the place of its image."""
    return np.repeat(np.arange(len(images)), np.fromiter(map(len, images), np.int64))


def tokenised(images: Iterable[Sequence[str]]) -> list[list[str]]:
    return [list(map(tokenise, captions)) for captions in images]

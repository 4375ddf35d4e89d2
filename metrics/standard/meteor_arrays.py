"""Captions as the arrays that METEOR's compiled search reads."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from capscope.metrics.standard.meteor_words import describe, normalised
from capscope.metrics.standard.paraphrases import ParaphraseTable

_CONTENT_WEIGHT, _FUNCTION_WEIGHT = 0.75, 0.25


class Texts(NamedTuple):
    """Text `t` is `words[starts[t]:starts[t + 1]]`, and each `_starts` cuts a list in that way."""

    starts: np.ndarray
    words: np.ndarray
    # By word:
    stems: np.ndarray
    weights: np.ndarray
    synset_starts: np.ndarray
    synsets: np.ndarray
    # By place in `words`: the table's phrases that begin there, shortest first.
    phrase_starts: np.ndarray
    phrases: np.ndarray
    phrase_lengths: np.ndarray
    # By phrase: its paraphrases among the candidates' phrases, in the table's order.
    forward_starts: np.ndarray
    forward: np.ndarray
    # By phrase: the candidates' phrases that list it, and how early.
    backward_starts: np.ndarray
    backward: np.ndarray
    backward_ranks: np.ndarray


def encode(candidates: Sequence[str], references: Sequence[str], table: ParaphraseTable | None) -> Texts:
    """The candidates come first."""
    texts = list(map(normalised, chain(candidates, references)))
    numbers = {word: number for number, word in enumerate(set().union(*texts))}
    starts = _starts(list(map(len, texts)))
    words = np.fromiter(map(numbers.__getitem__, chain.from_iterable(texts)), np.int64, starts[-1])
    described = list(map(describe, numbers))
    synsets = np.fromiter(chain.from_iterable(word.synsets for word in described), np.int64)
    return Texts(
        starts,
        words,
        np.unique(np.array([word.stem for word in described], object), return_inverse=True)[1],
        np.array([_FUNCTION_WEIGHT if word.is_function_word else _CONTENT_WEIGHT for word in described]),
        _starts([len(word.synsets) for word in described]),
        np.unique(synsets, return_inverse=True)[1],
        *_phrases(table, list(numbers), words, starts, starts[len(candidates)]),
    )


def _phrases(
    table: ParaphraseTable | None,
    spelled: list[str],
    words: np.ndarray,
    starts: np.ndarray,
    first_reference: int,
) -> list[np.ndarray]:
    """Of the table's millions of pairs, only those that join a candidate's phrase and a reference's."""
    places = lengths = found = np.zeros(0, np.int64)
    if table:
        places, lengths, found = table.phrases(table.numbers(spelled)[words], starts)
    known, phrases = np.unique(found, return_inverse=True)
    own, other = (np.unique(phrases[side]) for side in (places < first_reference, places >= first_reference))

    def pairs(listing: np.ndarray, listed: np.ndarray) -> tuple[np.ndarray, ...]:
        if not table:
            return found, found, found
        firsts, seconds, ranks = table.pairs(known[listing], known[listed])
        return listing[firsts], listed[seconds], ranks

    def cut(owners: np.ndarray, count: int) -> np.ndarray:
        return _starts(np.bincount(owners, minlength=count))

    (forward_of, forward, _), (backward, backward_of, ranks) = pairs(other, own), pairs(own, other)
    by_place, by_phrase = np.argsort(places, kind="stable"), np.argsort(backward_of, kind="stable")
    return [
        *(cut(places, len(words)), phrases[by_place], lengths[by_place]),
        *(cut(forward_of, len(known)), forward),
        *(cut(backward_of, len(known)), backward[by_phrase], ranks[by_phrase]),
    ]


def _starts(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])

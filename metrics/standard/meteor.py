"""METEOR 1.5 for English (Denkowski and Lavie 2014)."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import mul
from pathlib import Path
from typing import NamedTuple

import numpy as np

from capscope.metrics.standard.alignment import Match, align, count_chunks
from capscope.metrics.standard.matching import Candidate
from capscope.metrics.standard.meteor_words import describe, normalised
from capscope.metrics.standard.ngrams import Batch
from capscope.metrics.standard.paraphrases import ParaphraseTable
from capscope.metrics.standard.signatures import meteor_name, meteor_signature
from capscope.metrics.standard.tokeniser import tokenise

_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGE_WEIGHTS = (1.0, 0.6, 0.8, 0.6)
_ROUNDING = 1e-12


class _Statistics(NamedTuple):
    """Words weigh 0.75, function words 0.25; a matched word's weight is multiplied by its stage's."""

    candidate_weight: float
    reference_weight: float
    candidate_matched_weight: float
    reference_matched_weight: float
    matched_words: float
    chunks: float

    def score(self) -> float:
        if not self.matched_words:
            return 0.0
        precision = self.candidate_matched_weight / self.candidate_weight
        recall = self.reference_matched_weight / self.reference_weight
        mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
        return mean * (1 - _GAMMA * (self.chunks / self.matched_words) ** _BETA)


_KEYS = [f"meteor_{field}" for field in _Statistics._fields]


class Meteor:
    """Scores by exact words, stems and synonyms and, given METEOR's table, by paraphrases."""

    def __init__(self, paraphrases: Path | None) -> None:
        self._paraphrases = paraphrases
        self.name = meteor_name(paraphrases)
        self.signature = meteor_signature(paraphrases)

    def score(self, candidate: str, references: Sequence[str]) -> float:
        """A caption's score against the reference that suits it best; 0 without any."""
        return self._best(tokenise(candidate), list(map(tokenise, references))).score() if references else 0.0

    def statistics(self, batch: Batch) -> dict[str, np.ndarray]:
        """Figures for each image. Their sums over any images give the METEOR of those."""
        rows = np.array(list(map(self._best, batch.candidates, batch.references)), float)
        columns = dict(zip(_KEYS, rows.reshape(-1, len(_KEYS)).T, strict=True))
        return columns | {"meteor_chunks": columns["meteor_chunks"].astype(np.int64)}

    @cached_property
    def _table(self) -> ParaphraseTable | None:
        return ParaphraseTable(self._paraphrases) if self._paraphrases else None

    def _best(self, tokens: str, references: Sequence[str]) -> _Statistics:
        """Searching is the slow part, so references that cannot beat the best so far are passed over."""
        candidate = Candidate(normalised(tokens), self._table)
        own = _weights(candidate.words)
        prospects = []
        for number, reference in enumerate(map(normalised, references)):
            options, other = candidate.matches(reference), _weights(reference)
            every_match = [(place, match) for place, matches in enumerate(options) for match in matches]
            prospects.append((_measure(every_match, 1, own, other).score(), -number, options, other))
        results: list[tuple[float, int, _Statistics]] = []
        for ceiling, precedence, options, other in sorted(prospects, reverse=True):
            if results and ceiling + _ROUNDING < max(results)[0]:
                break
            alignment = align(options)
            statistics = _measure(alignment, count_chunks(alignment), own, other)
            results.append((statistics.score(), precedence, statistics))
        return max(results)[2]


def meteor_scores(statistics: Mapping[str, np.ndarray]) -> np.ndarray:
    """From images' statistics their own scores, and from the sums the corpus's."""
    score = np.vectorize(lambda *figures: _Statistics(*figures).score(), otypes=[float])
    return score(*(statistics[key] for key in _KEYS))


def _weights(words: list[str]) -> list[float]:
    return [1 - _DELTA if word.is_function_word else _DELTA for word in map(describe, words)]


def _measure(
    matches: list[tuple[int, Match]], chunks: int, own: list[float], other: list[float]
) -> _Statistics:
    """A word in several matches counts with its best, so all possible matches give an upper bound."""
    own_credit, other_credit = [0.0] * len(own), [0.0] * len(other)
    for place, (stage, start, length, reference_length) in matches:
        credit = _STAGE_WEIGHTS[stage]
        for word in range(start, start + length):
            if own_credit[word] < credit:
                own_credit[word] = credit
        for word in range(place, place + reference_length):
            if other_credit[word] < credit:
                other_credit[word] = credit
    unmatched = own_credit.count(0.0) + other_credit.count(0.0)
    return _Statistics(
        sum(own),
        sum(other),
        sum(map(mul, own, own_credit)),
        sum(map(mul, other, other_credit)),
        (len(own) + len(other) - unmatched) / 2,
        # One chunk that covers both captions draws no penalty, in a corpus's sum either.
        0 if chunks == 1 and not unmatched else chunks,
    )

"""METEOR 1.5 for English (Denkowski and Lavie 2014)."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from capscope.metrics.standard.meteor_arrays import encode
from capscope.metrics.standard.ngrams import Batch
from capscope.metrics.standard.paraphrases import ParaphraseTable
from capscope.metrics.standard.signatures import meteor_name, meteor_signature
from capscope.metrics.standard.tokeniser import tokenise

# Words weigh 0.75, function words 0.25; a matched word's weight is multiplied by its stage's.
_KEYS = [
    "meteor_candidate_weight",
    "meteor_reference_weight",
    "meteor_candidate_matched_weight",
    "meteor_reference_matched_weight",
    "meteor_matched_words",
    "meteor_chunks",
]
_IMAGES_AT_ONCE = 5_000


class Meteor:
    """Scores by exact words, stems and synonyms and, given METEOR's table, by paraphrases."""

    def __init__(self, paraphrases: Path | None) -> None:
        self._paraphrases = paraphrases
        self.name = meteor_name(paraphrases)
        self.signature = meteor_signature(paraphrases)

    def score(self, candidate: str, references: Sequence[str]) -> float:
        """A caption's score against the reference that suits it best; 0 without any."""
        figures = self._figures([tokenise(candidate)], [list(map(tokenise, references))])
        return float(meteor_scores(dict(zip(_KEYS, figures[0], strict=True))))

    def statistics(self, batch: Batch) -> dict[str, np.ndarray]:
        """Figures for each image. Their sums over any images give the METEOR of those."""
        parts = (
            slice(at, at + _IMAGES_AT_ONCE) for at in range(0, len(batch.candidates) or 1, _IMAGES_AT_ONCE)
        )
        rows = np.concatenate(
            [self._figures(batch.candidates[part], batch.references[part]) for part in parts]
        )
        columns = dict(zip(_KEYS, rows.T, strict=True))
        return columns | {"meteor_chunks": columns["meteor_chunks"].astype(np.int64)}

    @cached_property
    def table(self) -> ParaphraseTable | None:
        return ParaphraseTable(self._paraphrases) if self._paraphrases else None

    def _figures(self, candidates: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
        from capscope.metrics.standard.alignment import best_figures

        texts = encode(candidates, list(chain.from_iterable(references)), self.table)
        return best_figures(texts, np.array(list(map(len, references)), np.int64))


def meteor_scores(statistics: Mapping[str, np.ndarray]) -> np.ndarray:
    """From images' statistics their own scores, and from the sums the corpus's."""
    from capscope.metrics.standard.alignment import meteor_of

    rows = np.stack([statistics[key] for key in _KEYS], axis=-1).astype(float)
    return np.reshape([meteor_of(row) for row in rows.reshape(-1, len(_KEYS))], rows.shape[:-1])

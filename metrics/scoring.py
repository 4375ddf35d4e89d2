"""Scores one caption per image against references: BLEU, METEOR, ROUGE-L, CIDEr-D and SPICE."""

import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError, ScoringWarning
from capscope.formats.answers.cleaning import CLEANING_SIGNATURE
from capscope.formats.given.references import read_cider_corpus, read_references, reference_texts
from capscope.formats.given.samples import SampleReader, with_references
from capscope.formats.given.shapes import Remarks, Texts, in_keywords, shaped
from capscope.formats.readers.options import PredictionOptions
from capscope.metrics.standard.scorer import METRICS, StandardScorer, find_meteor, metric_names, totals

__all__ = ["Scores", "ScoringWarning", "score"]


@dataclass(frozen=True)
class Scores:
    """Scores on pycocoevalcap's scale, where BLEU is at most 1 and CIDEr at most 10.

    Attributes:
        scores: Those of all the images together. BLEU and METEOR are not means of the images' scores.
        images: Each image's scores, by id. A SPICE sub-score is None without a reference tuple of its kind.
        statistics: Each image's terms of BLEU and METEOR, by id.
    """

    scores: dict[str, float | None]
    signature: str
    images: dict[Any, dict[str, Any]] = field(repr=False)
    statistics: dict[Any, dict[str, float]] = field(repr=False)

    def rescore(self, image_ids: Iterable[Hashable]) -> dict[str, float | None]:
        """The scores of some images, which may repeat. CIDEr keeps the document frequencies of the whole."""
        ids = list(image_ids)
        if unknown := [image_id for image_id in ids if image_id not in self.images]:
            raise InputError(f"image {unknown[0]!r} was not scored")
        if not ids:
            raise InputError("there are no images to rescore")
        return totals(self.scores, [self.images[i] for i in ids], [self.statistics[i] for i in ids])


def score(
    candidates: Mapping[Any, str] | Any,
    references: Mapping[Any, Sequence[str]] | Any,
    *,
    metrics: str | Iterable[str] = METRICS,
    max_references: int | None = None,
    cider_corpus: Mapping[Any, Sequence[str]] | Iterable[Sequence[str]] | None = None,
    paraphrases: Path | None = None,
    tuples: bool = False,
    raw: bool = False,
) -> Scores:
    """Score the candidates that have references. Ids are compared as text, so 42 is "42".

    Args:
        candidates: By image id; or, like the references, a path, a Series or a DataFrame.
        metrics: Names in any case, as a list or joined by commas. `bleu` stands for all four.
        max_references: Use a seeded sample of each image's references.
        cider_corpus: Images' captions to count CIDEr's document frequencies in, in place of the references.
        paraphrases: METEOR's table, by default as `find_paraphrases` finds it.
        tuples: Give each image SPICE's `matched`, `wrong` and `missed` tuples, as `tuples`.
        raw: Keep the candidates as written, and a mapping's empty references, as pycocoevalcap does.
            Otherwise both are cleaned, as the commands clean them.
    """
    names, layout = metric_names(metrics), PredictionOptions(raw=raw)
    if max_references is not None and max_references < 1:
        raise InputError("max_references must be at least 1")
    if isinstance(given := shaped(candidates, "candidates"), Texts):
        for key, count in Counter(key for key, own in given.pairs for _ in own).items():
            if count > 1:
                raise InputError(
                    f"image {str(key)!r} has {count} candidates; capscope.api.score takes several"
                )
    with _remarks() as remarks:
        known = read_references(references, remarks, layout, beside=given)
        samples = SampleReader(known, layout, remarks, best_only=True).read(given)
        keys, entries, captions = zip(
            *map(samples.__getitem__, with_references(samples, remarks)), strict=True
        )
        has_corpus = "cider" in names and cider_corpus is not None
        scorer = StandardScorer(
            reference_texts(entries, max_references),
            names,
            meteor=find_meteor(names, paraphrases, remarks.warn),
            corpus=read_cider_corpus(cider_corpus, remarks) if has_corpus else None,
            limit=max_references,
            tuples=tuples,
        )
        found = scorer.score([one.image_id for one in entries], [one.text for one in captions], remarks.warn)
    signature = found.signature + ("" if raw else f"|{CLEANING_SIGNATURE}")
    by_id = (dict(zip(keys, rows, strict=True)) for rows in (found.rows, found.statistics))
    return Scores(found.totals, signature, *by_id)


@contextmanager
def _remarks() -> Iterator[Remarks]:
    """The readers advise flags, which only `capscope.api.score` has as keywords."""
    said: list[str] = []
    try:
        yield Remarks(said.append, said.append)
    except InputError as error:
        advice = in_keywords(str(error))
        raise InputError(advice + " (in capscope.api.score)" * (advice != str(error))) from None
    for message in said:
        warnings.warn(in_keywords(message), ScoringWarning, stacklevel=4)

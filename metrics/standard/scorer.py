"""BLEU, METEOR, ROUGE-L, CIDEr-D and SPICE of any candidates, against references that are prepared once."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from capscope.base.errors import InputError
from capscope.base.storage import hash_value
from capscope.metrics.standard import signatures
from capscope.metrics.standard.bleu import bleu_scores, bleu_statistics
from capscope.metrics.standard.cider import Cider
from capscope.metrics.standard.meteor import Meteor, meteor_scores
from capscope.metrics.standard.ngrams import Batch, tokenised
from capscope.metrics.standard.rouge import rouge_l
from capscope.metrics.standard.statistics import as_rows
from capscope.metrics.standard.tokeniser import tokenise

METRICS = ("bleu_1", "bleu_2", "bleu_3", "bleu_4", "meteor", "rouge_l", "cider", "spice")
_BLEUS = METRICS[:4]
_THREE_STAGES = signatures.meteor_name(None)
_METEORS = ("meteor", _THREE_STAGES)
_SPELLINGS: dict[str, Sequence[str]] = {name.replace("_", ""): [name] for name in (*METRICS, _THREE_STAGES)}
_SPELLINGS |= {"all": METRICS, "bleu": _BLEUS, "rouge": ["rouge_l"], "ciderd": ["cider"]}
_FEW_IMAGES = 100


class Scored(NamedTuple):
    """Each candidate's scores and its terms of BLEU and METEOR, and the scores of all together."""

    rows: list[dict[str, Any]]
    statistics: list[dict[str, float]]
    totals: dict[str, float | None]
    signature: str


def is_standard(typed: str) -> bool:
    return _spelling(typed) in _SPELLINGS


def metric_names(metrics: str | Iterable[str], others: Iterable[str] = ()) -> set[str]:
    """The keys that names such as `BLEU-4`, `rouge` and `CIDEr-D` stand for. A refusal adds `others`."""
    names: set[str] = set()
    for typed in re.findall(r"[^\s,;]+", metrics if isinstance(metrics, str) else ",".join(metrics)):
        if not is_standard(typed):
            raise InputError(
                f"there is no metric {typed!r}; choose among bleu, {', '.join([*METRICS, *others])}"
            )
        names.update(_SPELLINGS[_spelling(typed)])
    if not names:
        raise InputError(f"name at least one metric of {', '.join([*METRICS, *others])}")
    return names


def _spelling(typed: str) -> str:
    return re.sub("[-_@]", "", typed.lower())


def find_meteor(
    names: Collection[str], paraphrases: Path | None, warn: Callable[[str], object]
) -> Meteor | None:
    """The one that these metrics name, if any."""
    if {*_METEORS} <= {*names}:
        raise InputError(f"choose one of meteor and {_THREE_STAGES}")
    if "meteor" not in names:
        return Meteor(None) if _THREE_STAGES in names else None
    if (table := signatures.find_paraphrases(paraphrases)) is None:
        warn(f"without its paraphrase table METEOR is {_THREE_STAGES}; the meteor extra has the table")
    meteor = Meteor(table)
    meteor.table  # noqa: B018 (refuses a wrong file before anything is read)
    return meteor


class StandardScorer:
    """What it remembers is of the references alone, so it does not grow with the candidates that it sees.

    Args:
        references: at least one text for each image, by id.
        corpus: images' captions to count CIDEr's document frequencies in. By default all the references.
        limit: the most references that an image was allowed, for the signature.
        is_reused: whether there will be many calls, which repay keeping CIDEr's vectors.
    """

    def __init__(
        self,
        references: Mapping[str, Sequence[str]],
        names: Collection[str],
        *,
        meteor: Meteor | None,
        corpus: Sequence[Sequence[str]] | None,
        limit: int | None,
        tuples: bool,
        is_reused: bool = False,
    ) -> None:
        self._references = list(references.values())
        self._places = {image_id: place for place, image_id in enumerate(references)}
        self._names, self._meteor, self._corpus = {*names}, meteor, corpus
        self._limit, self._lists_tuples, self._is_reused = limit, tuples, is_reused
        self._tuples: dict[int, list[tuple[str, ...]]] = {}

    def score(self, image_ids: Sequence[str], texts: Sequence[str], warn: Callable[[str], object]) -> Scored:
        """An image may come several times, and need not come at all."""
        places = [self._places[image_id] for image_id in image_ids]
        signature = [self._references_signature(places)]
        tables: Iterable[Mapping[str, np.ndarray]] = ({}, {})
        if self._names - {"spice"}:
            tables = self._by_words(places, list(map(tokenise, texts)), signature)
        if "cider" in self._names:
            self._warn_of_few_images(warn)
        rows, statistics = (as_rows(table) or [{} for _ in texts] for table in tables)
        if "spice" in self._names or self._lists_tuples:
            self._add_spice(rows, places, texts, signature)
        names = [name for name in rows[0] if name != "tuples"]
        return Scored(rows, statistics, totals(names, rows, statistics), "|".join(signature))

    def _by_words(
        self, places: list[int], tokens: list[str], signature: list[str]
    ) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        columns: dict[str, np.ndarray] = {}
        terms: dict[str, np.ndarray] = {}
        batch = Batch(tokens, [self._tokens[place] for place in places], is_tokenised=True)
        signature.append(signatures.TOKENISER_SIGNATURE)
        if self._names.intersection(_BLEUS):
            terms |= bleu_statistics(batch)
            columns |= {name: column for name, column in bleu_scores(terms).items() if name in self._names}
            signature.append(signatures.BLEU_SIGNATURE)
        if self._meteor:
            terms |= self._meteor.statistics(batch)
            columns[self._meteor.name] = meteor_scores(terms)
            signature.append(self._meteor.signature)
        if "rouge_l" in self._names:
            columns["rouge_l"] = rouge_l(batch)
            signature.append(signatures.ROUGE_SIGNATURE)
        if "cider" in self._names:
            columns["cider"] = self._cider.scores(tokens, np.array(places))
            signature += [signatures.CIDER_SIGNATURE, self._documents_signature]
        return columns, terms

    def _add_spice(
        self, rows: list[dict[str, Any]], places: list[int], texts: Sequence[str], signature: list[str]
    ) -> None:
        from capscope.metrics.spice.parser import parse_captions
        from capscope.metrics.spice.scoring import References, spice_signature

        new = [place for place in dict.fromkeys(places) if place not in self._tuples]
        captions = list(dict.fromkeys(chain(texts, *(self._references[place] for place in new))))
        parsed = dict(zip(captions, parse_captions(captions), strict=True))
        for place in new:
            self._tuples[place] = [one for text in self._references[place] for one in parsed[text]]
        # Pooled tuples are large, so an image's are kept only while its samples are scored.
        by_place = sorted(zip(places, texts, rows, strict=True), key=itemgetter(0))
        for place, samples in groupby(by_place, itemgetter(0)):
            pooled = References(self._tuples[place])
            for _, text, row in samples:
                detail = pooled.detail(parsed[text])
                row["spice"] = detail.counts.f
                row |= {f"spice_{kind}": counts and counts.f for kind, counts in detail.categories.items()}
                if self._lists_tuples:
                    row["tuples"] = {
                        "matched": detail.matched,
                        "wrong": detail.wrong,
                        "missed": detail.missed,
                    }
        signature.append(spice_signature())

    @cached_property
    def _tokens(self) -> list[list[str]]:
        return tokenised(self._references)

    @cached_property
    def _corpus_tokens(self) -> list[list[str]] | None:
        return None if self._corpus is None else tokenised(self._corpus)

    @cached_property
    def _cider(self) -> Cider:
        return Cider(self._tokens, self._corpus_tokens, keeps_vectors=self._is_reused)

    @cached_property
    def _documents_signature(self) -> str:
        if (corpus := self._corpus_tokens) is None:
            return f"df:references-{len(self._references)}"
        return f"df:corpus-{hash_value(sorted(map(sorted, corpus)))[:8]}-{len(corpus)}"

    def _warn_of_few_images(self, warn: Callable[[str], object]) -> None:
        if (count := len(self._corpus or self._references)) < _FEW_IMAGES:
            effect = "is always 0" if count == 1 else "is not comparable with published scores"
            warn(
                f"CIDEr weighs words by their rarity among images, and with only {count} it {effect}; "
                "name a larger corpus (--cider-corpus)"
            )

    def _references_signature(self, places: list[int]) -> str:
        sizes = {len(self._references[place]) for place in places}
        counts = "-".join(map(str, sorted({min(sizes), max(sizes)})))
        return f"nrefs:{counts}" + (f"|maxrefs:{self._limit}" if self._limit else "")


def totals(
    names: Iterable[str], rows: Sequence[Mapping[str, Any]], statistics: Sequence[Mapping[str, float]]
) -> dict[str, float | None]:
    """BLEU and METEOR are formulas of sums, and any other score is the mean of those that are known."""
    sums = {term: np.sum([one[term] for one in statistics]) for term in statistics[0]}
    found: dict[str, float | None] = {}
    for name in names:
        if name in _BLEUS:
            found[name] = float(bleu_scores(sums)[name])
        elif name in _METEORS:
            found[name] = float(meteor_scores(sums))
        else:
            values = [row[name] for row in rows if row[name] is not None]
            found[name] = float(np.mean(values)) if values else None
    return found

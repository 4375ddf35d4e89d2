"""Scores one caption per image against references: BLEU, METEOR, ROUGE-L, CIDEr-D and SPICE."""

import re
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from capscope.base.errors import InputError
from capscope.base.storage import hash_value
from capscope.formats.answers.cleaning import CLEANING_SIGNATURE
from capscope.metrics.standard import signatures
from capscope.metrics.standard.bleu import bleu_scores, bleu_statistics
from capscope.metrics.standard.cider import cider_d
from capscope.metrics.standard.given import as_mappings
from capscope.metrics.standard.meteor import Meteor, meteor_scores
from capscope.metrics.standard.ngrams import Batch
from capscope.metrics.standard.pairing import checked_corpus, pair
from capscope.metrics.standard.rouge import rouge_l
from capscope.metrics.standard.statistics import as_rows

__all__ = ["Scores", "ScoringWarning", "score"]

METRICS = ("bleu_1", "bleu_2", "bleu_3", "bleu_4", "meteor", "rouge_l", "cider", "spice")
_BLEUS = METRICS[:4]
_THREE_STAGES = signatures.meteor_name(None)
_SPELLINGS: dict[str, Sequence[str]] = {name.replace("_", ""): [name] for name in (*METRICS, _THREE_STAGES)}
_SPELLINGS |= {"all": METRICS, "bleu": _BLEUS, "rouge": ["rouge_l"], "ciderd": ["cider"]}
_FEW_IMAGES = 100


class ScoringWarning(UserWarning):
    """The scores were computed, but not on everything or not as the papers do."""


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
        return _totals(self.scores, [self.images[i] for i in ids], [self.statistics[i] for i in ids])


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
    names = metric_names(metrics) | ({"spice"} if tuples else set())
    candidates, references = as_mappings(candidates, references, _warn, is_raw=raw)
    ids, texts, others = pair(candidates, references, max_references)
    if left_out := len(candidates) - len(ids):
        message = f"{left_out:,} of {len(candidates):,} images have no references and were not scored"
        warnings.warn(message, ScoringWarning, stacklevel=2)
    corpus = checked_corpus(cider_corpus) if "cider" in names and cider_corpus is not None else None
    columns: dict[str, Any] = {}
    terms: dict[str, np.ndarray] = {}
    signature = [_references_signature(others, max_references)]
    if names != {"spice"}:
        columns, terms = _standard(Batch(texts, others, corpus), names, paraphrases, signature)
    images, statistics = (as_rows(table) or [{} for _ in ids] for table in (columns, terms))
    if "spice" in names:
        _add_spice(images, texts, others, tuples, signature)
    signature += [] if raw else [CLEANING_SIGNATURE]
    totals = _totals([name for name in images[0] if name != "tuples"], images, statistics)
    by_id = (dict(zip(ids, rows, strict=True)) for rows in (images, statistics))
    return Scores(totals, "|".join(signature), *by_id)


def metric_names(metrics: str | Iterable[str]) -> set[str]:
    """The keys that names such as `BLEU-4`, `rouge` and `CIDEr-D` stand for."""
    names: set[str] = set()
    for typed in re.findall(r"[^\s,;]+", metrics if isinstance(metrics, str) else ",".join(metrics)):
        spelling = re.sub("[-_@]", "", typed.lower())
        if spelling not in _SPELLINGS:
            raise InputError(f"there is no metric {typed!r}; choose among bleu, {', '.join(METRICS)}")
        names.update(_SPELLINGS[spelling])
    if not names:
        raise InputError(f"name at least one metric of {', '.join(METRICS)}")
    return names


def _standard(
    batch: Batch, names: set[str], paraphrases: Path | None, signature: list[str]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    columns: dict[str, np.ndarray] = {}
    terms: dict[str, np.ndarray] = {}
    signature.append(signatures.TOKENISER_SIGNATURE)
    if names.intersection(_BLEUS):
        terms |= bleu_statistics(batch)
        columns |= {name: column for name, column in bleu_scores(terms).items() if name in names}
        signature.append(signatures.BLEU_SIGNATURE)
    if names & {"meteor", _THREE_STAGES}:
        meteor = _meteor(names, paraphrases)
        terms |= meteor.statistics(batch)
        columns[meteor.name] = meteor_scores(terms)
        signature.append(meteor.signature)
    if "rouge_l" in names:
        columns["rouge_l"] = rouge_l(batch)
        signature.append(signatures.ROUGE_SIGNATURE)
    if "cider" in names:
        columns["cider"] = cider_d(batch)
        signature += [signatures.CIDER_SIGNATURE, _documents_signature(batch)]
    return columns, terms


def _meteor(names: set[str], paraphrases: Path | None) -> Meteor:
    if {"meteor", _THREE_STAGES} <= names:
        raise InputError(f"choose one of meteor and {_THREE_STAGES}")
    if _THREE_STAGES in names:
        return Meteor(None)
    if (table := signatures.find_paraphrases(paraphrases)) is None:
        _warn(f"without its paraphrase table METEOR is {_THREE_STAGES}; the meteor extra has the table")
    return Meteor(table)


def _documents_signature(batch: Batch) -> str:
    documents = batch.corpus or batch.references
    if len(documents) < _FEW_IMAGES:
        effect = "is always 0" if len(documents) == 1 else "is not comparable with published scores"
        _warn(
            f"CIDEr weighs words by their rarity among images, and with only {len(documents)} it {effect}; "
            "name a larger corpus (--cider-corpus)"
        )
    source = f"corpus-{hash_value(sorted(map(sorted, documents)))[:8]}" if batch.corpus else "references"
    return f"df:{source}-{len(documents)}"


def _add_spice(
    images: list[dict[str, Any]],
    candidates: list[str],
    references: list[list[str]],
    tuples: bool,
    signature: list[str],
) -> None:
    from capscope.metrics.spice.parser import parse_captions
    from capscope.metrics.spice.scoring import References, spice_signature

    captions = list(dict.fromkeys([*candidates, *(caption for image in references for caption in image)]))
    parsed = dict(zip(captions, parse_captions(captions), strict=True))
    for image, candidate, others in zip(images, candidates, references, strict=True):
        detail = References(fact for other in others for fact in parsed[other]).detail(parsed[candidate])
        image["spice"] = detail.counts.f
        image |= {f"spice_{kind}": counts and counts.f for kind, counts in detail.categories.items()}
        if tuples:
            image["tuples"] = {"matched": detail.matched, "wrong": detail.wrong, "missed": detail.missed}
    signature.append(spice_signature())


def _references_signature(references: list[list[str]], limit: int | None) -> str:
    fewest, most = min(map(len, references)), max(map(len, references))
    counts = str(most) if fewest == most else f"{fewest}-{most}"
    return f"nrefs:{counts}" + (f"|maxrefs:{limit}" if limit else "")


def _totals(
    names: Iterable[str], images: list[dict[str, Any]], statistics: list[dict[str, float]]
) -> dict[str, float | None]:
    sums = {term: np.sum([image[term] for image in statistics]) for term in statistics[0]}
    totals: dict[str, float | None] = {}
    for name in names:
        if name in _BLEUS:
            totals[name] = float(bleu_scores(sums)[name])
        elif name in ("meteor", _THREE_STAGES):
            totals[name] = float(meteor_scores(sums))
        else:
            values = [image[name] for image in images if image[name] is not None]
            totals[name] = float(np.mean(values)) if values else None
    return totals


def _warn(message: str) -> None:
    warnings.warn(message, ScoringWarning, stacklevel=5)

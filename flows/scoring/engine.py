"""Reads candidates, and gives them to each metric."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from capscope.base.errors import InputError
from capscope.base.options import from_options
from capscope.flows.requests import AnalysisOptions
from capscope.flows.scoring.choice import chosen_metrics
from capscope.flows.scoring.functions import function_scores
from capscope.flows.scoring.options import ScoreOptions
from capscope.flows.scoring.results import ScoreResult, Tally
from capscope.formats.answers.cleaning import CLEANING_SIGNATURE
from capscope.formats.given.references import (
    GivenReferences,
    read_cider_corpus,
    read_references,
    reference_texts,
)
from capscope.formats.given.samples import Sample, SampleReader, with_references
from capscope.formats.given.shapes import Remarks
from capscope.formats.records import Dataset, ImageEntry
from capscope.metrics.standard.scorer import METRICS, StandardScorer, find_meteor

if TYPE_CHECKING:
    from capscope.flows.scoring.analysed import Analyses

_MAY_BE_RECORDS = ("objects", "training_captions", "cider_corpus")


def score_once(
    candidates: Any,
    references: Any,
    metrics: Any,
    flags: Mapping[str, Any],
    remarks: Remarks,
    *,
    image_ids: Iterable[Any] | None = None,
    best_only: bool = False,
) -> ScoreResult:
    """As in pycocoevalcap, CIDEr's corpus is by default the references of the images that are scored."""
    engine = Engine(references, metrics, flags, remarks, only_candidates=candidates)
    return engine.score(candidates, remarks, image_ids=image_ids, best_only=best_only)


class Engine:
    """References and metrics, prepared for any number of calls, or else for `only_candidates`.

    With many calls CIDEr's corpus is all the references, and an image that has none is an error.

    Args:
        flags: the values of `ScoreOptions`, some of which may be records in memory.
    """

    def __init__(
        self,
        references: Any,
        metrics: Any,
        flags: Mapping[str, Any],
        remarks: Remarks,
        only_candidates: Any = None,
    ) -> None:
        given = {name: flags.get(name) for name in _MAY_BE_RECORDS}
        default = [*METRICS, *(["chair"] if given["objects"] is not None else [])]
        implied = from_options(AnalysisOptions, {**flags, **dict.fromkeys(given)}).with_implied([])
        default = [] if implied and references is None else default
        self._choice = choice = chosen_metrics([default if metrics is None else metrics, *implied])
        own = {"analysis_options": choice.options | (flags.get("analysis_options") or {})}
        self._options = options = from_options(ScoreOptions, {**flags, **dict.fromkeys(given), **own})
        if options.analysis.analysis_options and not choice.analyses:
            raise InputError("--analysis-option is for an analysis of your own, and the metrics name none")
        self._has_standard = bool(choice.standard or options.tuples)
        self._meteor = find_meteor(choice.standard, vars(options.analysis)["paraphrases"], remarks.warn)
        self._references = GivenReferences(Dataset(), options.images)
        if references is not None:
            read_as = options.layout, options.analysis
            self._references = read_references(
                references, remarks, *read_as, photos=options.images, beside=only_candidates
            )
            if not any(entry.references for entry in self._references.dataset.images):
                raise InputError("no image has references")
        has_corpus = "cider" in choice.standard and given["cider_corpus"] is not None
        self._corpus = read_cider_corpus(given["cider_corpus"], remarks) if has_corpus else None
        self._analyses: Analyses | None = None
        if choice.analyses:
            from capscope.flows.scoring import analysed

            self._analyses = analysed.Analyses(choice.analyses, options, given, remarks)
        self._is_reused = only_candidates is None and references is not None
        self._standard = self._scorer_of(self._references.dataset.images) if self._is_reused else None

    def score(
        self,
        candidates: Any,
        remarks: Remarks,
        *,
        image_ids: Iterable[Any] | None = None,
        best_only: bool = False,
    ) -> ScoreResult:
        options, analyses = self._options, self._analyses
        reader = SampleReader(
            self._references,
            options.layout,
            remarks,
            best_only=best_only,
            needs_boxes=bool(analyses and analyses.needs_boxes),
            exif=options.exif,
        )
        samples = reader.read(candidates, image_ids)
        places, tally = self._places_to_score(samples, remarks), Tally([sample.key for sample in samples])
        entries, texts = [samples[at].entry for at in places], [samples[at].caption.text for at in places]
        if self._has_standard:
            scorer = self._standard or self._scorer_of(entries)
            found = scorer.score([entry.image_id for entry in entries], texts, remarks.warn)
            tally.add(found.totals, zip(places, found.rows, strict=True), found.signature)
        if analyses:
            analyses.add_to(tally, samples, reader.exif, remarks)
        for name, function in self._choice.functions.items():
            references = reference_texts(entries, options.analysis.max_references)
            pairs = [
                (text, references.get(one.image_id, ())) for text, one in zip(texts, entries, strict=True)
            ]
            means, rows = function_scores(name, function, pairs, remarks.warn)
            tally.add(means, zip(places, rows, strict=True), f"function:{name}")
        if tally.faults and not tally.scores:
            raise InputError(tally.faults[0])
        tally.signatures += [] if options.layout.raw else [CLEANING_SIGNATURE]
        return tally.result(lists_unscored=bool(analyses))

    def _places_to_score(self, samples: Sequence[Sample], remarks: Remarks) -> Sequence[int]:
        """Those of the samples that have references, or all if there are no references."""
        if self._is_reused and (bare := [one.key for one in samples if not one.entry.references]):
            raise InputError(f"the scorer has no references of image {bare[0]!r}")
        if self._references.dataset.images or any(sample.entry.references for sample in samples):
            return with_references(samples, remarks)
        if self._has_standard:
            raise InputError(
                "the input has no references of its own: name some with --references, "
                "or their column with --column references=NAME"
            )
        if self._analyses:
            self._analyses.check(has_references=False)
        return range(len(samples))

    def _scorer_of(self, entries: Iterable[ImageEntry]) -> StandardScorer:
        limit = self._options.analysis.max_references
        return StandardScorer(
            reference_texts(entries, limit),
            self._choice.standard,
            meteor=self._meteor,
            corpus=self._corpus,
            limit=limit,
            tuples=self._options.tuples,
            is_reused=self._is_reused,
        )

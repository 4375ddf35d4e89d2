"""`capscope score`, which needs no orchestrator."""

import warnings
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from capscope.base.errors import BoxWarning, InputError
from capscope.base.options import from_options
from capscope.base.wording import counted
from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.left_out import say_understood
from capscope.cli.terminal import SummaryFormat, print_json, print_table, say, say_aside
from capscope.flows.executors.cluster_options import Cluster
from capscope.flows.requests import AnalysisOptions, RunRequest
from capscope.formats.readers.options import PredictionOptions, ReferenceOptions
from capscope.formats.records import Dataset, Rejection

if TYPE_CHECKING:
    from capscope.flows.scoring import Results
    from capscope.formats.predictions import PredictedImage, Predictions
    from capscope.metrics.scoring import Scores

_REJECTIONS_SHOWN = 10


@flags_of(AnalysisOptions, "max_references cider_corpus paraphrases split reference_columns reference_where")
@flags_of(AnalysisOptions, "training_split training_columns training_where")
@flags_of(AnalysisOptions, "objects match_model match_precision match_calibration")
@flags_of(RunRequest, "exif")
@flags_of(Cluster, "device")
@flags_of(PredictionOptions, but="image_size")
def score(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A model's captions, in any layout that import reads.")
    ],
    references: Annotated[
        Path | None, Option(metavar="FILE", help="Reference captions. By default those in FILE itself.")
    ] = None,
    images: Annotated[Path | None, Option(metavar="DIR", help="The photos, for image_match.")] = None,
    training_captions: Annotated[
        Path | None, Option(metavar="FILE", help="The model's training captions, for diversity.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option(
            metavar="A,B",
            help="Of bleu, bleu_1 to bleu_4, meteor, rouge_l, cider and spice, which are the default; and "
            "of chair, chair_corrected, claims, image_match, ref_image_match and diversity.",
        ),
    ] = None,
    tuples: Annotated[
        bool, Option("--tuples", help="List SPICE's matched, wrong and missed tuples.")
    ] = False,
    form: options.Format = SummaryFormat.TABLE,
    **flags: Any,
) -> None:
    """Score one caption per image: the standard scores, invented objects, claims, match with the photo."""
    from capscope.flows.scoring import Results, check_needs, score_analyses, split_metrics
    from capscope.formats.answers.cleaning import CLEANING_SIGNATURE
    from capscope.formats.datasets import references_for
    from capscope.formats.predictions import open_predictions
    from capscope.metrics.scoring import METRICS, metric_names

    flags |= {"images": images, "training_captions": training_captions}
    standard, others = split_metrics(metrics or [*METRICS, *(["chair"] if flags["objects"] else [])])
    names = metric_names(standard) if standard or not others else set()
    _check_paraphrases(flags["paraphrases"], names)
    layout = from_options(PredictionOptions, flags)
    read_as = from_options(ReferenceOptions, flags)
    dataset = references_for(file, layout, references, read_as, use="texts") if references else None
    predictions = open_predictions(
        file, images=images, references=dataset, options=layout, exif=flags["exif"]
    )
    flags["exif"] = predictions.exif
    truth = _references(dataset or predictions.own_references())
    if not truth and (names or tuples):
        raise InputError(
            f"{file} has no references of its own: name a file of them with --references FILE, "
            "or their column with --column references=NAME"
        )
    check_needs(others, flags, has_references=bool(truth))
    predicted = _best_captions(predictions, needs_boxes="image_match" in others.values())
    results = score_analyses(others.values(), predicted, flags) if others else Results()
    if names or tuples:
        found = _standard_scores(predicted, truth, names or {"spice"}, tuples, flags)
        results.scores, results.signatures = (
            found.scores | results.scores,
            [found.signature, *results.signatures],
        )
        results.images = {
            one: found.images.get(one, {}) | results.images.get(one, {})
            for one in results.images or found.images
        }
    results.signatures += [] if layout.raw else [CLEANING_SIGNATURE]
    if results.faults and not results.scores:
        raise InputError(results.faults[0])
    for warning in dict.fromkeys(results.warnings + results.faults):
        _warn(warning)
    _print(results, form, tuples)
    if results.faults:
        raise Exit(1)


def _check_paraphrases(named: Path | None, metrics: set[str]) -> None:
    """Refuses a wrong file before anything is read."""
    from capscope.metrics.standard.paraphrases import ParaphraseTable
    from capscope.metrics.standard.signatures import find_paraphrases

    if named and "meteor" in metrics and (table := find_paraphrases(named)):
        ParaphraseTable(table)


def _standard_scores(
    predicted: "list[PredictedImage]",
    truth: dict[str, list[str]],
    names: set[str],
    tuples: bool,
    flags: dict[str, Any],
) -> "Scores":
    from capscope.formats.datasets import load_texts
    from capscope.metrics import scoring

    corpus = _references(load_texts(flags["cider_corpus"])) if flags["cider_corpus"] else None
    with warnings.catch_warnings():
        warnings.simplefilter("always", scoring.ScoringWarning)
        warnings.showwarning = lambda message, *_: _warn(str(message))
        return scoring.score(
            {entry.image_id: captions[0].text if captions else "" for entry, captions, _ in predicted},
            truth,
            metrics=names,
            max_references=flags["max_references"],
            cider_corpus=corpus,
            paraphrases=flags["paraphrases"],
            tuples=tuples,
            raw=True,  # they have been cleaned
        )


def _references(dataset: Dataset) -> dict[str, list[str]]:
    _report(dataset.warnings, dataset.rejected)
    return {image.image_id: [caption.text for caption in image.references] for image in dataset.images}


def _best_captions(predictions: "Predictions", *, needs_boxes: bool) -> "list[PredictedImage]":
    best, predictions.needs_boxes = [], needs_boxes
    bare, choices = 0, Counter[str]()
    for image in predictions:
        entry, captions, _ = image
        best.append(image._replace(captions=captions[:1]))
        bare += not captions
        if len(captions) < 2:
            continue
        if entry.image_id in predictions.ranked_ids:
            choices["best-ranked caption"] += 1
        elif all(caption.score is not None for caption in captions):
            choices["best-scored caption"] += 1
        else:
            choices["first caption, for want of scores"] += 1
    say_understood(predictions.understood)
    _report(predictions.warnings, predictions.rejected, needs_boxes=needs_boxes)
    for choice, count in choices.items():
        say_aside(f"Note: {counted(count, 'image')} with several captions: each is scored on its {choice}.")
    if bare:
        cut = f" above {predictions.min_score:g} (--min-score)" if predictions.below_min_score else ""
        _warn(f"{counted(bare, 'image')} with no caption{cut}: each is scored as an empty caption")
    return best


def _report(notes: list[str], rejected: list[Rejection], *, needs_boxes: bool = False) -> None:
    for note in notes:
        if needs_boxes or not isinstance(note, BoxWarning):
            _warn(note)
    for file, record, reason in rejected[:_REJECTIONS_SHOWN]:
        _warn(f"{file}: rejected {record}: {reason}")
    if len(rejected) > _REJECTIONS_SHOWN:
        _warn(f"{len(rejected):,} records were rejected in all")


def _warn(text: str) -> None:
    say_aside(f"Warning: {text}")


def _print(result: "Results", form: SummaryFormat, tuples: bool) -> None:
    signature = "|".join(result.signatures)
    if form is SummaryFormat.JSON:
        images = [{"image_id": image, **scores} for image, scores in result.images.items()]
        print_json({"scores": result.scores, "images": images, "signature": signature})
        return
    if tuples:
        rows = [
            (image, verdict, "; ".join(", ".join(fact) for fact in facts))
            for image, scores in result.images.items()
            for verdict, facts in scores.get("tuples", {}).items()
        ]
        print_table(["image", "verdict", "tuples"], rows)
        say()
    totals = [
        (name, "" if value is None else f"{value:{'d' if isinstance(value, int) else '.6f'}}")
        for name, value in result.scores.items()
    ]
    print_table(["metric", "score"], totals, right=[1])
    say()
    say(f"{counted(len(result.images), 'image')}; signature {signature}")

"""`capscope score`, which needs no orchestrator."""

import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.left_out import say_understood
from capscope.cli.terminal import SummaryFormat, print_json, print_table, say, say_aside
from capscope.flows.requests import AnalysisOptions
from capscope.formats.errors import BoxWarning, InputError
from capscope.formats.options import from_options
from capscope.formats.readers.options import PredictionOptions, ReferenceOptions
from capscope.formats.records import Dataset, Rejection
from capscope.report.wording import counted

if TYPE_CHECKING:
    from capscope.formats.predictions import Predictions
    from capscope.metrics.scoring import Scores

_REJECTIONS_SHOWN = 10


@flags_of(AnalysisOptions, "max_references cider_corpus paraphrases split reference_columns reference_where")
@flags_of(PredictionOptions, but="box_format image_size")
def score(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A model's captions, in any layout that import reads.")
    ],
    references: Annotated[
        Path | None, Option(metavar="FILE", help="Reference captions. By default those in FILE itself.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option(
            metavar="A,B", help="Of bleu, bleu_1 to bleu_4, meteor, rouge_l, cider, spice. By default all."
        ),
    ] = None,
    tuples: Annotated[
        bool, Option("--tuples", help="List SPICE's matched, wrong and missed tuples.")
    ] = False,
    form: options.Format = SummaryFormat.TABLE,
    warehouse: options.UnusedWarehouse = None,
    **flags: Any,
) -> None:
    """Score one caption per image by BLEU, METEOR, ROUGE-L, CIDEr and SPICE."""
    from capscope.formats.answers.cleaning import CLEANING_SIGNATURE
    from capscope.formats.datasets import dataset_of, load_dataset
    from capscope.formats.predictions import open_predictions
    from capscope.metrics import scoring
    from capscope.metrics.standard.paraphrases import ParaphraseTable
    from capscope.metrics.standard.signatures import find_paraphrases

    names = scoring.metric_names(metrics or scoring.METRICS)
    if flags["paraphrases"] and "meteor" in names and (table := find_paraphrases(flags["paraphrases"])):
        ParaphraseTable(table)  # refuses a wrong file before anything is read
    layout = from_options(PredictionOptions, flags)
    dataset = dataset_of(None, references, from_options(ReferenceOptions, flags)) if references else None
    predictions = open_predictions(file, references=dataset, options=layout)
    if not (truth := _references(dataset or predictions.own_references())):
        raise InputError(
            f"{file} has no references of its own: name a file of them with --references FILE, "
            "or their column with --column references=NAME"
        )
    candidates = _best_captions(predictions)
    corpus = _references(load_dataset(None, flags["cider_corpus"])) if flags["cider_corpus"] else None
    with warnings.catch_warnings():
        warnings.simplefilter("always", scoring.ScoringWarning)
        warnings.showwarning = lambda message, *_: _warn(str(message))
        result = scoring.score(
            candidates,
            truth,
            metrics=names,
            max_references=flags["max_references"],
            cider_corpus=corpus,
            paraphrases=flags["paraphrases"],
            tuples=tuples,
        )
    if not layout.raw:
        result = replace(result, signature=f"{result.signature}|{CLEANING_SIGNATURE}")
    if form is SummaryFormat.JSON:
        images = [{"image_id": image, **scores} for image, scores in result.images.items()]
        print_json({"scores": result.scores, "images": images, "signature": result.signature})
    else:
        _print_tables(result, tuples)


def _references(dataset: Dataset) -> dict[str, list[str]]:
    _report(dataset.warnings, dataset.rejected)
    return {image.image_id: [caption.text for caption in image.references] for image in dataset.images}


def _best_captions(predictions: "Predictions") -> dict[str, str]:
    best, predictions.needs_boxes = {}, False
    bare, choices = 0, Counter[str]()
    for entry, captions, _ in predictions:
        best[entry.image_id] = captions[0].text if captions else ""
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
    _report(predictions.warnings, predictions.rejected)
    for choice, count in choices.items():
        say_aside(f"Note: {counted(count, 'image')} with several captions: each is scored on its {choice}.")
    if bare:
        cut = f" above {predictions.min_score:g} (--min-score)" if predictions.below_min_score else ""
        _warn(f"{counted(bare, 'image')} with no caption{cut}: each is scored as an empty caption")
    return best


def _report(notes: list[str], rejected: list[Rejection]) -> None:
    for note in notes:
        if not isinstance(note, BoxWarning):  # Boxes play no part in these scores.
            _warn(note)
    for file, record, reason in rejected[:_REJECTIONS_SHOWN]:
        _warn(f"{file}: rejected {record}: {reason}")
    if len(rejected) > _REJECTIONS_SHOWN:
        _warn(f"{len(rejected):,} records were rejected in all")


def _warn(text: str) -> None:
    say_aside(f"Warning: {text}")


def _print_tables(result: "Scores", tuples: bool) -> None:
    if tuples:
        rows = [
            (image, verdict, "; ".join(", ".join(fact) for fact in facts))
            for image, scores in result.images.items()
            for verdict, facts in scores["tuples"].items()
        ]
        print_table(["image", "verdict", "tuples"], rows)
        say()
    totals = [(name, "" if value is None else f"{value:.6f}") for name, value in result.scores.items()]
    print_table(["metric", "score"], totals, right=[1])
    say()
    say(f"{counted(len(result.images), 'image')}; signature {result.signature}")

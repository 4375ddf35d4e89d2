"""`capscope score`, which needs no orchestrator."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from capscope.base.wording import counted
from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.left_out import say_understood
from capscope.cli.terminal import SummaryFormat, print_json, print_table, say, say_aside
from capscope.flows.scoring.options import FLAGS, ScoreOptions
from capscope.flows.scoring.results import ScoreResult


@flags_of(ScoreOptions, " ".join(FLAGS))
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
            metavar="A,B",
            help="Of bleu, bleu_1 to bleu_4, meteor, rouge_l, cider and spice, which are the default; of "
            "chair, chair_corrected, claims, image_match, ref_image_match, judge and diversity; "
            "or your FILE.py.",
        ),
    ] = None,
    form: options.Format = SummaryFormat.TABLE,
    **flags: Any,
) -> None:
    """Score one caption per image: the standard scores, invented objects, claims, a judge's verdict."""
    from capscope.flows.scoring.engine import score_once
    from capscope.formats.given.shapes import Remarks

    # Two analyses may give one warning, which is said once.
    remarks = Remarks(cache(_warn), lambda note: say_aside(f"Note: {note}."), say_understood)
    result = score_once(file, references, metrics or None, flags, remarks)
    for fault in result.faults:
        _warn(fault)
    for note in result.notes:
        remarks.note(note)
    _print(result, form, flags["tuples"])
    if result.faults:
        raise Exit(1)


def _warn(text: str) -> None:
    say_aside(f"Warning: {text}")


def _print(result: ScoreResult, form: SummaryFormat, tuples: bool) -> None:
    if form is SummaryFormat.JSON:
        images = [{"image_id": image, **scores} for image, scores in result.images.items()]
        print_json({"scores": result.scores, "images": images, "signature": result.signature})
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
    say(f"{counted(len(result.images), 'image')}; signature {result.signature}")

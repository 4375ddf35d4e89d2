"""`capscope train selector`, which needs no orchestrator."""

import math
import random
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from capscope.base.errors import InputError
from capscope.base.options import from_options
from capscope.base.wording import counted
from capscope.cli import options
from capscope.cli.commands.train.job import Out
from capscope.cli.derived_flags import flags_of
from capscope.cli.left_out import say_left_out
from capscope.cli.terminal import SummaryFormat, print_json, print_table, say, say_aside
from capscope.formats.readers.options import PredictionOptions, ReferenceOptions
from capscope.formats.records import Dataset, ImageEntry

if TYPE_CHECKING:
    from capscope.formats.predictions import PredictedImage
    from capscope.metrics.selection.evaluation import Estimate, Evaluation

_HELD_OUT = "held out"
_MAX_DEFAULT_HOLDOUT = 1000


@flags_of(ReferenceOptions, but="reference_where reference_box_format")
@flags_of(PredictionOptions, "min_score box_format columns layout")
def selector(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="A model's captions, in any layout that import reads.")
    ],
    references: Annotated[list[Path], Option(metavar="FILE", help="Reference captions. Repeatable.")],
    out: Out,
    exclude: Annotated[
        list[Path] | None, Option(metavar="FILE", help="References whose images are left out. Repeatable.")
    ] = None,
    holdout: Annotated[
        int | None, Option(min=0, help="Images to test on, not fit on. By default a fifth, up to 1,000.")
    ] = None,
    test: Annotated[
        list[Path] | None, Option(metavar="FILE", help="More captions to test on, not fit on. Repeatable.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Fixes the held-out images, the fit and the intervals.")] = 0,
    form: options.Format = SummaryFormat.TABLE,
    **flags: Any,
) -> None:
    """Fit a caption selector, and compare it with simpler ways to choose on images that it has not seen."""
    from capscope.formats.datasets import load_texts
    from capscope.metrics.selection.evaluation import evaluate_selector
    from capscope.metrics.selection.examples import parse_examples
    from capscope.metrics.selection.fitting import fit_selector
    from capscope.metrics.selection.selector import Selector
    from capscope.metrics.selection.signature import selector_signature

    if out.resolve() in {path.resolve() for path in (*files, *references, *(exclude or []), *(test or []))}:
        raise InputError(f"{out} is an input; --out names the file to write")
    layout, reading = from_options(PredictionOptions, flags), from_options(ReferenceOptions, flags)
    truth = _merged([load_texts(path, reading) for path in references])
    tests = {str(path): _referenced(path, truth, layout) for path in test or []}
    barred = {image.entry.image_id for images in tests.values() for image in images}
    barred |= {entry.image_id for path in exclude or [] for entry in load_texts(path).images}
    listed = [image for path in dict.fromkeys(files) for image in _referenced(path, truth, layout)]
    allowed = [image for image in listed if image.entry.image_id not in barred]
    if left_out := len(listed) - len(allowed):
        say_aside(f"Note: left out {counted(left_out, 'image')} that --exclude or --test names.")
    fitted, held_out = _split(allowed, holdout, seed)

    say_aside(f"Fitting on {counted(len(fitted), 'image')}.")
    fit_selector(parse_examples(fitted), seed=seed).save(out)
    saved = Selector.load(out)
    results = {
        name: evaluate_selector(saved, parse_examples(images), seed=seed)
        for name, images in ({_HELD_OUT: held_out} | tests).items()
        if images
    }
    if form is SummaryFormat.JSON:
        summary = {"out": out, "signature": selector_signature(out), "fitted_images": len(fitted)}
        print_json(summary | {"tests": {name: _as_dict(result) for name, result in results.items()}})
        return
    for name, result in results.items():
        _print_evaluation(name, result)
    say(f"Wrote {out} ({selector_signature(out)}). Name it with --selector.")


def _merged(datasets: list[Dataset]) -> Dataset:
    """An image that several files list has the references of all."""
    entries: dict[str, ImageEntry] = {}
    for dataset in datasets:
        say_left_out(dataset.warnings, dataset.rejected)
        for entry in dataset.images:
            if (first := entries.setdefault(entry.image_id, entry)) is not entry:
                entries[entry.image_id] = replace(first, references=first.references + entry.references)
    return Dataset(list(entries.values()))


def _referenced(path: Path, truth: Dataset, layout: PredictionOptions) -> list["PredictedImage"]:
    from capscope.formats.predictions import open_predictions

    predictions = open_predictions(path, references=truth, options=layout)
    images = [image for image in predictions if image.entry.references]
    say_left_out(predictions.warnings, predictions.rejected)
    return images


def _split(
    images: list["PredictedImage"], holdout: int | None, seed: int
) -> tuple[list["PredictedImage"], list["PredictedImage"]]:
    """By id, so that an image that two files describe is on one side only."""
    ids = sorted({image.entry.image_id for image in images})
    if holdout is None:
        holdout = min(len(ids) // 5, _MAX_DEFAULT_HOLDOUT)
    if holdout and holdout >= len(ids):
        raise InputError(f"--holdout {holdout} leaves none of the {counted(len(ids), 'image')} to fit on")
    held = set(random.Random(seed).sample(ids, holdout))
    return (
        [image for image in images if image.entry.image_id not in held],
        [image for image in images if image.entry.image_id in held],
    )


def _as_dict(result: "Evaluation") -> dict[str, object]:
    methods = {
        method: {name: estimate._asdict() for name, estimate in figures._asdict().items()}
        for method, figures in result.methods.items()
    }
    return result._asdict() | {"methods": methods}


def _print_evaluation(name: str, result: "Evaluation") -> None:
    labels = {"best_top_k": f"best top-k (k = {result.best_k})"}
    rows = [
        (
            labels.get(method, method.replace("_top_k", " top-k").replace("top_k", "top-k")),
            _with_interval(captions, ".1f"),
            _with_interval(spice, ".3f"),
            _with_interval(ratio, ".2f") if method != "all" else "",
            _with_interval(lead, "+.3f") if method != "selected" else "",
        )
        for method, (captions, spice, ratio, lead) in result.methods.items()
    ]
    say(f"{name}: {counted(result.images, 'image')}, with 95 % intervals")
    print_table(["subset", "captions", "SPICE", "times all", "the selector's lead"], rows, right=range(1, 5))
    say()


def _with_interval(estimate: "Estimate", form: str) -> str:
    value, low, high = (format(number, form) for number in estimate)
    if math.isnan(estimate.value):
        return ""
    return value if math.isnan(estimate.low) else f"{value} ({low} to {high})"

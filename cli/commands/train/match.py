"""`capscope train match`, which needs no orchestrator."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from capscope.analyses.builtin.image_match import ImageMatch
from capscope.base.options import from_options
from capscope.cli import options
from capscope.cli.commands.train.job import Out
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import SummaryFormat, print_json, print_table, say, say_aside
from capscope.formats.readers.options import ReferenceOptions


@flags_of(ReferenceOptions)
@flags_of(ImageMatch, "match_model match_precision")
def match(
    images: Annotated[Path, Option(metavar="DIR", help="Training photos.")],
    references: Annotated[Path, Option(metavar="FILE", help="Their captions, two or more for each.")],
    out: Out,
    limit: Annotated[int, Option(min=1, help="Photos to embed.")] = 600,
    form: options.Format = SummaryFormat.TABLE,
    **flags: Any,
) -> None:
    """Fit ref_image_match's weights and the threshold for "probably wrong", for --match-calibration."""
    from capscope.formats.datasets import dataset_of
    from capscope.metrics.match.fitting import fit
    from capscope.models.device import find_device

    dataset = dataset_of(images, references, from_options(ReferenceOptions, flags), use="training")
    for warning in dataset.warnings:
        say_aside(f"Warning: {warning}")
    analysis = from_options(ImageMatch, flags)
    analysis.find_model()
    calibration = fit(
        dataset.images, limit, analysis.match_model, analysis.embeddings(lambda: str(find_device(None)))
    )
    calibration.save(out)
    figures = {"threshold": calibration.threshold, **calibration.held_out}
    if form is SummaryFormat.JSON:
        print_json({"out": str(out), **figures})
    else:
        print_table(
            ["on the held-out photos", "value"], [(n, f"{one:g}") for n, one in figures.items()], right=[1]
        )
        say(f"Wrote {out}")

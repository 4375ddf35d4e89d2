"""`capscope compare`."""

from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

from typer import Argument, Exit, Option

from capscope.base.errors import InputError
from capscope.cli import options
from capscope.cli.terminal import FAILED, print_json, say, say_aside
from capscope.warehouse.layout import Warehouse


class TableFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    LATEX = "latex"


def compare(
    a: Annotated[str, Argument(metavar="RUN", help="A run, or a pattern such as 'ckpt-*' or 'step=*'.")],
    b: Annotated[str | None, Argument(metavar="[RUN]", help="The second run.")] = None,
    more: options.MoreRuns = None,
    by: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="Metadata of the images, to split the table by; or the score that says which images "
            "differ most, by default the main one.",
        ),
    ] = None,
    baseline: options.Baseline = None,
    fail_if_worse: Annotated[
        bool,
        Option("--fail-if-worse", help="End with status 1 if a run is worse than --baseline beyond chance."),
    ] = False,
    metrics: options.Metrics = None,
    top: Annotated[int, Option(min=0, help="How many of those images to list.")] = 10,
    resamples: Annotated[int, Option(min=10, max=100_000, help="Resamples of the images.")] = 1000,
    seed: Annotated[int, Option(min=0, help="Fixes the resamples.")] = 0,
    form: Annotated[
        TableFormat, Option("--format", case_sensitive=False, help="How to print the result.")
    ] = TableFormat.TABLE,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
) -> None:
    """Print a run's table of scores, or set several side by side and say which differences are real.

    Each difference is tested by swapping two runs' captions of random images, and the table is corrected
    as a whole. Without --baseline every pair of runs counts, since any run might have come out best.
    Where a run has more images than the table, its CIDEr and its counts of words are computed again.
    """
    from capscope.cli.comparison_text import gate_lines, print_comparison
    from capscope.report.compare.comparison import compare_runs
    from capscope.report.compare.grid import reservations, verdict_lines
    from capscope.report.evidence import FEWEST_TESTABLE
    from capscope.warehouse.connection import reading

    if fail_if_worse and baseline is None:
        raise InputError("--fail-if-worse needs --baseline RUN, and another run to set against it")
    opened = Warehouse.open(warehouse)
    with reading():
        result = compare_runs(
            opened,
            *(run for run in (a, b, *(more or ())) if run is not None),
            by=by,
            baseline=baseline,
            metrics=metrics or (),
            top=top if form in (TableFormat.TABLE, TableFormat.JSON) else 0,
            resamples=resamples,
            seed=seed,
        )
    for warning in result.warnings:
        say_aside(f"Warning: {warning}.")
    if form is TableFormat.JSON:
        print_json(asdict(result))
    elif form is TableFormat.TABLE:
        print_comparison(result, with_images=top > 0)
    else:
        print(result.table(form), end="")
    if form is TableFormat.CSV:  # which has no place for words
        for sentence in [*reservations(result), *verdict_lines(result)]:
            say_aside(sentence)
    if not fail_if_worse:
        return
    for line in gate_lines(result):
        (say if form is TableFormat.TABLE else say_aside)(line)
    if result.is_worse is None:
        raise InputError(
            "--fail-if-worse could not have failed: each run must be complete, and needs a metric with a "
            f"better direction, on at least {FEWEST_TESTABLE} images, with the baseline's references, "
            "objects and settings, and --resamples must be 20 or more"
        )
    if result.is_worse:
        raise Exit(FAILED)

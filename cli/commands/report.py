"""`capscope report`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from capscope.base.errors import InputError
from capscope.base.options import local_path
from capscope.cli import options
from capscope.cli.terminal import say, say_aside
from capscope.warehouse.layout import Warehouse


class FigureFormat(StrEnum):
    PNG = "png"
    SVG = "svg"
    PDF = "pdf"


def report(
    run: Annotated[str, Argument(metavar="RUN", help="A run, or a pattern such as 'ckpt-*' or 'step=*'.")],
    more: options.MoreRuns = None,
    out: Annotated[
        Path, Option(metavar="FILE", show_default="RUN.html", help="The file, or a folder to name one in.")
    ] = Path(),
    figures: Annotated[Path | None, Option(metavar="DIR", help="Also save each figure here.")] = None,
    figure_format: Annotated[
        FigureFormat | None, Option(case_sensitive=False, help="Of the saved figures. By default png.")
    ] = None,
    images: Annotated[
        Path | None, Option(metavar="DIR", help="The photos, if they have moved or the run had none.")
    ] = None,
    sample: Annotated[
        int | None,
        Option(
            min=0,
            metavar="N",
            help="The most photos, by default 150; 20 times as many images keep their text.",
        ),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Metadata to split the scores by, or a score to sort by.")
    ] = None,
    baseline: options.Baseline = None,
    metrics: Annotated[
        list[str] | None, Option(metavar="A,B", help="Findings, patterns or topics to add to the scores.")
    ] = None,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
) -> None:
    """Write the findings and the pictures of one run, or of several, as one HTML file that opens offline."""
    from capscope.warehouse.connection import reading
    from capscope.warehouse.picking import pick_series
    from capscope.warehouse.runs import load_run

    if figure_format and not figures:
        raise InputError("--figure-format needs --figures DIR")
    if figures and local_path(figures).is_file():
        raise InputError(f"{figures} is a file; --figures takes a folder")
    local_path(out or "")  # refuses a URL
    opened = Warehouse.open(warehouse)
    runs, axis = pick_series(opened, [run, *(more or ())], baseline)
    for record in (load_run(opened, name) for name in runs):
        if record.status != "complete":
            say_aside(
                f"Warning: run {record.run!r} is {record.status}, so the report covers only part of it."
            )
    if out.is_dir():
        name = re.sub(r"[^\w.-]+", "-", "-vs-".join(runs) if len(runs) <= 3 else "comparison")[:60].strip(
            "-."
        )
        out /= f"{name or 'report'}.html"

    from capscope.report.html import DEFAULT_SAMPLE, write_report

    with reading():
        written = write_report(
            opened,
            runs,
            out,
            by=by,
            axis=axis,
            baseline=baseline,
            metrics=metrics or (),
            images=images,
            sample=DEFAULT_SAMPLE if sample is None else sample,
            figure_folder=figures,
            figure_format=(figure_format or FigureFormat.PNG).value,
        )
    for note in written.notes:
        say_aside(note)
    if figures and not written.figures:
        say_aside("No figure was saved: there is nothing to plot.")
    for path in [*written.figures, out]:
        say(str(path))

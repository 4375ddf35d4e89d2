"""`capscope report`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from capscope.cli import options
from capscope.cli.terminal import say, say_aside
from capscope.formats.errors import InputError
from capscope.formats.options import local_path
from capscope.warehouse.layout import Warehouse


class FigureFormat(StrEnum):
    PNG = "png"
    SVG = "svg"
    PDF = "pdf"


def report(
    run: options.RunName,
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
        int | None, Option(min=0, metavar="N", help="The most images to show. By default 150.")
    ] = None,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
) -> None:
    """Write a run's findings, figures and image browser as one HTML file that opens offline."""
    from capscope.warehouse.connection import reading
    from capscope.warehouse.runs import load_run

    if figure_format and not figures:
        raise InputError("--figure-format needs --figures DIR")
    if figures and local_path(figures).is_file():
        raise InputError(f"{figures} is a file; --figures takes a folder")
    opened = Warehouse.open(warehouse)
    record = load_run(opened, run)
    if record.status != "complete":
        say_aside(f"Warning: run {run!r} is {record.status}, so the report covers only part of it.")
    if out.is_dir():
        name = re.sub(r"[^\w.-]+", "-", run)[:60].strip("-.")
        out /= f"{name or 'report'}.html"

    from capscope.report.html import DEFAULT_SAMPLE, write_report

    with reading(opened):
        written = write_report(
            opened,
            run,
            out,
            images=images,
            sample=DEFAULT_SAMPLE if sample is None else sample,
            figure_folder=figures,
            figure_format=(figure_format or FigureFormat.PNG).value,
        )
    for note in written.notes:
        say_aside(note)
    if figures and not written.figures:
        say_aside("No figure was saved: the run has nothing to plot.")
    for path in [*written.figures, out]:
        say(str(path))

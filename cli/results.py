"""`capscope compare` and `capscope export`."""

import re
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from capscope.cli import options
from capscope.cli.querying import reading
from capscope.cli.terminal import SummaryFormat, print_json, print_table, say, say_aside
from capscope.formats.errors import InputError
from capscope.report.wording import counted, format_interval, format_value
from capscope.warehouse.layout import Warehouse


class ExportFormat(StrEnum):
    COCO = "coco"
    DENSECAP = "densecap"
    CSV = "csv"
    PARQUET = "parquet"


def compare(
    a: Annotated[str, Argument(metavar="A", help="The first run.")],
    b: Annotated[str, Argument(metavar="B", help="The second run.")],
    by: Annotated[
        str | None, Option(help="The score that says which images changed most. By default cider.")
    ] = None,
    top: Annotated[int, Option(min=0, help="How many of those images to list.")] = 10,
    resamples: Annotated[int, Option(min=10, max=100_000, help="Bootstrap resamples of the images.")] = 1000,
    seed: Annotated[int, Option(min=0, help="Fixes the resamples.")] = 0,
    form: options.Format = SummaryFormat.TABLE,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
) -> None:
    """Give each metric's paired difference, B minus A, on the images that two runs share."""
    from capscope.report.comparison import compare_runs

    opened = Warehouse.open(warehouse)
    with reading(opened):
        result = compare_runs(opened, a, b, by=by, top=top, resamples=resamples, seed=seed)
    for warning in result.warnings:
        say_aside(f"Warning: {warning}.")
    if form is SummaryFormat.JSON:
        print_json(asdict(result))
        return
    say(f"A is {a!r} and B is {b!r}, on {counted(result.shared_image_count, 'shared image')}.")
    say()
    rows = [
        (
            row["label"],
            *(format_value(row[key], row["unit"]) for key in ("a", "b", "difference")),
            format_interval(row),
            format_value(row["p_value"], "score"),
        )
        for row in result.metrics
    ]
    print_table(["metric", "A", "B", "B - A", "95 % interval", "p"], rows, right=range(1, 6))
    say()
    if not result.changed_images:
        say(f"No image changed in {result.changed_by}.")
        return
    say(f"The images that changed most in {result.changed_by}:")
    columns = ["image", "A", "B", "B - A", "A's best caption", "B's best caption"]
    print_table(columns, [list(row.values()) for row in result.changed_images])


def export(
    run: options.RunName,
    form: Annotated[
        ExportFormat | None,
        Option(
            "--format",
            case_sensitive=False,
            help="By default by --out's extension; else coco for one caption an image, or densecap.",
        ),
    ] = None,
    out: Annotated[Path, Option(metavar="PATH", help="A file, or a folder to name one in.")] = Path(),
    selected: options.Selected = False,
    split: Annotated[str | None, Option(help="For the COCO server's file name, such as test2014.")] = None,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
) -> None:
    """Write a run as COCO results JSON, the original DenseCap's results.json, CSV or Parquet."""
    from capscope.report import export as writers
    from capscope.warehouse.connection import connect
    from capscope.warehouse.runs import load_run

    opened = Warehouse.open(warehouse)
    record = load_run(opened, run)
    if record.status != "complete":
        say_aside(f"Warning: run {run!r} is {record.status}, so some images may be missing.")
    with reading(opened), connect(opened, [run]) as connection:
        counts = "select max(caption_count) > 1, count_if(caption_count = 0) from staging.stg_images"
        [(is_dense, empty_count)] = connection.sql(counts).fetchall()
        form = form or _format_of(out, is_dense)
        if count := writers.unconvertible_count(connection, to_resized=form is ExportFormat.DENSECAP):
            frame = "source pixels" if form is ExportFormat.DENSECAP else "DenseCap's resized frame"
            say_aside(
                f"Warning: the boxes of {counted(count, 'image')} stay in {frame}, "
                "since their size is unknown: import with --images."
            )
        if out.is_dir() or not out.suffix:
            out /= _file_name(run, form, split or writers.coco_split(connection, record) or "val2014")
        if form is ExportFormat.COCO:
            writers.write_coco(connection, out, selected)
            if is_dense:
                say_aside("COCO's layout holds one caption an image: each image's best was written.")
            if empty_count:
                say_aside(f"An empty caption stands for {counted(empty_count, 'image')} that kept none.")
        elif form is ExportFormat.DENSECAP:
            writers.write_densecap(connection, record, out, selected)
        else:
            (writers.write_csv if form is ExportFormat.CSV else writers.write_parquet)(
                connection, out, selected
            )
    say(str(out))


def _format_of(out: Path, is_dense: bool) -> ExportFormat:
    if out.suffix.lower() not in ("", ".json", ".csv", ".parquet") and not out.is_dir():
        raise InputError(f"{out.suffix} names no format: use .json, .csv or .parquet, or pass --format")
    by_extension = {".csv": ExportFormat.CSV, ".parquet": ExportFormat.PARQUET}
    return by_extension.get(out.suffix.lower(), ExportFormat.DENSECAP if is_dense else ExportFormat.COCO)


def _file_name(run: str, form: ExportFormat, split: str) -> str:
    """The evaluation server takes its file names apart at the underscores."""
    name, split = (re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-") or "run" for text in (run, split))
    names = {
        ExportFormat.COCO: f"captions_{split}_{name}_results.json",
        ExportFormat.DENSECAP: f"{name}.results.json",
    }
    return names.get(form, f"{name}.{form}")

"""`capscope export`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from capscope.base.errors import InputError
from capscope.base.wording import counted
from capscope.cli import options
from capscope.cli.terminal import say, say_aside
from capscope.warehouse.layout import Warehouse


class ExportFormat(StrEnum):
    COCO = "coco"
    DENSECAP = "densecap"
    CSV = "csv"
    PARQUET = "parquet"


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
    from capscope.warehouse.connection import connect, reading
    from capscope.warehouse.runs import load_run

    opened = Warehouse.open(warehouse)
    record = load_run(opened, run)
    if record.status != "complete":
        say_aside(f"Warning: run {run!r} is {record.status}, so some images may be missing.")
    with reading(), connect(opened, [run]) as connection:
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

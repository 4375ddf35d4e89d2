"""The exports that are one file, without photos."""

import re
from pathlib import Path

from capscope.base.errors import InputError
from capscope.base.options import texts_in
from capscope.base.remote import located
from capscope.base.wording import counted
from capscope.flows.exporting.outcome import ExportResult
from capscope.flows.exporting.request import ExportRequest
from capscope.formats.writers.destination import Destination
from capscope.report import export as writers
from capscope.warehouse.bundles import BUNDLE_SUFFIX, is_bundle_of, write_bundle
from capscope.warehouse.connection import Connection, Snapshot, reading
from capscope.warehouse.exported_images import has_photos_at
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import RunRecord, find_run


def write_single_file(request: ExportRequest, snapshot: Snapshot) -> ExportResult:
    out = request.out or Path.cwd()
    if request.format == "bundle":
        return _write_bundle(request, snapshot, out)
    with reading(), snapshot.connect() as connection:
        return _write_table(request, snapshot, connection, out)


def plain_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-") or "run"


def _write_bundle(request: ExportRequest, snapshot: Snapshot, out: Path) -> ExportResult:
    if (status := snapshot.records[0].status) != "complete":
        raise InputError(
            f"run {request.run!r} is {status}, and a bundle holds a whole run: `capscope rerun` it"
        )
    out = out / f"{plain_name(request.run)}{BUNDLE_SUFFIX}" if out.is_dir() else out
    Destination(out.parent, out.name).refuse_unwritable()
    if out.exists() and not request.overwrite and not is_bundle_of(out, snapshot.records[0]):
        raise InputError(f"{out} is no bundle of this run: choose another --out, or pass --overwrite")
    write_bundle(snapshot, out)
    return ExportResult(str(out))


def _write_table(
    request: ExportRequest, snapshot: Snapshot, connection: Connection, out: Path
) -> ExportResult:
    [record], warnings = snapshot.records, []
    counts = "select max(caption_count) > 1, count_if(caption_count = 0) from staging.stg_images"
    [(is_dense, empty_count)] = connection.sql(counts).fetchall()
    if not request.format and out.suffix.lower() not in ("", ".json") and not out.is_dir():
        raise InputError(f"{out.suffix} names no format: use .json, .csv or .parquet, or pass --format")
    form = request.format or ("densecap" if is_dense else "coco")
    if count := writers.unconvertible_count(connection, to_resized=form == "densecap"):
        frame = "source pixels" if form == "densecap" else "DenseCap's resized frame"
        warnings.append(
            f"the boxes of {counted(count, 'image')} stay in {frame}, since their size is unknown: "
            "import with --images"
        )
    if out.is_dir() or not out.suffix:
        out /= _file_name(
            request.run, form, request.split or writers.coco_split(connection, record) or "val2014"
        )
    Destination(out.parent, out.name).refuse_unwritable()
    if out.exists() and not request.overwrite and _is_input(out, snapshot.warehouse, record):
        raise InputError(f"{out} is an input of a run: choose another --out, or pass --overwrite")
    if form == "coco":
        writers.write_coco(connection, out, request.selected)
        warnings += ["COCO's layout holds one caption an image: each image's best was written"] * bool(
            is_dense
        )
        if empty_count:
            warnings.append(f"an empty caption stands for {counted(empty_count, 'image')} that kept none")
    elif form == "densecap":
        writers.write_densecap(connection, record, out, request.selected)
    else:
        (writers.write_csv if form == "csv" else writers.write_parquet)(connection, out, request.selected)
    return ExportResult(str(out), warnings)


def _is_input(file: Path, warehouse: Warehouse, record: RunRecord) -> bool:
    """Of the run, or of those that it was made from. A table that holds photos is any run's."""
    records = [record]
    for one in records:
        known = {each.run for each in records}
        records += filter(None, (find_run(warehouse, name) for name in one.sources if name not in known))
    named = (located(text) for one in records for text in texts_in(one.request) if text.endswith(file.name))
    return file.resolve() in {path.resolve() for path in named if path.absolute() == path} or has_photos_at(
        warehouse, file
    )


def _file_name(run: str, form: str, split: str) -> str:
    """The evaluation server takes its file names apart at the underscores."""
    name = plain_name(run)
    names = {"coco": f"captions_{plain_name(split)}_{name}_results.json", "densecap": f"{name}.results.json"}
    return names.get(form, f"{name}.{form}")

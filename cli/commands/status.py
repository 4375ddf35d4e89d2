"""`capscope status`."""

import shlex
from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Exit

from capscope.cli import options
from capscope.cli.terminal import (
    FAILED,
    SummaryFormat,
    print_json,
    print_table,
    say,
    say_error,
    warehouse_flag,
)
from capscope.warehouse.layout import Warehouse

_RUN_COLUMNS = {
    "run": "run",
    "status": "status",
    "listed": "listed_count",
    "captioned": "image_count",
    "scored": "scored_count",
    "captions": "caption_count",
    "rejected": "rejected_count",
    "started (UTC)": "started_at",
}


def status(
    run: Annotated[str | None, Argument(metavar="[RUN]", help="Show this run, with all its shards.")] = None,
    form: options.Format = SummaryFormat.TABLE,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
) -> None:
    """Show the runs and their shards, and check their files."""
    from capscope.warehouse.connection import Snapshot, damage_of, fetch, reading
    from capscope.warehouse.runs import load_run, survey_runs

    opened = Warehouse.open(warehouse)
    records, lost = ([load_run(opened, run)], []) if run else survey_runs(opened)
    damage = {one.run: error for one in records if (error := damage_of(opened, one.run))}
    records = [replace(one, status="damaged", files={}) if one.run in damage else one for one in records]
    with reading(), Snapshot.of_records(opened, records).connect(["runs", "shards"]) as connection:
        runs = fetch(connection, "select * exclude (request, signatures) from runs")
        shards = fetch(connection, "select * from shards")
    for row in runs:
        row["shards"] = [shard for shard in shards if shard["run"] == row["run"]]
        row |= {name: None for name in row if name.endswith("_count") and row["run"] in damage}
    if form is SummaryFormat.JSON:
        print_json(runs)
    else:
        _print_tables(runs, [shard for shard in shards if run or shard["status"] == "failed"])
    for name, error in damage.items():
        cure = f"capscope rerun {shlex.quote(name)}{warehouse_flag(opened)}"
        say_error(f"{error.file} {error.fault}. To restore run {name!r}: {cure}")
    for record in lost:
        say_error(str(record))
    if damage or lost:
        raise Exit(FAILED)


def _print_tables(runs: list[dict[str, Any]], shown: list[dict[str, Any]]) -> None:
    has_labels = any(row["labels"] for row in runs)
    rows = [
        [
            *(row[column] for column in _RUN_COLUMNS.values()),
            f"{sum(shard['status'] == 'done' for shard in row['shards'])} of {len(row['shards'])}",
            *[" ".join(f"{name}={value}" for name, value in row["labels"].items())] * has_labels,
        ]
        for row in runs
    ]
    print_table([*_RUN_COLUMNS, "shards done", *["labels"] * has_labels], rows)
    if shown:
        say()
        columns = ["run", "shard", "status", "size", "error"]
        print_table(columns, [[shard[column] for column in columns] for shard in shown])

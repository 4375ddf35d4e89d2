"""`capscope status`."""

from typing import Annotated

from typer import Argument

from capscope.cli import options
from capscope.cli.terminal import SummaryFormat, print_json, print_table, say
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
    """Show the runs and their shards."""
    from capscope.warehouse.connection import connect, fetch, reading

    opened = Warehouse.open(warehouse)
    with reading(opened), connect(opened, [run] if run else None, relations=["runs", "shards"]) as connection:
        runs = fetch(connection, "select * exclude (request, signatures) from runs")
        shards = fetch(connection, "select * from shards")
    for row in runs:
        row["shards"] = [shard for shard in shards if shard["run"] == row["run"]]
    if form is SummaryFormat.JSON:
        print_json(runs)
        return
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
    if shown := [shard for shard in shards if run or shard["status"] == "failed"]:
        say()
        columns = ["run", "shard", "status", "size", "error"]
        print_table(columns, [[shard[column] for column in columns] for shard in shown])

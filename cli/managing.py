"""`capscope status`, `rerun`, `delete` and `clean`."""

from typing import Annotated

import typer
from typer import Argument

from capscope.cli import options
from capscope.cli.terminal import FAILED, SummaryFormat, print_json, print_table, say, say_error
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
    from capscope.cli.querying import reading
    from capscope.warehouse.connection import connect, fetch

    opened = Warehouse.open(warehouse)
    with reading(opened), connect(opened, [run] if run else None, relations=["runs", "shards"]) as connection:
        runs = fetch(connection, "select * exclude (request, signatures) from runs")
        shards = fetch(connection, "select * from shards")
    for row in runs:
        row["shards"] = [shard for shard in shards if shard["run"] == row["run"]]
    if form is SummaryFormat.JSON:
        print_json(runs)
        return
    rows = [
        [
            *(row[column] for column in _RUN_COLUMNS.values()),
            f"{sum(shard['status'] == 'done' for shard in row['shards'])} of {len(row['shards'])}",
        ]
        for row in runs
    ]
    print_table([*_RUN_COLUMNS, "shards done"], rows)
    if shown := [shard for shard in shards if run or shard["status"] == "failed"]:
        say()
        columns = ["run", "shard", "status", "size", "error"]
        print_table(columns, [[shard[column] for column in columns] for shard in shown])


def rerun(
    run: options.RunName,
    device: options.Device = None,
    workers: options.WorkerCount = None,
    dask_address: options.DaskAddress = None,
    form: options.Format = SummaryFormat.TABLE,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
) -> None:
    """Compute a run's failed shards, and whatever else it lacks, with the parameters that it had."""
    flags = dict(locals())
    from capscope.cli.flags import request_from
    from capscope.cli.jobs import run_job
    from capscope.flows.requests import Cluster, stored_request
    from capscope.warehouse.runs import load_run

    cluster = request_from(Cluster, flags) if device or workers or dask_address else None
    run_job(stored_request(load_run(Warehouse.open(warehouse), run), warehouse, cluster), form)


def delete(run: options.RunName, warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE) -> None:
    """Delete a run, and the parts that no other run uses."""
    from capscope.warehouse.maintenance import clear_orphans, delete_run

    opened = Warehouse.open(warehouse)
    delete_run(opened, run)
    freed = clear_orphans(opened)
    parts = (
        "Run `capscope clean` when nothing is running, to clear its parts."
        if freed is None
        else _freed(freed)
    )
    say(f"Deleted run {run!r}. {parts}")


def clean(warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE) -> None:
    """Clear damaged parts, temporary files, and the parts that no run uses."""
    from capscope.warehouse.maintenance import clear_orphans

    freed = clear_orphans(Warehouse.open(warehouse))
    if freed is None:
        say_error("a run is under way, and may need parts that look unused: clean when it has ended")
        raise typer.Exit(FAILED)
    say(_freed(freed))


def _freed(size: int) -> str:
    return f"Freed {size / 1e6:,.2f} MB."

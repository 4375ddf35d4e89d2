"""`capscope compare`."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from capscope.cli import options
from capscope.cli.terminal import SummaryFormat, print_json, print_table, say, say_aside
from capscope.report.wording import counted, format_interval, format_value
from capscope.warehouse.layout import Warehouse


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
    from capscope.warehouse.connection import reading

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

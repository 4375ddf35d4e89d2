"""`capscope clean`."""

import typer

from capscope.cli import options
from capscope.cli.terminal import FAILED, say, say_error
from capscope.warehouse.layout import Warehouse


def clean(warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE) -> None:
    """Clear damaged parts, temporary files, and the rows that no run uses."""
    from capscope.warehouse.maintenance import accept_losses, clear_orphans

    freed = clear_orphans(opened := Warehouse.open(warehouse))
    if freed is None:
        say_error("a run is under way, and may need parts that look unused: clean when it has ended")
        raise typer.Exit(FAILED)
    for run in accept_losses(opened):
        say(f"Run {run!r} has lost rows to damage, and is now partial; `capscope rerun` restores them.")
    say(freed_line(freed))


def freed_line(size: int) -> str:
    return f"Freed {size / 1e6:,.2f} MB."

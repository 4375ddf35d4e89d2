"""`capscope clean`."""

import typer

from capscope.cli import options
from capscope.cli.terminal import FAILED, say, say_error
from capscope.warehouse.layout import Warehouse


def clean(warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE) -> None:
    """Clear damaged parts, temporary files, and the parts that no run uses."""
    from capscope.warehouse.maintenance import clear_orphans

    freed = clear_orphans(Warehouse.open(warehouse))
    if freed is None:
        say_error("a run is under way, and may need parts that look unused: clean when it has ended")
        raise typer.Exit(FAILED)
    say(freed_line(freed))


def freed_line(size: int) -> str:
    return f"Freed {size / 1e6:,.2f} MB."

"""`capscope delete`."""

from capscope.base.wording import listed
from capscope.cli import options
from capscope.cli.commands.clean import freed_line
from capscope.cli.terminal import say
from capscope.warehouse.layout import Warehouse


def delete(run: options.RunName, warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE) -> None:
    """Delete a run, and the rows that no other run uses."""
    from capscope.warehouse.maintenance import delete_run, runs_quoting

    freed = delete_run(opened := Warehouse.open(warehouse), run)
    parts = (
        "Run `capscope clean` when nothing is running, to clear its parts."
        if freed is None
        else freed_line(freed)
    )
    say(f"Deleted run {run!r}. {parts}")
    if quoting := runs_quoting(opened, run):
        say(f"The decisions of {listed(map(repr, quoting))} still hold its captions, until deleted too.")

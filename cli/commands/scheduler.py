"""`capscope scheduler`."""

from typing import Annotated

from typer import Option

from capscope.cli.terminal import interrupt_on_stop_signals, say, say_aside


def scheduler(
    host: Annotated[str, Option(help="The name by which the other machines reach this one.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, help="The scheduler's port.")] = 8786,
) -> None:
    """Start a Dask scheduler that speaks TLS, and admits only those who can read its key in the cache."""
    from capscope.flows.executors.joining import schedule

    interrupt_on_stop_signals()
    try:
        schedule(host, port, say)
    except KeyboardInterrupt:
        say_aside("Stopped.")

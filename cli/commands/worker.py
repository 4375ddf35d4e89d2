"""`capscope worker`."""

from typing import Annotated, Any

from typer import Argument

from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import interrupt_on_stop_signals, say_aside
from capscope.flows.cluster_options import Cluster
from capscope.formats.options import from_options


@flags_of(Cluster, "workers device")
def worker(
    address: Annotated[str, Argument(metavar="ADDRESS", help="A Dask scheduler, such as tls://head:8786.")],
    **flags: Any,
) -> None:
    """Join a Dask scheduler with this machine's workers, sized and set up as a local cluster's are."""
    from capscope.flows.joining import join

    interrupt_on_stop_signals()
    join(address, from_options(Cluster, flags), say_aside)

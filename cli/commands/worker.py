"""`capscope worker`."""

from typing import Annotated, Any

from typer import Argument, Option

from capscope.base.options import chosen_options, from_options
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import interrupt_on_stop_signals, say_aside
from capscope.flows.executors.cluster_options import Cluster
from capscope.flows.requests import ModelOptions


@flags_of(ModelOptions, "dtype model_revision trust_remote_code")
@flags_of(Cluster, "workers device")
def worker(
    address: Annotated[str, Argument(metavar="ADDRESS", help="A Dask scheduler, such as tls://head:8786.")],
    model: Annotated[
        str | None,
        Option(metavar="MODEL", help="The model of the runs, if it needs over 2 GB or several GPUs."),
    ] = None,
    **flags: Any,
) -> None:
    """Join a Dask scheduler with this machine's workers, sized and set up as a local cluster's are."""
    from capscope.base.fetching import SILENT
    from capscope.flows.executors.joining import join
    from capscope.models.backends.registry import find_backend

    interrupt_on_stop_signals()
    backend = find_backend(model, chosen_options(from_options(ModelOptions, flags))) if model else None
    if backend:
        backend.prepare(SILENT)
    join(address, from_options(Cluster, flags), backend, say_aside)

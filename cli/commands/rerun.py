"""`capscope rerun`."""

from typing import Any

from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import SummaryFormat
from capscope.flows.cluster_options import Cluster
from capscope.flows.requests import RunRequest, stored_request
from capscope.formats.options import from_options
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import load_run


@flags_of(RunRequest, "device workers dask_address retry_rejected")
def rerun(
    run: options.RunName,
    executor: options.Executor = "auto",
    form: options.Format = SummaryFormat.TABLE,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
    **flags: Any,
) -> None:
    """Compute a run's failed shards, and whatever else it lacks, with the parameters that it had."""
    from capscope.cli.jobs import run_job

    cluster, record = from_options(Cluster, flags), load_run(Warehouse.open(warehouse), run)
    request = stored_request(
        record, warehouse, None if cluster == Cluster() else cluster, flags["retry_rejected"]
    )
    run_job(request, executor, form)

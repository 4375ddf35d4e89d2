"""`capscope rerun`."""

from typing import Any

from capscope.base.options import from_options
from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import SummaryFormat
from capscope.flows.requests import RerunRequest, RunRequest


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
    from capscope.flows.origins.choice import stored_request

    request = from_options(RerunRequest, flags | {"name": run, "warehouse": warehouse})
    run_job(stored_request(request), executor, form)

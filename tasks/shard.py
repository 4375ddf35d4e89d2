"""The Prefect task that does one shard's work on a Dask worker."""

import time

import pyarrow.parquet as pq
from distributed import get_worker
from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from capscope.formats.errors import InputError
from capscope.tasks.garbage import collect_rarely
from capscope.tasks.plan import Plan, Shard
from capscope.tasks.stages import STAGES
from capscope.warehouse.parts import commit, without_committed
from capscope.warehouse.work import table_of

_RETRY_DELAYS_SECONDS = [1.0, 5.0]
_REPORT_SECONDS = 0.5


def progress_topic(plan: Plan) -> str:
    return f"capscope:{plan.warehouse.scratch_folder(plan.run)}"


def _may_pass(task: object, task_run: object, state: State) -> bool:
    return not isinstance(state.data, InputError)


@task(
    name="shard",
    task_run_name="{shard.name}",
    retries=len(_RETRY_DELAYS_SECONDS),
    retry_delay_seconds=_RETRY_DELAYS_SECONDS,
    retry_condition_fn=_may_pass,
    cache_policy=NO_CACHE,
    persist_result=False,
)
def compute_shard(plan: Plan, shard: Shard) -> None:
    """Compute and commit whatever of the shard is missing; Dask reruns finished tasks when a worker dies."""
    collect_rarely()
    stage, table, basis = STAGES[shard.work], table_of(shard.work), plan.bases[shard.work]
    with pq.ParquetFile(shard.rows_file) as file:
        rows = without_committed(plan.warehouse, table, basis, file.read()).to_pylist()
    if rows:
        commit(plan.warehouse, table, basis, stage.compute(plan, rows, _Reporter(plan, shard).advance))
    get_run_logger().info("Computed %d of %d %s", len(rows), shard.size, stage.unit)


class _Reporter:
    """Tells the flow how far the shard has come, since a shard may take minutes."""

    def __init__(self, plan: Plan, shard: Shard) -> None:
        self._topic, self._name = progress_topic(plan), shard.name
        self._done, self._reported_at = 0, 0.0

    def advance(self, count: int) -> None:
        self._done += count
        if time.monotonic() - self._reported_at > _REPORT_SECONDS:
            self._reported_at = time.monotonic()
            get_worker().log_event(self._topic, [self._name, self._done])

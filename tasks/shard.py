"""The Prefect task that does one shard's work on a Dask worker."""

import time

from distributed import get_worker
from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.states import State

from capscope.base.errors import InputError
from capscope.base.secrets import learn
from capscope.tasks.garbage import collect_rarely
from capscope.tasks.plan import Plan, Shard
from capscope.tasks.release import release
from capscope.tasks.sharding import compute_shard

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
def shard_task(plan: Plan, shard: Shard) -> None:
    """It may be run twice: Dask reruns finished tasks when a worker dies."""
    collect_rarely()
    learn(plan.secrets)
    if plan.release and plan.release != release():
        worker = get_worker().name
        raise InputError(
            f"the Dask worker {worker} has capscope {release()}, not {plan.release}: install the same"
        )
    reported_at = 0.0

    def report(done: int) -> None:  # a shard may take minutes
        nonlocal reported_at
        if time.monotonic() - reported_at > _REPORT_SECONDS:
            reported_at = time.monotonic()
            get_worker().log_event(progress_topic(plan), [shard.name, done])

    get_run_logger().info("Computed %d of %d items", compute_shard(plan, shard, report), shard.size)

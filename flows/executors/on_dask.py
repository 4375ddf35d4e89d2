"""The executor inside a Prefect flow: steps are its tasks, and shards are tasks on a Dask cluster."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from distributed import KilledWorker, wait
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext
from prefect.settings import get_current_settings

from capscope.base.sources import fixed_part
from capscope.flows.executors.cluster import Workers
from capscope.flows.executors.cluster_options import Cluster
from capscope.flows.executors.probing import Probe
from capscope.flows.executors.progress import Progress
from capscope.flows.executors.protocol import OnShardProgress, Result
from capscope.flows.inputs import Inputs
from capscope.formats.held_photos import file_of
from capscope.tasks import outcomes
from capscope.tasks.plan import KILLS_WORKER, Plan, Shard, Stage
from capscope.tasks.release import release
from capscope.tasks.shard import progress_topic, shard_task
from capscope.tasks.sharding import shard_rows, single_items
from capscope.warehouse.connection import connect
from capscope.warehouse.parts import commit
from capscope.warehouse.tables import OUTCOMES

_POLL_SECONDS = 0.5
_EARLIER = """
select count_if(reason is null) > 0, list(item) filter (reason = ?) from parts.outcomes where basis = ?
"""


class OnDask:
    def __init__(self, cluster: Cluster, progress: Progress, inputs: Inputs | None = None) -> None:
        """An export has no inputs."""
        self._workers = Workers(cluster, inputs.record.warnings.append) if inputs else Workers(cluster)
        self._cluster, self._progress = cluster, progress
        self._inputs, self._backend = inputs, inputs.backend if inputs else None
        self._probes: dict[tuple[str, ...], Probe] = {}  # by the work of a plan

    def show(self, stage: str, done: int, total: int) -> None:
        _heed_pause()
        self._progress.update(stage, done, total)

    def step(self, name: str, work: Callable[[], Result]) -> Result:
        @task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)
        def as_task() -> Result:
            return work()

        return as_task()

    def worker_count(self, stage: Stage) -> int:
        self._suit(stage)
        return self._workers.count()

    def run_shards(
        self, plan: Plan, shards: list[Shard], on_progress: OnShardProgress
    ) -> Iterator[tuple[Shard, BaseException | None]]:
        self._suit(plan.stages[shards[0].work])
        client = self._workers.runner.client
        probe = None
        if self._cluster.dask_address:
            if (work := tuple(plan.stages)) not in self._probes:
                self._probes[work] = self._probe_for(plan, shards[0])
            plan, probe = replace(plan, release=release()), self._probes[work]
            if not client.nthreads():
                self.show("wait for a Dask worker", 0, 0)
                while not client.nthreads():
                    time.sleep(_POLL_SECONDS)
                    _heed_pause()
            probe.check(client)
        events: list[Any] = []  # the handler runs in another thread
        client.subscribe_topic(progress_topic(plan), events.append)
        running, killers = {shard: self._submit(plan, shard) for shard in shards}, []
        while running:
            _heed_pause()
            with suppress(TimeoutError), client.as_current():
                wait([one.wrapped_future for one in running.values()], _POLL_SECONDS, "FIRST_COMPLETED")
            if probe:  # for those that have joined since
                probe.check(client)
            while events:
                on_progress(*events.pop(0)[1])
            for shard in [shard for shard, future in running.items() if future.wrapped_future.done()]:
                error = _error_of(running.pop(shard))
                if isinstance(error, KilledWorker) and plan.stages[shard.work].runs_model:
                    killers.append(shard)
                else:
                    yield shard, error
        for shard in killers:
            yield shard, self._isolate(plan, shard)

    def release(self) -> None:
        self._workers.close()

    def _probe_for(self, plan: Plan, shard: Shard) -> Probe:
        api, photo = get_current_settings().api, None
        if shard.piece:
            photo = shard_rows(shard)["path"][0].as_py() if plan.stages[shard.work].needs else None
        elif self._inputs and (self._backend or any("images" in one.needs for one in plan.stages.values())):
            images = self._inputs.request.images
            given = images and fixed_part(images)  # it may be a pattern
            photo = next((one.path for one in self._inputs.dataset.images if one.path), given)
        return Probe(plan, api.url or "", photo and file_of(photo), api.ssl_cert_file, self._backend)

    def _suit(self, stage: Stage) -> None:
        asked = (
            one.asked_model()
            for found, one, _ in (self._inputs.analyses if self._inputs else ())
            if found.declaration.table == stage.work
        )
        backend = self._backend if stage.runs_model else next(asked, None)
        self._workers.suit(uses_gpu=stage.uses_gpu, backend=backend)

    def _submit(self, plan: Plan, shard: Shard) -> Any:
        return self._workers.runner.submit(shard_task, {"plan": plan, "shard": shard})

    def _isolate(self, plan: Plan, shard: Shard) -> Exception | None:
        """Run the images one at a time: Dask blames every task on a dead worker, so none may share one."""
        singles, basis = single_items(plan, shard), plan.bases[shard.work]
        errors = {shard_rows(one)["item"][0].as_py(): _error_of(self._submit(plan, one)) for one in singles}
        fatal = [item for item, error in errors.items() if isinstance(error, KilledWorker)]
        with connect(plan.warehouse, [plan.run], relations=["parts.outcomes"]) as connection:
            [(has_captioned, known)] = connection.execute(_EARLIER, [KILLS_WORKER, basis]).fetchall()
        # Where every image kills its worker, the fault is the model's or the machine's.
        if {*fatal} - {*(known or ())} and (len(fatal) == len(singles) > 1 or not has_captioned):
            return errors[fatal[0]]
        commit(plan.warehouse, OUTCOMES, basis, [outcomes.rejected(item, KILLS_WORKER) for item in fatal])
        return next((error for item, error in errors.items() if error and item not in fatal), None)


def _heed_pause() -> None:
    """Prefect looks only when a task starts, and a stage's shards all start at once."""
    if context := FlowRunContext.get():
        context.flow_run_suspension_request.raise_if_requested()


def _error_of(future: Any) -> Exception | None:
    """`wait` would swallow a killed worker; only `result` raises it."""
    try:
        future.result()
    except Exception as error:
        return error
    return None

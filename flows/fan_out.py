"""Running one stage's shards on the cluster, so that no shard's fate touches another's."""

import time
from typing import Any

from distributed import KilledWorker
from prefect.futures import PrefectFuture

from capscope.flows.cluster import Workers
from capscope.flows.progress import Progress
from capscope.formats.errors import InputError
from capscope.tasks import outcomes
from capscope.tasks.plan import Plan, Shard
from capscope.tasks.shard import compute_shard, progress_topic
from capscope.tasks.sharding import plan_shards, shard_rows, single_items
from capscope.tasks.stages import STAGES
from capscope.warehouse.parts import commit
from capscope.warehouse.runs import RunRecord
from capscope.warehouse.work import connect_run, table_of

_POLL_SECONDS = 0.2
_MAX_ERROR_LENGTH = 500
_KILLS_WORKER = "it killed its worker every time, also when captioned alone (a crash, or out of memory)"


class FanOut:
    def __init__(self, plan: Plan, record: RunRecord, workers: Workers, progress: Progress) -> None:
        self._plan, self._record, self._workers, self._progress = plan, record, workers, progress
        self._done: dict[str, int] = {}

    def run(self, work: str, shard_size: int | None) -> None:
        """Do what is missing of `work`, and note each shard's outcome in the run's record."""
        stage = STAGES[work]
        shards = plan_shards(self._plan, work, shard_size, self._workers.count)
        if not shards:
            return
        entries = {shard: {"shard": shard.name, "status": "pending", "size": shard.size} for shard in shards}
        self._record.shards += entries.values()
        self._record.save(self._plan.warehouse)
        self._done = {}
        label, total = stage.activity, sum(shard.size for shard in shards)
        self._progress.update(label, 0, total)
        self._workers.runner.client.subscribe_topic(progress_topic(self._plan), self._on_progress)

        running = {shard: self._submit(shard) for shard in shards}
        killers = []
        while running:
            time.sleep(_POLL_SECONDS)
            for shard in [shard for shard, future in running.items() if future.wrapped_future.done()]:
                error = _error_of(running.pop(shard))
                if isinstance(error, InputError) and stage.runs_model:
                    raise error  # the model cannot be loaded, so every shard would fail alike
                if isinstance(error, KilledWorker) and stage.runs_model:
                    killers.append(shard)
                else:
                    self._finish(shard, entries[shard], error)
            self._progress.update(label, min(total, sum(self._done.copy().values())), total)
        for shard in killers:
            self._finish(shard, entries[shard], self._isolate(shard))
        self._progress.update(label, total, total)

    def _submit(self, shard: Shard) -> Any:
        return self._workers.runner.submit(compute_shard, {"plan": self._plan, "shard": shard})

    def _on_progress(self, event: tuple[float, list[Any]]) -> None:
        name, done = event[1]
        self._done[name] = max(done, self._done.get(name, 0))

    def _finish(self, shard: Shard, entry: dict[str, Any], error: Exception | None) -> None:
        self._done[shard.name] = shard.size
        entry["status"] = "failed" if error else "done"
        if error:
            entry["error"] = " ".join(f"{type(error).__name__}: {error}".split())[:_MAX_ERROR_LENGTH]
            entry["image_ids"] = [row["image_id"] for row in shard_rows(shard) if "image_id" in row]
        self._record.save(self._plan.warehouse)

    def _isolate(self, shard: Shard) -> Exception | None:
        """Run the images one at a time: Dask blames every task on a dead worker, so none may share one."""
        singles = single_items(self._plan, shard)
        errors = {single: _error_of(self._submit(single)) for single in singles}
        fatal = [single for single, error in errors.items() if isinstance(error, KilledWorker)]
        # A rejection is for good, so it takes proof that the fault is not the model's or the machine's.
        if fatal and (len(fatal) == len(singles) > 1 or not self._has_captioned(shard.work)):
            return errors[fatal[0]]
        rows = [outcomes.rejected(shard_rows(single)[0]["item"], _KILLS_WORKER) for single in fatal]
        commit(self._plan.warehouse, table_of(shard.work), self._plan.bases[shard.work], rows)
        return next((error for single, error in errors.items() if error and single not in fatal), None)

    def _has_captioned(self, work: str) -> bool:
        query = "select 1 from parts.outcomes where basis = ? and reason is null limit 1"
        with connect_run(self._plan.warehouse, self._plan.run, query) as connection:
            return bool(connection.execute(query, [self._plan.bases[work]]).fetchall())


def _error_of(future: PrefectFuture[None]) -> Exception | None:
    """`wait` would swallow a killed worker; only `result` raises it."""
    try:
        future.result()
    except Exception as error:
        return error
    return None

"""Doing a run's missing work: stages that do not need one another run side by side, as a wave."""

from collections import defaultdict
from collections.abc import Iterable, Sized
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError
from capscope.base.secrets import scrubbed
from capscope.base.wording import counted
from capscope.flows.executors.protocol import Executor
from capscope.flows.inputs import Inputs
from capscope.tasks.pieces import is_done, numbered
from capscope.tasks.plan import Plan, Shard, Stage
from capscope.tasks.sharding import has_items, plan_shards, shard_rows
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.runs import RunRecord

_MAX_ERROR_LENGTH = 500


def fan_out(plan: Plan, run: OpenRun, inputs: Inputs, executor: Executor) -> None:
    unfinished: set[str] = set()
    for wave in waves(plan.stages.values()):
        shards: list[Shard] = []
        for stage in wave:
            # A caption's item would take a result that is missing for one that is null, and keep it so.
            if stage.level == "caption" and unfinished & {*stage.needs}:
                unfinished.add(stage.source)
            elif stage.only and not has_items(run, stage):
                inputs.record.idle.append(stage.work)
                inputs.record.save(plan.warehouse)
            else:
                # --shard-size is for the slow stage: captioning where there is any, else scoring.
                is_sized = stage.runs_model if inputs.backend else stage.level != "phrase"
                size = inputs.request.shard_size if is_sized else None
                shards += plan_shards(plan, run, stage, size, partial(executor.worker_count, stage))
        if shards:
            unfinished |= _run_shards(plan, shards, inputs.record, executor)
            run.refresh()


def run_pieces(
    plan: Plan, stage: Stage, shards: list[Shard], record: RunRecord, executor: Executor
) -> list[Path]:
    """Do those that are missing, and return every piece. Only all of them together list a run's images."""
    if lacking := numbered([shard for shard in shards if not is_done(shard)]):
        _run_shards(replace(plan, stages={stage.work: stage}), lacking, record, executor)
    if failed := record.failed_shards():
        raise OSError(failures_in(record.shards, failed))
    pieces = [shard.piece for shard in shards if shard.piece]
    for unused in {*plan.warehouse.pieces_folder(plan.run).glob("*")} - {*pieces}:
        unused.unlink()
    return pieces


def failures_in(shards: Sized, failed: list[dict[str, Any]]) -> str:
    count, first = counted(len(failed), "shard"), failed[0]
    return f"{count} of {len(shards)} failed; the first, {first['shard']}, with {first['error']}"


def waves(stages: Iterable[Stage]) -> list[list[Stage]]:
    """Each stage comes in the first wave after those that it needs. One that loads a model is alone."""
    depths: dict[str, int] = {}
    grouped = defaultdict(list)
    for place, stage in enumerate((stage for stage in stages if stage.level != "run"), 1):
        depth = 0
        if not stage.runs_model:
            depth = depths[stage.source] = 1 + max([depths.get(need, 0) for need in stage.needs], default=0)
        grouped[depth, place if stage.runs_model or stage.uses_gpu else 0].append(stage)
    return [grouped[key] for key in sorted(grouped)]


def outcome_of(error: BaseException | None) -> dict[str, Any]:
    if error is None:
        return {"status": "done"}
    return {
        "status": "failed",
        "error": " ".join(scrubbed(f"{type(error).__name__}: {error}").split())[:_MAX_ERROR_LENGTH],
    }


def _run_shards(plan: Plan, shards: list[Shard], record: RunRecord, executor: Executor) -> set[str]:
    """Note each shard's outcome in the record. Returns the sources of the stages in which one failed."""
    entries = {shard: {"shard": shard.name, "status": "pending", "size": shard.size} for shard in shards}
    record.shards += entries.values()
    record.save(plan.warehouse)
    progress, failed = WaveProgress(plan, shards, executor), set()
    for shard, error in executor.run_shards(plan, shards, progress.advance):
        entries[shard] |= outcome_of(error)
        if error:
            failed.add(plan.stages[shard.work].source)
            if not shard.piece and "image_id" in (rows := shard_rows(shard)).column_names:
                entries[shard]["image_ids"] = rows["image_id"].to_pylist()
        record.save(plan.warehouse)
        if isinstance(error, InputError) and plan.stages[shard.work].runs_model:
            raise error  # the model cannot be used, so every shard would fail alike
        progress.end(shard, 0 if error else shard.size)
    return failed


class WaveProgress:
    """Shows the first stage that has not ended."""

    def __init__(self, plan: Plan, shards: list[Shard], executor: Executor) -> None:
        self._plan, self._executor = plan, executor
        self._left: dict[str, list[Shard]] = defaultdict(list)
        for shard in shards:
            self._left[shard.work].append(shard)
        self._done: dict[str, int] = defaultdict(int)
        self._ended: set[str] = set()
        self._show()

    def advance(self, name: str, count: int) -> None:
        if name not in self._ended:
            self._done[name] = max(count, self._done[name])
        self._show()

    def end(self, shard: Shard, count: int) -> None:
        self._done[shard.name] = count
        self._ended.add(shard.name)
        self._show()

    def _show(self) -> None:
        for work, shards in [*self._left.items()]:
            done, total = sum(self._done[one.name] for one in shards), sum(one.size for one in shards)
            self._executor.show(self._plan.stages[work].activity, done, total)
            if any(one.name not in self._ended for one in shards):
                return
            del self._left[work]

"""The executor that works in the calling process, with helpers on the other cores if it is given any."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from capscope.base.errors import RemoteError
from capscope.flows.executors.helpers import Helpers, can_help
from capscope.flows.executors.protocol import OnShardProgress, Result
from capscope.tasks.plan import Plan, Shard, Stage
from capscope.tasks.sharding import compute_shard
from capscope.warehouse.runs import now

# A server that is gone takes many seconds to give up on, and there may be thousands of shards.
_MOST_OUTAGES = 3


class Inline:
    def __init__(self, show: Callable[[str, int, int], object], log: Path, helpers: Helpers) -> None:
        self._show, self._log, self._helpers = show, log, helpers

    def show(self, stage: str, done: int, total: int) -> None:
        self._show(stage, done, total)

    def step(self, name: str, work: Callable[[], Result]) -> Result:
        try:
            return work()
        except (Exception, SystemExit):
            with suppress(OSError):  # the disk may be what failed
                self._log.parent.mkdir(exist_ok=True)
                with self._log.open("a", encoding="utf-8", errors="backslashreplace") as log:
                    log.write(f"{now()} {name}\n{traceback.format_exc()}\n")
            raise

    def worker_count(self, stage: Stage) -> int:
        return 1 + self._helpers.count * can_help(stage)

    def run_shards(
        self, plan: Plan, shards: list[Shard], on_progress: OnShardProgress
    ) -> Iterator[tuple[Shard, BaseException | None]]:
        outages: list[BaseException] = []  # in a row
        for shard, is_done in self._helpers.sharing(plan, shards):
            if is_done or len(outages) == _MOST_OUTAGES:
                yield shard, None if is_done else outages[-1]
                continue
            error = self._error_of(plan, shard, on_progress)
            outages = [*outages, error] if type(error) is RemoteError else []
            yield shard, error

    def release(self) -> None:
        self._helpers.close()
        if captioning := sys.modules.get("capscope.tasks.captioning"):
            captioning.release_backend()
        if analysing := sys.modules.get("capscope.tasks.analysing"):
            analysing.release_models()

    def _error_of(self, plan: Plan, shard: Shard, on_progress: OnShardProgress) -> BaseException | None:
        try:
            self.step(shard.name, partial(compute_shard, plan, shard, partial(on_progress, shard.name)))
        except (Exception, SystemExit) as error:
            return error
        return None

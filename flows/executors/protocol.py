"""What the one run plan asks of its two executors."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from capscope.tasks.plan import Advance, Plan, Shard, Stage

Result = TypeVar("Result")
OnShardProgress = Callable[[str, int], None]


class Executor(Protocol):
    def show(self, stage: str, done: int, total: int) -> None:
        """A total of 0 means that the stage's length is not known."""

    def step(self, name: str, work: Callable[[], Result]) -> Result:
        """Do work that is not sharded."""

    def worker_count(self, stage: Stage) -> int: ...

    def run_shards(
        self, plan: Plan, shards: list[Shard], on_progress: OnShardProgress
    ) -> Iterator[tuple[Shard, BaseException | None]]:
        """Each shard as it ends, with its error if it failed. No shard's fate touches another's."""

    def release(self) -> None:
        """Let go of workers and models."""


def counting(executor: Executor, stage: str, total: int) -> Advance:
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        executor.show(stage, done, total)

    advance(0)
    return advance

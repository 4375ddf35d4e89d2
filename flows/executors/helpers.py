"""Processes that do some of a job's shards beside the calling process, with no server to start.

They take only built-in analyses, whose results cannot depend on the caller's state. A shard that a helper
fails at goes back to the caller, where its error is met and reported as any other.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from importlib import import_module

from threadpoolctl import threadpool_limits

from capscope.flows.executors.worker_origin import thread_settings
from capscope.flows.serving import lifeline
from capscope.tasks.garbage import collect_rarely
from capscope.tasks.plan import Plan, Shard, Stage
from capscope.tasks.sharding import compute_shard

_BYTES_PER_HELPER = 2**30


def can_help(stage: Stage) -> bool:
    return stage.is_built_in and not stage.uses_gpu


class Helpers:
    """They start with the first shards at the latest. The caller never waits for one to be ready."""

    def __init__(self, most: int) -> None:
        self._most, self._changed = most, threading.Condition()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._offered: list[tuple[Plan, Shard]] = []
        self._returned: list[tuple[Shard, bool]] = []

    @cached_property
    def count(self) -> int:
        if not self._most:
            return 0
        import psutil

        fitting = psutil.virtual_memory().available // _BYTES_PER_HELPER
        return max(0, min(self._most, _cores() - 1, fitting - 1))

    def start(self) -> None:
        while len(self._processes) < self.count:
            self._start_one()

    def sharing(self, plan: Plan, shards: list[Shard]) -> Iterator[tuple[Shard, bool]]:
        """Each shard once: when a helper has done it, or else when the caller is to."""
        with self._changed:
            self._offered = [(plan, shard) for shard in shards]
            self._changed.notify_all()
        with ExitStack() as stack:
            if any(can_help(plan.stages[shard.work]) for shard in shards) and self.count:
                self.start()
                # The caller's BLAS threads would wait for cores that the helpers have.
                stack.enter_context(threadpool_limits(max(1, _cores() - self.count), "blas"))
            for _ in shards:
                with self._changed:
                    self._changed.wait_for(lambda: self._returned or self._offered)
                    taken = self._returned.pop(0) if self._returned else (self._offered.pop(0)[1], False)
                yield taken

    def close(self) -> None:
        with self._changed:
            ended, self._processes, self._offered = self._processes, [], []
            self._changed.notify_all()
        for process in ended:
            process.kill()
        for process in ended:
            process.communicate()

    def _start_one(self) -> None:
        (their_input, asking), (hearing, their_output) = os.pipe(), os.pipe()
        process = subprocess.Popen(
            [*lifeline.command(__name__), str(their_input), str(their_output)],
            env=os.environ | thread_settings(1),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=(their_input, their_output),
            start_new_session=True,  # Ctrl-C is the caller's to handle
        )
        os.close(their_input)
        os.close(their_output)
        self._processes.append(process)
        threading.Thread(target=self._feed, args=(process, asking, hearing), daemon=True).start()

    def _feed(self, process: subprocess.Popen[bytes], asking: int, hearing: int) -> None:
        with suppress(OSError), os.fdopen(asking, "wb") as questions, os.fdopen(hearing, "rb") as answers:
            is_ready = answers.read(1)
            while is_ready and (job := self._take(process)):
                try:
                    is_ready = b""
                    pickle.dump(job, questions)
                    questions.flush()
                    is_ready = answers.read(1)
                finally:
                    with self._changed:
                        self._returned.append((job[1], bool(is_ready)))
                        self._changed.notify_all()

    def _take(self, process: subprocess.Popen[bytes]) -> tuple[Plan, Shard] | None:
        with self._changed:
            while process in self._processes:
                for place, (plan, shard) in enumerate(self._offered):
                    if can_help(plan.stages[shard.work]):
                        return self._offered.pop(place)
                self._changed.wait()
        return None


def _cores() -> int:
    """Those that a container or a scheduler allows."""
    import joblib

    return int(joblib.cpu_count())


def _help(asked: int, answering: int) -> None:
    """A byte says that it is ready for another shard. Any error ends it."""
    collect_rarely()
    import_module("capscope.tasks.analysing")
    with os.fdopen(asked, "rb") as questions:
        while os.write(answering, b"."):
            plan, shard = pickle.load(questions)
            compute_shard(plan, shard, lambda _: None)


if __name__ == "__main__":
    _help(*map(int, sys.argv[1:]))

"""Measuring time and memory, and the shape of a result."""

import json
import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import psutil

CAPSCOPE = Path(sys.executable).with_name("capscope")
_SAMPLE_SECONDS = 0.5
_T = TypeVar("_T")


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    largest_process_bytes: int
    cpu_seconds: float

    def __str__(self) -> str:
        peak, largest = self.peak_bytes / 1e9, self.largest_process_bytes / 1e9
        return f"{self.cpu_seconds:.0f} CPU s, {peak:.2f} GB in all and {largest:.2f} in one process"


class Result(NamedTuple):
    """The ratio is the baseline's time over ours. A figure that is no time has only a note."""

    work: str
    baseline_seconds: float | None = None
    seconds: float | None = None
    note: str = ""

    def __str__(self) -> str:
        times = [f"{one:.3g} s" if one else "" for one in (self.baseline_seconds, self.seconds)]
        ratio = (
            f"{self.baseline_seconds / self.seconds:.3g}" if self.baseline_seconds and self.seconds else ""
        )
        return f"| {' | '.join([self.work, *times, ratio, self.note])} |"


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def scored(*arguments: object) -> dict[str, Any]:
    """What `capscope score` prints."""
    command = list(map(str, [CAPSCOPE, "score", *arguments, "--format", "json"]))
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def written(path: Path, content: object) -> Path:
    path.write_text(json.dumps(content))
    return path


def cost_of(command: Sequence[object]) -> Cost:
    """Wall time; and, sampled, the resident memory and CPU time of the command and all that it starts."""
    start, peak, largest, cpu = time.perf_counter(), 0, 0, dict[int, float]()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.returncode is None:
            with suppress(psutil.Error):
                family = [root := psutil.Process(process.pid), *root.children(recursive=True)]
                sizes = [one.memory_info().rss for one in family]
                peak, largest = max(peak, sum(sizes)), max(largest, *sizes)
                cpu |= {one.pid: sum(one.cpu_times()[:2]) for one in family}
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SAMPLE_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(time.perf_counter() - start, peak, largest, sum(cpu.values()))


def best_seconds(command: Sequence[object], repeats: int = 7) -> float:
    """The least wall time of a quick command."""

    def once() -> float:
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def in_new_process(function: Callable[..., _T], *arguments: object) -> _T:
    """A fork server's child inherits no peak memory from this process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def own_peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def shown(measure: Callable[[np.ndarray], float], photos: Sequence[object], form: str = ".3f") -> str:
    """With its 95 % interval by photo."""
    from capscope.models.judging.fitting import by_photo

    found = by_photo(measure, np.array(list(map(str, photos))))
    return (
        f"{{value:{form}}} ({{low:{form}}} to {{high:{form}}})".format(**found)
        if found["low"] is not None
        else "none"
    )

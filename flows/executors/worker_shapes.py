"""How many workers a machine should have, and with which GPUs and settings."""

import json
import os
from dataclasses import dataclass
from typing import Any

import psutil
from dask.system import CPU_COUNT
from distributed.system import MEMORY_LIMIT

from capscope.base.hardware import Gpu, gpus_needed
from capscope.flows.executors.worker_origin import PROCESS_SETTINGS, thread_settings
from capscope.models.backends.base import Backend

ROOM_VARIABLE = "CAPSCOPE_WORKER_ROOM"
_BYTES_PER_WORKER = 2 * 2**30
# Single-threaded workers make the best use of a few cores; past this, models' copies crowd the caches.
_MAX_CPU_WORKERS = 16
DASK_SETTINGS = {
    # These pages of HTTP would show anybody the names of tasks and the logs.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # By default a worker that takes over 15 s to restart is dropped for good, and the flow hangs.
    "distributed.deploy.lost-worker-timeout": "10m",
    "distributed.scheduler.allowed-failures": 1,
    # Side by side, and not one after another as each gets its first task.
    "distributed.worker.preload": ["capscope.flows.executors.worker_setup"],
    # Dask's watch on itself would take a twentieth of a core in every process.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.worker.memory.monitor-interval": "10s",
}


@dataclass(frozen=True)
class LocalShape:
    workers: int
    threads: int
    gpus: list[str]

    def dask_settings(self) -> dict[str, Any]:
        threads = os.environ.get("OMP_NUM_THREADS") or self.threads
        environment = thread_settings(threads)
        return DASK_SETTINGS | {"distributed.nanny.pre-spawn-environ": environment | PROCESS_SETTINGS}

    def environment_of(self, worker: int) -> dict[str, str]:
        """A worker that was given no GPU sees none, or all of them would pick the first."""
        return {"CUDA_VISIBLE_DEVICES": self.gpus[worker % len(self.gpus)] if self.gpus else ""}


def room_of_each(shape: LocalShape, memory: int, gpus: list[Gpu]) -> dict[str, str]:
    """For the environment of workers that were sized for no model, and that fewer would leave more room."""
    room = min(gpu.memory for gpu in gpus) if gpus else memory // shape.workers
    return {ROOM_VARIABLE: json.dumps([room, bool(gpus)])} if shape.workers > 1 else {}


def lacks_room(stated: str | None, backend: Backend | None) -> bool:
    """Only where the model is sure not to fit: its own estimate has a margin."""
    if not (stated and backend):
        return False
    room, on_gpu = json.loads(stated)
    return bool(backend.memory_bytes(on_gpu=on_gpu) - _BYTES_PER_WORKER > room)


def local_shape(
    cores: int, memory_bytes: int, gpus: list[str], workers: int | None = None, model_bytes: int = 0
) -> LocalShape:
    """One worker to a GPU; without GPUs, one to a core as far as memory allows. Workers share the cores."""
    fitting = memory_bytes // max(model_bytes, _BYTES_PER_WORKER)
    workers = workers or len(gpus) or max(1, min(cores, fitting, _MAX_CPU_WORKERS))
    return LocalShape(workers, max(1, cores // workers), gpus)


def gpu_groups(gpus: list[str], size: int) -> list[str]:
    """For a model that needs `size` GPUs, the values of CUDA_VISIBLE_DEVICES."""
    return [",".join(gpus[start : start + size]) for start in range(0, max(1, len(gpus) - size + 1), size)]


def free_memory() -> int:
    return int(min(MEMORY_LIMIT, psutil.virtual_memory().available))


def machine_shape(memory: int, gpus: list[Gpu], workers: int | None, backend: Backend | None) -> LocalShape:
    model_bytes = backend.memory_bytes(on_gpu=bool(gpus)) if backend else 0
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [named.split(",")[gpu.number] if named else str(gpu.number) for gpu in gpus]
    groups = gpu_groups(names, gpus_needed(gpus, model_bytes)) if gpus else []
    return local_shape(CPU_COUNT, memory, groups, workers, model_bytes)

"""The Dask cluster that a flow fans out over: the user's, or a local one sized to the machine."""

import ctypes
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import dask.config
import psutil
from dask.system import CPU_COUNT
from distributed import LocalCluster, SpecCluster
from distributed.system import MEMORY_LIMIT
from prefect_dask import DaskTaskRunner

from capscope.flows.cluster_options import Cluster
from capscope.formats.errors import InputError
from capscope.models.backends.base import Backend

_BYTES_PER_WORKER = 2 * 2**30
# Single-threaded workers make the best use of a few cores; past this, models' copies crowd the caches.
_MAX_CPU_WORKERS = 16
_CONNECT_SECONDS = 15
_DASK_SETTINGS = {
    # By default a worker that takes over 15 s to restart is dropped for good, and the flow hangs.
    "distributed.deploy.lost-worker-timeout": "10m",
    "distributed.scheduler.allowed-failures": 1,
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


class Workers:
    """Starts or joins the cluster at first use, so that a run with nothing to do pays for none."""

    def __init__(
        self, options: Cluster, stack: ExitStack, *, runs_model: bool, backend: Backend | None = None
    ) -> None:
        self._backend = backend
        self._options, self._stack, self._runs_model = options, stack, runs_model
        self._runner: DaskTaskRunner | None = None

    @property
    def runner(self) -> DaskTaskRunner:
        if self._runner is None:
            address = self._options.dask_address or self._start_local().scheduler_address
            runner = DaskTaskRunner(address=address, client_kwargs={"timeout": _CONNECT_SECONDS})
            self._stack.enter_context(runner)
            try:
                runner.client  # noqa: B018 (connects)
            except (OSError, ValueError) as error:
                raise InputError(f"no Dask scheduler answers at {address}") from error
            self._runner = runner
        return self._runner

    def count(self) -> int:
        return max(1, sum(self.runner.client.nthreads().values()))

    def _start_local(self) -> SpecCluster:
        gpus = _visible_gpus(self._options.device) if self._runs_model else []
        memory = min(MEMORY_LIMIT, psutil.virtual_memory().available)
        model_bytes = self._backend.memory_bytes(on_gpu=bool(gpus)) if self._backend else 0
        if model_bytes and gpus[1:]:
            from capscope.models.device import gpus_needed

            gpus = gpu_groups(gpus, gpus_needed(model_bytes))
        shape = local_shape(CPU_COUNT, memory, gpus, self._options.workers, model_bytes)
        threads = os.environ.get("OMP_NUM_THREADS") or shape.threads
        environment = {f"{library}_NUM_THREADS": threads for library in ("OMP", "MKL", "OPENBLAS")}
        # Dask's own setting makes malloc hand every large tensor back to the system, and fault it in again.
        environment |= {"MALLOC_TRIM_THRESHOLD_": 2**28, "MALLOC_MMAP_THRESHOLD_": 2**25, "PYTHONHASHSEED": 0}
        self._stack.enter_context(
            dask.config.set(_DASK_SETTINGS | {"distributed.nanny.pre-spawn-environ": environment})
        )
        cluster = LocalCluster(
            n_workers=0,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            local_directory=self._stack.enter_context(
                tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            ),
        )
        self._stack.enter_context(cluster)
        for number in range(shape.workers):
            pinned = {"CUDA_VISIBLE_DEVICES": gpus[number % len(gpus)]} if gpus else {}
            cluster.worker_spec[number] = cluster.new_spec | {
                "options": cluster.new_spec["options"] | {"env": pinned}
            }
        cluster.scale(shape.workers)
        cluster.wait_for_workers(shape.workers)
        return cluster


@contextmanager
def workers_for(options: Cluster, *, runs_model: bool) -> Iterator[Workers]:
    with ExitStack() as stack:
        yield Workers(options, stack, runs_model=runs_model)


def _visible_gpus(device: str | None) -> list[str]:
    if device == "cpu" or (device is None and not _has_cuda_driver()):
        return []
    import torch

    from capscope.models.device import find_device

    find_device(device)  # refuses cuda where there is none, before a worker does
    numbers = map(str, range(torch.cuda.device_count()))
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    return (named.split(",") if named else list(numbers))[: torch.cuda.device_count()]


def _has_cuda_driver() -> bool:
    """Asking torch takes seconds, and 400 MB for as long as the flow lives."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True

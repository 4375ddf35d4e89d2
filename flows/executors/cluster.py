"""The Dask cluster that a flow fans out over: the user's, or a local one sized to the work at hand."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property

import dask.config
from distributed import LocalCluster, SpecCluster
from prefect_dask import DaskTaskRunner

from capscope.base.errors import InputError
from capscope.base.hardware import Gpu, usable_gpus
from capscope.flows.executors.cluster_options import Cluster
from capscope.flows.executors.worker_origin import start_origin
from capscope.flows.executors.worker_shapes import LocalShape, free_memory, machine_shape
from capscope.flows.serving.access import dask_security
from capscope.models.backends.base import Backend

_CONNECT_SECONDS = 15


class Workers:
    """Starts or joins the cluster at first use, so that a run with nothing to do pays for none."""

    def __init__(self, options: Cluster, warn: Callable[[str], object] = print) -> None:
        self._options, self._warn, self._stack = options, warn, ExitStack()
        self._runner: DaskTaskRunner | None = None
        self._shape: LocalShape | None = None
        self._work: tuple[bool, Backend | None] = (False, None)

    def suit(self, *, uses_gpu: bool, backend: Backend | None = None) -> None:
        """Names the coming work. A local cluster is started anew if that wants other workers."""
        self._work = uses_gpu, backend

    @property
    def runner(self) -> DaskTaskRunner:
        shape = None if self._options.dask_address else self._wanted_shape()
        if self._runner is None or shape != self._shape:
            self.close()
            local = self._start_local(shape) if shape else None
            address = local.scheduler_address if local else self._options.dask_address or ""
            security = local.security if local else dask_security(address)
            runner = DaskTaskRunner(
                address=address, client_kwargs={"timeout": _CONNECT_SECONDS, "security": security}
            )
            self._stack.enter_context(runner)
            try:
                runner.client  # noqa: B018 (connects)
            except (OSError, ValueError) as error:
                keys = ", or it has other keys than this CAPSCOPE_CACHE" * bool(security)
                raise InputError(f"no Dask scheduler answers at {address}{keys}") from error
            self._runner, self._shape = runner, shape
        return self._runner

    def count(self) -> int:
        return max(1, sum(self.runner.client.nthreads().values()))

    def close(self) -> None:
        self._runner = None
        self._stack.close()

    @cached_property
    def _memory(self) -> int:
        """Before any worker has taken some."""
        return free_memory()

    @cached_property
    def _gpus(self) -> list[Gpu]:
        return usable_gpus(self._options.device, self._warn)

    def _wanted_shape(self) -> LocalShape:
        uses_gpu, backend = self._work
        return machine_shape(self._memory, self._gpus if uses_gpu else [], self._options.workers, backend)

    def _start_local(self, shape: LocalShape) -> SpecCluster:
        start_origin()
        forked = {"distributed.worker.multiprocessing-method": "forkserver"}
        self._stack.enter_context(dask.config.set(shape.dask_settings() | forked))
        cluster = LocalCluster(
            n_workers=0,
            threads_per_worker=1,
            host="127.0.0.1",
            security=True,  # TLS, with a key for this cluster alone
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            local_directory=self._stack.enter_context(
                tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            ),
        )
        self._stack.enter_context(cluster)
        for number in range(shape.workers):
            cluster.worker_spec[number] = cluster.new_spec | {
                "options": cluster.new_spec["options"] | {"env": shape.environment_of(number)}
            }
        cluster.scale(shape.workers)
        cluster.wait_for_workers(shape.workers)
        return cluster


@contextmanager
def workers_for_model(options: Cluster) -> Iterator[Workers]:
    with closing(Workers(options)) as workers:
        workers.suit(uses_gpu=True)
        yield workers

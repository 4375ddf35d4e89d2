"""A cluster of several machines: its scheduler, and each machine's workers."""

import asyncio
import os
from collections.abc import Callable
from typing import Any

import dask.config
from distributed import Nanny, Scheduler

from capscope.base.errors import InputError
from capscope.base.hardware import usable_gpus
from capscope.flows.executors.cluster_options import Cluster
from capscope.flows.executors.worker_shapes import (
    DASK_SETTINGS,
    LocalShape,
    free_memory,
    machine_shape,
    room_of_each,
)
from capscope.flows.serving.access import dask_security
from capscope.flows.serving.server import NO_TELEMETRY
from capscope.models.backends.base import Backend

_PATIENCE_SECONDS = 120


def schedule(host: str, port: int, say: Callable[[str], object]) -> None:
    """A scheduler that admits only those who have its key. It runs until it is interrupted."""

    async def work() -> None:
        listening: dict[str, Any] = {
            "host": host,
            "port": port,
            "protocol": "tls",
            "security": dask_security("tls://"),
        }
        async with Scheduler(**listening, dashboard=False, dashboard_address="127.0.0.1:0") as scheduler:
            say(f"The scheduler is at {scheduler.address}. Ctrl-C stops it.")
            await scheduler.finished()

    with dask.config.set(DASK_SETTINGS):
        try:
            asyncio.run(work())
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot listen on {host}:{port}: {error.__cause__ or error}") from error


def join(address: str, options: Cluster, backend: Backend | None, say: Callable[[str], object]) -> None:
    """With workers that have room for `backend`. Returns when the scheduler has gone."""
    os.environ.update(NO_TELEMETRY)
    memory, gpus = free_memory(), usable_gpus(options.device, say)
    shape = machine_shape(memory, gpus, options.workers, backend)
    os.environ.update({} if backend or options.workers else room_of_each(shape, memory, gpus))
    say(f"Joining {address}. Workers: {shape.workers}; threads of each: {shape.threads}; GPUs: {len(gpus)}.")
    with dask.config.set(shape.dask_settings()):
        try:
            asyncio.run(_work(address, shape))
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot join a Dask scheduler at {address}: {error}") from error


async def _work(address: str, shape: LocalShape) -> None:
    async def watch(number: int) -> None:
        async with Nanny(
            address,
            security=dask_security(address),
            nthreads=1,
            memory_limit=0,
            env=shape.environment_of(number),
            death_timeout=_PATIENCE_SECONDS,
            dashboard_address="127.0.0.1:0",
        ) as nanny:
            await nanny.finished()

    await asyncio.gather(*map(watch, range(shape.workers)))

"""Workers for a scheduler on another machine."""

import asyncio
import os
from collections.abc import Callable

import dask.config
from distributed import Nanny

from capscope.flows.cluster_options import Cluster
from capscope.flows.server import NO_TELEMETRY
from capscope.flows.worker_shapes import LocalShape, free_memory, machine_shape, usable_gpus
from capscope.formats.errors import InputError

_PATIENCE_SECONDS = 120


def join(address: str, options: Cluster, say: Callable[[str], object]) -> None:
    """Returns when the scheduler has gone."""
    os.environ.update(NO_TELEMETRY)
    shape = machine_shape(free_memory(), usable_gpus(options.device, 0, say), options.workers)
    say(
        f"Joining {address}. Workers: {shape.workers}; threads of each: {shape.threads}; GPUs: "
        f"{len(shape.gpus)}."
    )
    with dask.config.set(shape.dask_settings()):
        try:
            asyncio.run(_work(address, shape))
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot join a Dask scheduler at {address}: {error}") from error


async def _work(address: str, shape: LocalShape) -> None:
    async def watch(number: int) -> None:
        async with Nanny(
            address,
            nthreads=1,
            memory_limit=0,
            env=shape.environment_of(number),
            death_timeout=_PATIENCE_SECONDS,
            dashboard_address="127.0.0.1:0",
        ) as nanny:
            await nanny.finished()

    await asyncio.gather(*map(watch, range(shape.workers)))

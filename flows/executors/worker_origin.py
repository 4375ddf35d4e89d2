"""The process that local Dask workers are forked from, so that they share one import of the libraries."""

import os
from multiprocessing import forkserver

# Dask's own setting makes malloc hand every large tensor back to the system, and fault it in again.
PROCESS_SETTINGS = {
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "PYTHONHASHSEED": "6640",
}
_PRELOADED = ["capscope.flows.executors.worker_setup", "capscope.flows.runs", "capscope.tasks.analysing"]


def thread_settings(threads: int | str) -> dict[str, str]:
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")}


def start_origin() -> None:
    """Returns at once; the imports go on meanwhile. Prefect's variables must be set by now."""
    os.environ.update(PROCESS_SETTINGS)
    forkserver.set_forkserver_preload(_PRELOADED)
    forkserver.ensure_running()

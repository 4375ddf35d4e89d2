"""What a Dask worker loads and sets before its first task."""

import os
from importlib import import_module

from capscope.tasks.garbage import collect_rarely

collect_rarely()


def dask_setup(worker: object) -> None:
    """A forked worker has its origin's NumPy, which was loaded before its own threads were decided."""
    import numpy as np
    from threadpoolctl import threadpool_limits

    import_module("capscope.tasks.shard")
    np.random.seed()  # or all would draw the same
    if (threads := os.environ.get("OPENBLAS_NUM_THREADS", "")).isdigit():
        threadpool_limits(int(threads), "blas")

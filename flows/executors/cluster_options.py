"""The options that say where work is done."""

from dataclasses import dataclass
from typing import Literal

from capscope.base.options import Options, option


@dataclass(frozen=True)
class Cluster(Options):
    """Where the work is done. It does not change the results."""

    dask_address: str | None = option(None, "Use this Dask scheduler, not a local cluster.")
    workers: int | None = option(None, "Local workers. By default from cores, memory and GPUs.", ge=1)
    device: Literal["cpu", "cuda"] | None = option(None, "By default a GPU, if there is one.")

"""The Prefect task that encodes one shard of a training set's images on a Dask worker."""

import threading
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from prefect import task
from prefect.cache_policies import NO_CACHE

from capscope.base.errors import InputError
from capscope.models.device import find_device
from capscope.models.image_codes import CodeReader, ImageFile

_loading = threading.Lock()


@task(
    name="features",
    retries=2,
    retry_delay_seconds=1,
    cache_policy=NO_CACHE,
    persist_result=False,
)
def extract_codes(
    encoder: str, revision: str, device: str | None, files: Sequence[ImageFile]
) -> list[np.ndarray | str]:
    """The codes are returned as well as cached, since the flow may not see this worker's cache."""
    return list(map(_shared_reader(encoder, revision, device).read, files))


def _shared_reader(encoder: str, revision: str, device: str | None) -> CodeReader:
    # Not in the task itself, which is sent to workers with its globals: a lock cannot be pickled.
    with _loading:
        return _loaded(encoder, revision, device)


@lru_cache(maxsize=1)
def _loaded(encoder: str, revision: str, device: str | None) -> CodeReader:
    reader = CodeReader(encoder, find_device(device))
    if reader.encoder.revision != revision:
        raise InputError(f"a worker has other weights for the encoder {encoder} than the flow has")
    return reader

"""A limit on a whole request. The client's own applies to each read, which a trickling server outlasts."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_CONNECTED = ("connect_tcp.complete", "start_tls.complete")
_present = threading.local()


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """For the requests of this thread, on a client that has `watch` among its request hooks."""
    _present.deadline = time.monotonic() + seconds
    try:
        yield
    finally:
        del _present.deadline


def watch(request: Any) -> None:
    request.extensions["trace"] = _on_event


def _on_event(name: str, details: dict[str, Any]) -> None:
    if name.endswith(_CONNECTED):
        stream = details["return_value"]
        stream.read, stream.write = _limited(stream.read), _limited(stream.write)


def _limited(operation: Callable[..., Any]) -> Callable[..., Any]:
    def limited(content: Any, timeout: float | None = None) -> Any:
        deadline = getattr(_present, "deadline", None)
        if deadline and (timeout := deadline - time.monotonic()) <= 0:
            raise TimeoutError("the time is up")
        return operation(content, timeout)

    return limited

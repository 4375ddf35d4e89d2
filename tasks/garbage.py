"""Python's garbage collector, tuned for processes that hold Prefect or torch."""

import gc

_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000


def collect_rarely() -> None:
    """By default, walking those libraries' objects takes a fifth of an import and a tenth of SPICE."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)

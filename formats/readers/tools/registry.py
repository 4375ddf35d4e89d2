"""Finds the reader of a record's tool."""

from functools import lru_cache
from importlib import import_module
from typing import Any

from capscope.formats.readers.columns import plain_name
from capscope.formats.readers.layouts import TOOLS

READERS: dict[str, Any] = {name: import_module(f"{__package__}.{name.replace('-', '_')}") for name in TOOLS}


@lru_cache(maxsize=256)
def tool_of(header: tuple[str, ...], layout: str | None) -> str | None:
    if layout:
        return layout if layout in READERS else None
    names = frozenset(map(plain_name, header))
    return next((name for name, reader in READERS.items() if reader.fits(names)), None)

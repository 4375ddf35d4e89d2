"""A selector's file, and the names of what its results depend on. Nothing here needs NumPy."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, deserialize

from capscope.base.errors import InputError
from capscope.base.storage import current_hash

_SHIPPED = Path(__file__).parent / "data" / "selector.safetensors"
_VERSION = 1  # of the code around the weights
CURVE_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20)  # of the subsets that are scored
_MAX_BYTES = 1 << 28
# The tensor that marks a file as a selector of this version. It holds the vocabulary, as JSON.
VOCABULARY = f"selector-{_VERSION}.vocabulary"
# The tensor of the fitting images' ids, as gzipped JSON. The first selectors have none.
FITTED_IMAGES = "fitted_images"
_SHIPPED_IMAGES = _SHIPPED.with_name("fitted_images.json.gz")


def selector_signature(path: Path | None = None) -> str:
    """Names the selector in this file, or the shipped one."""
    read_tensors(path)
    return f"selector:{_VERSION}-{current_hash(_located(path))[:12]}"


def fitted_images(path: Path | None = None) -> frozenset[str]:
    """The ids of the images that this selector, or the shipped one, was fitted on, if it says."""
    if path is None or (tensor := read_tensors(path).get(FITTED_IMAGES)) is None:
        is_shipped = path is None or current_hash(_located(path)) == current_hash(_SHIPPED)
        return unpack_ids(_SHIPPED_IMAGES.read_bytes()) if is_shipped else frozenset()
    try:
        return unpack_ids(bytes(tensor["data"]))
    except ValueError:
        raise InputError(f"{path} is a damaged selector; capscope train selector writes one") from None


def pack_ids(ids: frozenset[str]) -> bytes:
    return gzip.compress(json.dumps(sorted(ids), separators=(",", ":")).encode(), mtime=0)


def unpack_ids(packed: bytes) -> frozenset[str]:
    try:
        return frozenset(json.loads(gzip.decompress(packed)))
    except (OSError, EOFError, TypeError, zlib.error) as error:
        raise ValueError("the list of images is damaged") from error


def read_tensors(path: Path | None) -> dict[str, dict[str, Any]]:
    """Each tensor's `dtype`, `shape` and `data`."""
    path = _located(path)
    if not path.is_file():
        raise InputError(f"no selector at {path}; capscope train selector writes one")
    try:
        tensors = dict(deserialize(path.read_bytes())) if path.stat().st_size <= _MAX_BYTES else {}
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except SafetensorError:
        tensors = {}
    if VOCABULARY not in tensors:
        raise InputError(f"{path} is not a selector of this version; capscope train selector writes one")
    return tensors


def _located(path: Path | None) -> Path:
    return _SHIPPED if path is None else Path(path).expanduser()

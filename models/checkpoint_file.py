"""Our checkpoint format: safetensors, with a JSON header, the training captions and a checksum."""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from capscope.base.errors import InputError
from capscope.base.storage import replacing

FORMAT_VERSION = 1
CAPTIONS_TENSOR = "training_captions"
_METADATA_KEY = "capscope"


class Header(BaseModel, frozen=True):
    """All that a checkpoint says about itself.

    Attributes:
        kind: Which captioner it is.
        layout: What that captioner needs to rebuild its network.
        defaults: The model's own values of the caption settings that default to None.
        vocabulary: The words, in the order of the decoder's rows.
        training: The options that it was trained with.
        training_images: From image id to content hash.
    """

    kind: str
    layout: dict[str, Any]
    defaults: dict[str, int]
    vocabulary: list[str]
    training: dict[str, Any] = {}
    training_images: dict[str, str] = {}


def write_checkpoint(
    path: Path, header: Header, weights: Mapping[str, np.ndarray], captions: Sequence[str] | None = None
) -> None:
    """Write all or nothing. `captions` are the training captions, each on one line, repeats included."""
    tensors = {name: np.ascontiguousarray(weight) for name, weight in weights.items()}
    if captions:
        tensors[CAPTIONS_TENSOR] = np.frombuffer("\n".join(captions).encode(), np.uint8)
    fields = header.model_dump(mode="json")
    checksum = _checksum(fields, ((name, tensors[name]) for name in sorted(tensors)))
    # One key, because safetensors writes several in no fixed order, and equal models should hash alike.
    metadata = {_METADATA_KEY: json.dumps({"format": FORMAT_VERSION, "checksum": checksum, "header": fields})}
    with replacing(path) as temporary:
        temporary.touch()
        mode = temporary.stat().st_mode
        save_file(tensors, temporary, metadata)
        temporary.chmod(mode)  # safetensors would leave it readable by its owner alone


def read_header(path: Path) -> Header:
    """The header, once the whole file has passed its checksum."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if _METADATA_KEY not in metadata:
                raise InputError(f"{path} holds weights, but is not a capscope checkpoint")
            stored = json.loads(metadata[_METADATA_KEY])
            if stored["format"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} has checkpoint format {stored['format']:g}, and this capscope reads "
                    f"up to format {FORMAT_VERSION}: upgrade capscope"
                )
            tensors = ((name, file.get_tensor(name)) for name in sorted(file.keys()))
            if stored["checksum"] != _checksum(stored["header"], tensors):
                raise InputError(f"{path} is damaged: its content does not match its checksum")
            return Header.model_validate(stored["header"])
    except InputError:
        raise
    except (SafetensorError, ValidationError, ValueError, LookupError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged or cut short: it cannot be read as a checkpoint") from None


def read_training_captions(path: Path) -> list[str] | None:
    with safe_open(path, "numpy") as file:
        if CAPTIONS_TENSOR not in file.keys():  # noqa: SIM118 (the file is no mapping)
            return None
        return str(file.get_tensor(CAPTIONS_TENSOR).data, "utf-8", "replace").split("\n")


def _checksum(header: object, tensors: Iterable[tuple[str, np.ndarray]]) -> int:
    checksum = zlib.crc32(json.dumps(header, sort_keys=True).encode())
    for name, tensor in tensors:
        checksum = zlib.crc32(f"{name} {tensor.dtype} {tensor.shape}".encode(), checksum)
        checksum = zlib.crc32(tensor.data, checksum)
    return checksum

"""Which numbers this machine computes fastest in, found without the seconds that importing torch takes."""

import ctypes
from contextlib import suppress
from pathlib import Path
from typing import Literal


def fastest_precision() -> Literal["bfloat16", "float32"]:
    """bfloat16 with an NVIDIA driver, or a CPU that has instructions for it."""
    with suppress(OSError):
        ctypes.CDLL("libcuda.so.1")
        return "bfloat16"
    with suppress(OSError):
        if {"avx512_bf16", "amx_bf16"} & set(Path("/proc/cpuinfo").read_text().split()):
            return "bfloat16"
    return "float32"

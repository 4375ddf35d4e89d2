"""What this machine has, found without the seconds that importing torch takes."""

import ctypes
from contextlib import suppress
from pathlib import Path


def has_gpu_driver() -> bool:
    """NVIDIA's or AMD's. Whether PyTorch can use it is another matter."""
    with suppress(OSError):
        return bool(ctypes.CDLL("libcuda.so.1"))
    return Path("/dev/kfd").exists()


def cpu_has_bfloat16() -> bool:
    with suppress(OSError):
        return bool({"avx512_bf16", "amx_bf16", "bf16"} & set(Path("/proc/cpuinfo").read_text().split()))
    return False

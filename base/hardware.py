"""What this machine has, found without importing torch into this process or taking a GPU for it."""

import ctypes
import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from capscope.base.errors import InputError

_CURE = "install a build of PyTorch that suits the GPU and its driver, or pass --device cpu"
_USABLE_SHARE = 0.9


class Gpu(NamedTuple):
    """`number` is its place among those that this process sees. One with a `fault` cannot be used."""

    number: int
    name: str = ""
    memory: int = 0
    has_bfloat16: bool = False
    fault: str | None = None


def has_gpu_driver() -> bool:
    """NVIDIA's or AMD's. Whether PyTorch can use it is another matter."""
    with suppress(OSError):
        return bool(ctypes.CDLL("libcuda.so.1"))
    return Path("/dev/kfd").exists()


def cpu_has_bfloat16() -> bool:
    with suppress(OSError):
        return bool({"avx512_bf16", "amx_bf16", "bf16"} & set(Path("/proc/cpuinfo").read_text().split()))
    return False


def usable_gpus(device: str | None, warn: Callable[[str], object] = lambda _: None) -> list[Gpu]:
    """Those that work with this `--device`."""
    if device == "cpu" or (device is None and not has_gpu_driver()):
        return []
    return working(_probed(os.environ.get("CUDA_VISIBLE_DEVICES")), device, warn)


def working(gpus: Sequence[Gpu], device: str | None, warn: Callable[[str], object]) -> list[Gpu]:
    """Refuses a `device` that was asked for and that none can be."""
    usable, faulty = [one for one in gpus if not one.fault], [one for one in gpus if one.fault]
    if device and not usable:
        cause = f"cannot use it ({faulty[0].fault}): {_CURE}" if faulty else "finds no such GPU"
        raise InputError(f"the device {device} was asked for, but PyTorch {cause}")
    if faulty and usable:
        warn(f"GPU {faulty[0].number} is left out, since PyTorch cannot use it ({faulty[0].fault})")
    elif faulty:
        warn(f"the CPU does the work, since PyTorch cannot use the GPU ({faulty[0].fault}): {_CURE}")
    return usable


def has_bfloat16(gpus: Sequence[Gpu]) -> bool:
    """Where the work would be done: on all of these, or without any on the CPU."""
    return all(one.has_bfloat16 for one in gpus) if gpus else cpu_has_bfloat16()


def gpus_needed(gpus: Sequence[Gpu], model_bytes: int) -> int:
    return 1 + int(model_bytes / (_USABLE_SHARE * min(one.memory for one in gpus)))


@cache
def _probed(visible: str | None) -> list[Gpu]:
    """By a process of its own: a GPU's context lasts until its process ends, and a card in exclusive mode
    admits only one. For that reason it is also done once, before any worker has its own.
    """
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():  # it would keep the other out
        from capscope.base.gpu_probe import probe

        return [probe(torch.cuda.current_device())]
    command = [sys.executable, "-P", "-m", "capscope.base.gpu_probe"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return [Gpu(*one) for one in json.loads(printed.splitlines()[-1])]

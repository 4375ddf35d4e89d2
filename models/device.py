"""Chooses where a model runs. As a program, it prints what `flows.worker_shapes` reads."""

import json
import re
import warnings
from functools import cache

import torch

from capscope.formats.errors import InputError
from capscope.formats.hardware import cpu_has_bfloat16

_USABLE_SHARE = 0.9
_CURE = "install a build of PyTorch that suits the GPU and its driver, or pass --device cpu"


def find_device(name: str | None) -> torch.device:
    """The device called cpu, cuda or cuda:N. None is a GPU if there is one that works."""
    match = re.fullmatch(r"cpu|cuda(?::([0-9]+))?", (name or "cuda").lower())
    if match is None:
        raise InputError(f"the device must be cpu or cuda, not {name!r}")
    if match[0] == "cpu" or not (name or torch.cuda.device_count()):
        return torch.device("cpu")
    if int(match[1] or 0) >= torch.cuda.device_count():
        raise InputError(f"the device {name} was asked for, but PyTorch finds no such GPU")
    if fault := _fault_of(match[0]):
        if name:
            raise InputError(f"the device {name} was asked for, but PyTorch cannot use it ({fault}): {_CURE}")
        warnings.warn(
            f"the CPU does the work, since PyTorch cannot use the GPU ({fault}): {_CURE}", stacklevel=2
        )
        return torch.device("cpu")
    torch.backends.cudnn.allow_tf32 = False  # or float32 convolutions would keep only 10 bits
    return torch.device(match[0])


@cache
def _fault_of(gpu: str) -> str | None:
    """PyTorch counts a GPU that is too old for its build, or whose driver is, and fails only on using it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            (torch.ones(1, device=gpu) + 1).item()
    except torch.OutOfMemoryError:  # it works, and others are using it
        return None
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0][:200]
    return None


def gpus_needed(model_bytes: int) -> int:
    """Of those that this process sees, which are taken to be alike."""
    return 1 + int(model_bytes / (_USABLE_SHARE * torch.cuda.get_device_properties(0).total_memory))


def check_precision(precision: str, device: torch.device) -> None:
    if precision == "int8" and device.type != "cpu":
        raise InputError("the precision int8 needs the CPU: pass --device cpu, or choose bfloat16 or float32")
    if precision != "bfloat16":
        return
    if device.type == "cpu" and not cpu_has_bfloat16():
        raise InputError("the precision bfloat16 needs a GPU, or a CPU that has it: choose int8 or float32")
    if device.type != "cpu" and torch.cuda.get_device_capability(device) < (8, 0):
        raise InputError(f"the GPU {torch.cuda.get_device_name(device)} lacks bfloat16: choose float32")


if __name__ == "__main__":
    import sys

    try:
        with warnings.catch_warnings(record=True, action="always") as said:
            count = torch.cuda.device_count() if find_device(sys.argv[1] or None).type == "cuda" else 0
        fault = next((str(one.message) for one in said or [] if _CURE in str(one.message)), None)
        print(
            json.dumps({"count": count, "warning": fault, "needed": count and gpus_needed(int(sys.argv[2]))})
        )
    except InputError as error:
        print(json.dumps({"refusal": str(error)}))

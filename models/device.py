"""Chooses where a model runs."""

import re

import torch

from capscope.formats.errors import InputError

_USABLE_SHARE = 0.9


def find_device(name: str | None) -> torch.device:
    """The device called cpu, cuda or cuda:N. None is a GPU if there is one."""
    name = (name or ("cuda" if torch.cuda.is_available() else "cpu")).lower()
    match = re.fullmatch(r"cpu|cuda(?::([0-9]+))?", name)
    if match is None:
        raise InputError(f"the device must be cpu or cuda, not {name!r}")
    if name != "cpu" and int(match[1] or 0) >= torch.cuda.device_count():
        raise InputError(f"the device {name} was asked for, but PyTorch finds no such GPU")
    return torch.device(name)


def gpus_needed(model_bytes: int) -> int:
    """Of those that this process sees, which are taken to be alike."""
    return 1 + int(model_bytes / (_USABLE_SHARE * torch.cuda.get_device_properties(0).total_memory))


def check_precision(precision: str, device: torch.device) -> None:
    if precision == "int8" and device.type != "cpu":
        raise InputError("the precision int8 needs the CPU: on a GPU, choose bfloat16 or float32")
    if precision == "bfloat16" and device.type == "cpu":
        raise InputError("the precision bfloat16 needs a GPU: on the CPU, choose int8 or float32")
    if precision == "bfloat16" and torch.cuda.get_device_capability(device) < (8, 0):
        raise InputError(f"the GPU {torch.cuda.get_device_name(device)} lacks bfloat16: choose float32")

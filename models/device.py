"""Chooses where a model runs."""

import re
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from capscope.base.errors import InputError
from capscope.base.hardware import Gpu, has_bfloat16, working

if TYPE_CHECKING:
    import torch


def find_device(name: str | None) -> "torch.device":
    """The device called cpu, cuda or cuda:N. None is the first GPU that works, or else the CPU."""
    import torch

    from capscope.base.gpu_probe import probe

    match = re.fullmatch(r"cpu|cuda(?::([0-9]+))?", (name or "cuda").lower())
    if match is None:
        raise InputError(f"the device must be cpu or cuda, not {name!r}")
    if match[0] == "cpu":
        return torch.device("cpu")
    tried = []
    for number in range(torch.cuda.device_count()):
        tried += [probe(number)] if number == int(match[1] or number) else []
        if tried and not tried[-1].fault:  # each that is tried would keep some memory for this process
            break
    if not (usable := working(tried, name, warnings.warn)):
        return torch.device("cpu")
    torch.backends.cudnn.allow_tf32 = False  # or float32 convolutions would keep only 10 bits
    if number := usable[0].number:
        torch.cuda.set_device(number)
    return torch.device("cuda", number)


def check_precision(precision: str, gpus: Sequence[Gpu]) -> None:
    """Without GPUs, of the CPU."""
    if precision == "int8" and gpus:
        raise InputError("the precision int8 needs the CPU: pass --device cpu, or choose bfloat16 or float32")
    if precision != "bfloat16" or has_bfloat16(gpus):
        return
    if lacking := [one.name for one in gpus if not one.has_bfloat16]:
        raise InputError(f"the GPU {lacking[0]} lacks bfloat16: choose float32")
    raise InputError("the precision bfloat16 needs a GPU, or a CPU that has it: choose int8 or float32")

"""Tries a GPU. As a program, it prints what it finds of each, for `hardware`."""

import json
import warnings
from functools import cache

import torch

from capscope.base.hardware import Gpu


@cache
def probe(number: int) -> Gpu:
    """PyTorch counts a GPU that is too old for its build, or is taken, and fails only on using it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            (torch.ones(1, device=f"cuda:{number}") + 1).item()
    except torch.OutOfMemoryError:  # it works, and others are using it
        pass
    except (RuntimeError, AssertionError) as error:
        return Gpu(number, fault=str(error).strip().partition("\n")[0][:200] or type(error).__name__)
    card = torch.cuda.get_device_properties(number)
    return Gpu(number, card.name, card.total_memory, card.major >= 8)


def gpus_of(device: torch.device) -> list[Gpu]:
    """None for the CPU."""
    return [probe(device.index or 0)] if device.type == "cuda" else []


if __name__ == "__main__":
    print(json.dumps(list(map(probe, range(torch.cuda.device_count())))))

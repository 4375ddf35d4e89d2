"""Moves weights between a network and a checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from capscope.base.errors import InputError
from capscope.models.checkpoint_file import CAPTIONS_TENSOR

_ENCODER = "encoder."


def own_weights(network: nn.Module, *, with_encoder: bool) -> dict[str, Tensor]:
    """The weights that a checkpoint must hold. A frozen encoder's are left out: they load by name."""
    weights = network.state_dict()
    return {name: weight for name, weight in weights.items() if with_encoder or not name.startswith(_ENCODER)}


def assign_weights(network: nn.Module, stored: dict[str, Tensor], *, with_encoder: bool) -> None:
    """Give the network, which may be on the meta device, a checkpoint's weights in its own precision."""
    expected = own_weights(network, with_encoder=with_encoder)
    if stored.keys() - {CAPTIONS_TENSOR} != expected.keys():
        raise ValueError("the layers differ")
    weights = {name: stored[name].to(weight.dtype) for name, weight in expected.items()}
    network.load_state_dict(weights, strict=False, assign=True)


@contextmanager
def refusing_misfits(path: Path) -> Iterator[None]:
    """Report a checkpoint whose weights and layout disagree as bad input."""
    try:
        yield
    except (InputError, torch.OutOfMemoryError):
        raise
    except (ValueError, RuntimeError) as error:
        raise InputError(f"the weights in {path} do not fit the network that it describes") from error

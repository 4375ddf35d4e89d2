"""The one interface to every captioning model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from capscope.formats.records import Box, Caption
from capscope.models.checkpoint import inspect_checkpoint
from capscope.models.settings import CaptionSettings

__all__ = ["Captioner", "RegionCaptioner", "load_captioner"]


class Captioner(Protocol):
    def caption(self, images: Sequence[np.ndarray], settings: CaptionSettings) -> list[list[Caption]]:
        """Captions for height x width x 3 RGB bytes: best first, with boxes in 0-based source pixels."""


@runtime_checkable
class RegionCaptioner(Captioner, Protocol):
    def caption_boxes(
        self, image: np.ndarray, boxes: Sequence[Box], settings: CaptionSettings
    ) -> list[Caption]:
        """A caption and a score for each of the given boxes, in their order."""


def load_captioner(model: str | Path, device: str | None = None) -> Captioner:
    """Load "starter" or a checkpoint onto "cpu" or "cuda". With no device named, a GPU is used if found."""
    checkpoint = inspect_checkpoint(model)
    # Imported late, so that a bad checkpoint is refused before torch has taken its seconds to load.
    from capscope.models.densecap.captioner import DenseCap
    from capscope.models.device import find_device
    from capscope.models.nic.captioner import Nic
    from capscope.models.retrieval.captioner import Retrieval

    loaders: dict[str, Callable[..., Captioner]] = {
        "densecap": DenseCap.load,
        "nic": Nic.load,
        "retrieval": Retrieval.load,
    }
    return loaders[checkpoint.kind](checkpoint, find_device(device))

"""What each kind of model brings to training."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from capscope.models.vocabulary import Vocabulary


@dataclass(frozen=True)
class Schedule:
    """`annealed` warms the learning rate up and then lowers it along a cosine; otherwise it is constant."""

    epochs: int
    seed: int
    batch_size: int = 1
    shuffled: bool = True
    annealed: bool = True
    max_gradient_norm: float | None = None


class Learner(ABC):
    """A new network, with the data that it learns from. Its randomness must come from torch's generator."""

    kind: str
    defaults: Mapping[str, int] = {}  # as in the checkpoint's header
    layout: BaseModel
    network: nn.Module
    vocabulary: Vocabulary
    schedule: Schedule
    example_count: int
    record: dict[str, Any]  # what the checkpoint says of its training, over and above the options
    image_hashes: dict[str, str]  # by id, validation images included
    captions: list[str]  # those trained on, with repeats
    data_hash: str  # stands for the encoder's weights and the labels
    counts: dict[str, int]  # of its data, for the user

    @abstractmethod
    def optimizer(self) -> torch.optim.Optimizer: ...

    @abstractmethod
    def losses(self, examples: Sequence[int]) -> dict[str, Tensor]:
        """A batch's named, weighted losses. Their sum is minimised."""

    @abstractmethod
    def validate(self) -> dict[str, float]:
        """Named measures, if there are validation data. The highest first measure picks the best epoch."""

    def final_weights(self) -> dict[str, Tensor]:
        """What the checkpoint holds, once the network is trained."""
        return self.network.state_dict()

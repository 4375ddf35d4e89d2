"""The training captions with their vectors, from which every answer is taken."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from capscope.models.retrieval.consensus import Consensus, GramCounts

# A neighbour's vote falls by a factor of e for this much less similarity.
_VOTE_TEMPERATURE = 0.15
_PREFIX = "bank."


class Match(NamedTuple):
    """A caption or an image's path, and the dot product of its vector with the query's."""

    found: str
    similarity: float


class CaptionBank:
    """Row i of `vectors` belongs to caption i. Every search compares all of them."""

    def __init__(self, captions: Sequence[str], vectors: Tensor, counts: GramCounts) -> None:
        if len(captions) != len(vectors):
            raise ValueError("the captions and their vectors differ in number")
        self._captions, self._vectors, self._counts = captions, vectors, counts
        self._consensus = Consensus(counts)

    @classmethod
    def take_from(
        cls, weights: dict[str, Tensor], captions: Sequence[str], device: torch.device
    ) -> "CaptionBank":
        """Remove what `weights()` gave from a checkpoint's weights, and build the bank of it."""
        counts = GramCounts(*(weights.pop(_PREFIX + name).numpy() for name in GramCounts._fields))
        return cls(captions, weights.pop(f"{_PREFIX}vectors").to(device, torch.float32), counts)

    def weights(self) -> Mapping[str, Tensor]:
        counts = {name: torch.from_numpy(array) for name, array in self._counts._asdict().items()}
        return {
            _PREFIX + name: tensor for name, tensor in (counts | {"vectors": self._vectors.half()}).items()
        }

    def choose(self, image: Tensor, neighbours: int) -> str:
        """Of the captions nearest to an image's vector, the one that agrees most with the others."""
        similarities, rows = (self._vectors @ image).topk(min(neighbours, len(self._captions)))
        nearest = [self._captions[row] for row in rows.tolist()]
        votes = (similarities / _VOTE_TEMPERATURE).softmax(dim=0).cpu().numpy()
        return nearest[self._consensus.choose(nearest, votes)]

    def nearest(self, image: Tensor, top: int) -> list[Match]:
        """The `top` distinct captions that are nearest to an image's vector."""
        similarities, rows = (self._vectors @ image).cpu().sort(descending=True, stable=True)
        matches: dict[str, Match] = {}
        for row, similarity in zip(rows.numpy(), similarities.numpy(), strict=True):
            matches.setdefault(self._captions[row], Match(self._captions[row], float(similarity)))
            if len(matches) == top:
                break
        return list(matches.values())

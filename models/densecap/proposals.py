"""The region proposal network."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from capscope.models.densecap.boxes import apply_deltas, clip, suppress

_NMS_THRESHOLD = 0.7


class Candidates(NamedTuple):
    """One row for each anchor shape, feature row and feature column. Logit 0 stands for "object"."""

    anchors: Tensor
    deltas: Tensor
    logits: Tensor

    @property
    def boxes(self) -> Tensor:
        return apply_deltas(self.anchors, self.deltas)

    @property
    def scores(self) -> Tensor:
        return self.logits[:, 0] - self.logits[:, 1]

    def best(self, count: int, width: int, height: int) -> Tensor:
        """Up to `count` boxes, clipped to the image, that do not overlap much."""
        boxes = clip(self.boxes, width, height)
        valid = (boxes[:, 2:] > 0).all(dim=1)
        boxes = boxes[valid]
        return boxes[suppress(boxes, self.scores[valid], _NMS_THRESHOLD, count)]


class Proposer(nn.Module):
    def __init__(self, channels: int, width: int, anchors: Sequence[tuple[float, float]], stride: int):
        super().__init__()
        self._anchor_sizes = anchors
        self._stride = stride
        self.trunk = nn.Conv2d(channels, width, 3, padding=1)
        self.deltas = nn.Conv2d(width, 4 * len(anchors), 1)
        self.logits = nn.Conv2d(width, 2 * len(anchors), 1)

    def forward(self, features: Tensor) -> Candidates:
        hidden = self.trunk(features).relu()
        deltas, logits = self._by_candidate(self.deltas(hidden)), self._by_candidate(self.logits(hidden))
        return Candidates(self._anchors(features), deltas, logits)

    def _by_candidate(self, output: Tensor) -> Tensor:
        return output[0].unflatten(0, (len(self._anchor_sizes), -1)).permute(0, 2, 3, 1).flatten(0, 2)

    def _anchors(self, features: Tensor) -> Tensor:
        rows, columns = (torch.arange(size, device=features.device) for size in features.shape[2:])
        cells = torch.cartesian_prod(rows, columns).flip(1)
        centres = cells * self._stride + (self._stride + 1) / 2
        sizes = features.new_tensor(self._anchor_sizes)
        return torch.cat(torch.broadcast_tensors(centres[None], sizes[:, None]), dim=2).flatten(0, 1)

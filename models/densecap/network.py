"""The DenseCap network: encoder, proposals, bilinear sampling, recognition network and decoder."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from capscope.models.decoder import Decoder
from capscope.models.densecap.layout import Layout
from capscope.models.densecap.proposals import Proposer
from capscope.models.encoders import Encoder

_INTERIOR = (-0.5, 0.0, 0.5)


class FeatureMap(NamedTuple):
    """One image's features (1 x channels x rows x columns) after and before reduction, and its size."""

    values: Tensor
    unreduced: Tensor
    width: int
    height: int


class Sampler(nn.Module):
    """Reads one image's features at each box's points, giving boxes x channels x points."""

    def __init__(self, align_corners: bool) -> None:
        super().__init__()
        self.align_corners = align_corners

    def forward(self, values: Tensor, grid: Tensor) -> Tensor:
        return functional.grid_sample(values, grid[None], align_corners=self.align_corners)[0].transpose(0, 1)


class Network(nn.Module):
    def __init__(self, layout: Layout, encoder: Encoder, word_count: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.layout = layout
        self.encoder = encoder
        channels = layout.reduced_channels or encoder.channels
        self.reduction = nn.Linear(encoder.channels, channels) if layout.reduced_channels else None
        self.proposer = Proposer(channels, layout.proposal_width, layout.anchors, encoder.stride)
        self.sampler = Sampler(align_corners=layout.original_geometry)
        self.fc6 = nn.Linear(channels * layout.grid**2, layout.fc6_width)
        self.fc7 = nn.Linear(layout.fc6_width, layout.code_width)
        self.dropout = nn.Dropout(dropout)
        width = layout.code_width + (encoder.channels if layout.shortcuts else 0)
        self.score = nn.Linear(width, 1)
        self.deltas = nn.Linear(width, 4)
        sizes = (width, layout.embedding_width, layout.state_width, word_count, layout.max_words)
        self.decoder = Decoder(*sizes, reminded=layout.shortcuts)

    def feature_map(self, encoded: Tensor, width: int, height: int) -> FeatureMap:
        """What the heads read, from the encoder's output for a resized image."""
        values = encoded
        if self.reduction is not None:
            # Normalising each cell lets one learning rate serve encoders of any scale.
            cells = functional.layer_norm(encoded.permute(0, 2, 3, 1), [encoded.shape[1]])
            encoded, values = cells.permute(0, 3, 1, 2), self.reduction(cells).permute(0, 3, 1, 2)
        # Clipping and sampling need two pixels each way.
        return FeatureMap(values, encoded, max(width, 2), max(height, 2))

    def codes(self, features: FeatureMap, boxes: Tensor) -> Tensor:
        """One vector for each box, from which its score, final box and caption are predicted."""
        grid = self._grid(features, boxes, torch.linspace(-1, 1, self.layout.grid, device=boxes.device))
        hidden = self.dropout(self.fc6(self.sampler(features.values, grid).flatten(1)).relu())
        codes = self.fc7(hidden).relu()
        if self.layout.shortcuts:
            interior = self._grid(features, boxes, boxes.new_tensor(_INTERIOR))
            codes = torch.cat([codes, self.sampler(features.unreduced, interior).mean(dim=2)], dim=1)
        return self.dropout(codes)

    def _grid(self, features: FeatureMap, boxes: Tensor, steps: Tensor) -> Tensor:
        """Points in each box, as grid_sample wants them. Steps run from -1 at one edge to 1 at the other."""
        points = torch.cartesian_prod(steps, steps).flip(1)
        centres, sizes = boxes[:, None, :2], boxes[:, None, 2:]
        if self.layout.original_geometry:
            image = boxes.new_tensor([features.width, features.height])
            return points * (sizes / image) + (2 * centres - image - 1) / (image - 1)
        covered = boxes.new_tensor(features.values.shape[:1:-1]) * self.encoder.stride
        return (points * sizes + 2 * centres - 1) / covered - 1

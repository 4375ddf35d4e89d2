"""The DenseCap network: encoder, proposals, bilinear sampling, recognition network and decoder."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from capscope.models.decoder import Decoder
from capscope.models.densecap.layout import Layout
from capscope.models.densecap.proposals import Proposer
from capscope.models.encoders import Encoder


class FeatureMap(NamedTuple):
    """One image's features (1 x channels x rows x columns), and the resized image's size."""

    values: Tensor
    width: int
    height: int


class Network(nn.Module):
    def __init__(self, layout: Layout, encoder: Encoder, word_count: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.layout = layout
        self.encoder = encoder
        channels = layout.reduced_channels or encoder.channels
        self.reduction = nn.Linear(encoder.channels, channels) if layout.reduced_channels else None
        self.proposer = Proposer(channels, layout.proposal_width, layout.anchors, encoder.stride)
        self.fc6 = nn.Linear(channels * layout.grid**2, layout.fc6_width)
        self.fc7 = nn.Linear(layout.fc6_width, layout.code_width)
        self.dropout = nn.Dropout(dropout)
        self.score = nn.Linear(layout.code_width, 1)
        self.deltas = nn.Linear(layout.code_width, 4)
        self.decoder = Decoder(
            layout.code_width, layout.embedding_width, layout.state_width, word_count, layout.max_words
        )

    def feature_map(self, encoded: Tensor, width: int, height: int) -> FeatureMap:
        """What the heads read, from the encoder's output for a resized image."""
        if self.reduction is not None:
            # Normalising each cell lets one learning rate serve encoders of any scale.
            cells = functional.layer_norm(encoded.permute(0, 2, 3, 1), [encoded.shape[1]])
            encoded = self.reduction(cells).permute(0, 3, 1, 2)
        # Clipping and sampling need two pixels each way.
        return FeatureMap(encoded, max(width, 2), max(height, 2))

    def codes(self, features: FeatureMap, boxes: Tensor) -> Tensor:
        """One vector for each box, from which its score, final box and caption are predicted."""
        hidden = self.dropout(self.fc6(self._sample(features, boxes)).relu())
        return self.dropout(self.fc7(hidden).relu())

    def _sample(self, features: FeatureMap, boxes: Tensor) -> Tensor:
        side, original = self.layout.grid, self.layout.original_geometry
        steps = torch.linspace(-1, 1, side, device=boxes.device)
        points = torch.cartesian_prod(steps, steps).flip(1)
        centres, sizes = boxes[:, None, :2], boxes[:, None, 2:]
        if original:
            image = boxes.new_tensor([features.width, features.height])
            grid = points * (sizes / image) + (2 * centres - image - 1) / (image - 1)
        else:
            covered = boxes.new_tensor(features.values.shape[:1:-1]) * self.encoder.stride
            grid = (points * sizes + 2 * centres - 1) / covered - 1
        samples = functional.grid_sample(features.values, grid[None], align_corners=original)
        return samples[0].transpose(0, 1).flatten(1)

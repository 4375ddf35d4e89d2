"""Bilinear sampling a whole cell at a time. PyTorch gathers each channel's values one by one."""

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from capscope.models.kernels.launch import aligned_empty, in_parallel


class CellSampler(nn.Module):
    """Stands in for the network's `Sampler`."""

    def __init__(self, align_corners: bool) -> None:
        super().__init__()
        self.align_corners = align_corners

    def forward(self, values: Tensor, grid: Tensor) -> Tensor:
        cells = values[0].permute(1, 2, 0).contiguous().numpy()
        size = grid.new_tensor(cells.shape[1::-1])
        points = ((grid + 1) * (size - 1) / 2 if self.align_corners else ((grid + 1) * size - 1) / 2).numpy()
        samples = aligned_empty((len(grid), cells.shape[2], grid.shape[1]))
        in_parallel(lambda start, stop: _sample(cells, points[start:stop], samples[start:stop]), len(grid))
        return torch.from_numpy(samples)


@njit(cache=True, nogil=True)
def _sample(cells: np.ndarray, points: np.ndarray, samples: np.ndarray) -> None:
    rows, columns, channels = cells.shape
    sums = np.empty((points.shape[1], channels + 16), np.float32)  # the extra spreads rows over cache sets
    for box in range(len(points)):
        sums[:] = 0
        for point in range(points.shape[1]):
            x, y = points[box, point, 0], points[box, point, 1]
            if not (-1 < x < columns and -1 < y < rows):
                continue
            for row in range(int(y), min(int(y + 2), rows)):
                for column in range(int(x), min(int(x + 2), columns)):
                    share = np.float32((1 - abs(y - row)) * (1 - abs(x - column)))
                    cell = cells[row, column]
                    for channel in range(channels):
                        sums[point, channel] += share * cell[channel]
        for channel in range(channels):
            for point in range(points.shape[1]):
                samples[box, channel, point] = sums[point, channel]

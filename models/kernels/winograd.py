"""3x3 convolution by Winograd's method: 36 products for a tile of 16 outputs, in place of 144.

See Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks".
"""

import math

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn
from torch.nn import functional

from capscope.models.kernels.launch import aligned_empty, in_parallel
from capscope.models.kernels.rounding import LARGEST_SUM, round_rows
from capscope.models.kernels.tiles import FILTER_TRANSFORM, PATCH, TILE, transform_inputs, transform_outputs
from capscope.models.kernels.vectors import (
    LANES,
    add_product,
    keep_rolled,
    load,
    load_repeated,
    prefetch,
    repeat,
    store,
    to_floats,
    zeros_for,
)

_POINTS = PATCH**2
_GROUP = 6  # tiles whose sums stay in registers
_CHANNELS_WORTH_ROUNDING = 64


class WinogradConvolution(nn.Module):
    """Stands in for a convolution that `suits`, and for a ReLU and a 2x2 ceil-mode max pool after it.

    With `integers`, a wide layer rounds its transformed tiles and filters. The output transform magnifies
    that error, so they keep every bit that a 32-bit sum has room for: 12 at 512 channels.
    """

    def __init__(
        self, convolution: nn.Conv2d, *, relu: bool = False, pool: bool = False, integers: bool = False
    ) -> None:
        super().__init__()
        self._inputs, self._outputs = convolution.in_channels, convolution.out_channels
        self._floor = 0.0 if relu else -np.inf
        self._pool = pool
        weight = functional.pad(convolution.weight.detach(), (0, 0, 0, 0, 0, 0, 0, -self._outputs % LANES))
        self._bias = np.zeros(len(weight), np.float32)
        if convolution.bias is not None:
            self._bias[: self._outputs] = convolution.bias.detach().numpy()
        self._levels = None
        if integers and self._inputs >= _CHANNELS_WORTH_ROUNDING and self._inputs % 2 == 0:
            self._levels = math.isqrt(LARGEST_SUM // self._inputs)
            self._filters, self._scales = _rounded_filters(weight, self._levels)
        else:
            self._filters = _half_transformed_filters(weight)

    @staticmethod
    def suits(layer: nn.Module) -> bool:
        if type(layer) is not nn.Conv2d:
            return False
        geometry = (layer.kernel_size, layer.stride, layer.padding, layer.dilation)
        return (
            geometry == ((3, 3), (1, 1), (1, 1), (1, 1))
            and layer.groups == 1
            and layer.padding_mode == "zeros"
        )

    def forward(self, features: Tensor) -> Tensor:
        count, channels, height, width = features.shape
        if channels != self._inputs or features.dtype != torch.float32:
            raise ValueError(
                f"expected {self._inputs} channels of float32, not {channels} of {features.dtype}"
            )
        images = features.permute(0, 2, 3, 1).contiguous().numpy()
        if channels % LANES:
            images = np.pad(images, ((0, 0), (0, 0), (0, 0), (0, -channels % LANES)))
        size = (-(-height // 2), -(-width // 2)) if self._pool else (height, width)
        outputs = aligned_empty((count, *size, len(self._bias)))
        for image, output in zip(images, outputs, strict=True):
            self._convolve(image, output)
        return torch.from_numpy(outputs[..., : self._outputs]).permute(0, 3, 1, 2)

    def _convolve(self, image: np.ndarray, output: np.ndarray) -> None:
        # Few tiles at once stay in the caches; many share the cost of reading a wide layer's filters.
        most = max(48, self._inputs // 3)
        height, width = image.shape[:2]

        def work(start: int, stop: int) -> None:
            rounds = math.ceil((stop - start) / most)
            at_once = math.ceil((stop - start) / (rounds * _GROUP)) * _GROUP
            patches, products = (_scratch(at_once, array.shape[2]) for array in (image, output))
            for first in range(start, stop, at_once):
                count = min(at_once, stop - first)
                transform_inputs(image, first, count, patches)
                if self._levels:
                    _multiply_integers(patches, count, self._filters, self._scales, self._levels, products)
                else:
                    _multiply_floats(patches, count, self._filters, products)
                transform_outputs(
                    products, first, count, height, width, self._bias, self._floor, self._pool, output
                )

        in_parallel(work, math.ceil(height / TILE) * math.ceil(width / TILE))


def _half_transformed_filters(weight: Tensor) -> np.ndarray:
    """Transformed along one axis only, filters take half the memory. `_multiply_floats` does the other."""
    filters = aligned_empty((PATCH, len(weight) // LANES, weight.shape[1], 3 * LANES))
    for panel, some in enumerate(weight.split(LANES)):
        filters[:, panel] = (
            torch.einsum("yr,oirc->yico", torch.from_numpy(FILTER_TRANSFORM), some).flatten(2).numpy()
        )
    return filters


def _rounded_filters(weight: Tensor, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """Points x panels x pairs of inputs x outputs, and their scales as points x outputs."""
    filters = aligned_empty((_POINTS, len(weight) // LANES, weight.shape[1] // 2, LANES), np.int32)
    scales = np.empty((*filters.shape[:2], LANES), np.float32)
    transform = torch.from_numpy(np.kron(FILTER_TRANSFORM, FILTER_TRANSFORM))
    rounded = np.empty((LANES, weight.shape[1]), np.int16)
    for panel, some in enumerate(weight.split(LANES)):
        for point, rows in enumerate(torch.einsum("pk,oik->poi", transform, some.flatten(2)).contiguous()):
            round_rows(rows.numpy(), levels, rounded, scales[point, panel])
            filters[point, panel] = rounded.view(np.int32).T
    return filters, scales.reshape(_POINTS, -1)


def _scratch(tiles: int, channels: int) -> np.ndarray:
    """Points x tiles x channels, and a little more: strides that are powers of two share few cache sets."""
    scratch = aligned_empty((_POINTS, tiles + 1, channels + LANES))
    scratch[:, tiles - _GROUP :] = 0  # products are taken of whole groups
    return scratch


@njit(cache=True, nogil=True)
def _multiply_floats(patches: np.ndarray, count: int, filters: np.ndarray, products: np.ndarray) -> None:
    _, panels, channels, _ = filters.shape
    finished = np.empty((channels, LANES), np.float32)
    for point in range(_POINTS):
        y, x = divmod(point, PATCH)
        for panel in range(panels):
            for channel in range(channels):
                weights = repeat(0.0)
                for tap in range(3):
                    taps = load(filters, (y, panel, channel, tap * LANES))
                    weights = weights + repeat(FILTER_TRANSFORM[x, tap]) * taps
                store(finished, (channel, 0), weights)
            _multiply(patches[point], count, finished, filters[y, panel], products[point], panel * LANES)


@njit(cache=True, nogil=True)
def _multiply_integers(
    patches: np.ndarray,
    count: int,
    filters: np.ndarray,
    scales: np.ndarray,
    levels: int,
    products: np.ndarray,
) -> None:
    _, panels, pairs, _ = filters.shape
    rounded = np.zeros((count + _GROUP, 2 * pairs), np.int16)
    tile_scales, sums = np.empty(count, np.float32), np.empty((len(rounded), LANES), np.int32)
    words = rounded.view(np.int32)
    for point in range(_POINTS):
        round_rows(patches[point, :count], levels, rounded, tile_scales)
        for panel in range(panels):
            _multiply(words, count, filters[point, panel], filters[point, panel], sums, 0)
            for tile in range(count):
                scale = load(scales, (point, panel * LANES)) * load_repeated(tile_scales, (tile,))
                store(products, (point, tile, panel * LANES), to_floats(load(sums, (tile, 0))) * scale)


@njit(forceinline=True)
def _multiply(
    tiles: np.ndarray, count: int, panel: np.ndarray, source: np.ndarray, products: np.ndarray, column: int
) -> None:
    """A matrix product. Meanwhile what follows the panel's `source` in memory is fetched, bit by bit."""
    groups = -(-count // _GROUP)
    pace = -(-source.shape[1] // groups)
    for group in range(groups):
        tile = group * _GROUP
        a = b = c = d = e = f = zeros_for(panel)
        for channel in range(len(panel)):
            prefetch(source, (len(source), (group * len(panel) + channel) * pace))
            weights = load(panel, (channel, 0))
            a = add_product(a, load_repeated(tiles, (tile, channel)), weights)
            b = add_product(b, load_repeated(tiles, (tile + 1, channel)), weights)
            c = add_product(c, load_repeated(tiles, (tile + 2, channel)), weights)
            d = add_product(d, load_repeated(tiles, (tile + 3, channel)), weights)
            e = add_product(e, load_repeated(tiles, (tile + 4, channel)), weights)
            f = add_product(f, load_repeated(tiles, (tile + 5, channel)), weights)
            keep_rolled()
        sums = a, b, c, d, e, f
        for offset in range(_GROUP):
            store(products, (tile + offset, column), sums[offset])

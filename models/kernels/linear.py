"""A linear layer that skips zero inputs, of which a ReLU leaves half or more."""

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn
from torch.nn import functional

from capscope.models.kernels.launch import aligned_empty, in_parallel
from capscope.models.kernels.rounding import LARGEST_SUM, round_rows
from capscope.models.kernels.vectors import (
    LANES,
    LINE,
    add_product,
    keep_rolled,
    load,
    load_repeated,
    prefetch,
    store,
)

# A row's sums for one panel of outputs stay in registers, and a block of the panel in the first-level cache.
_VECTORS = 6
_PANEL = _VECTORS * LANES
_BLOCK = 1024 // LANES
_ROWS_AT_ONCE = 512
_INT8_MAX = 127


class SparseLinear(nn.Module):
    """With `int8`, weights are rounded to 8 bits, and inputs to as many as cannot overflow a 32-bit sum.

    Each output and each row of inputs then has its own scale, so no row depends on another. Both are held
    as pairs of int16, which is what a CPU without 8-bit dot products multiplies fastest.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, *, int8: bool = False) -> None:
        super().__init__()
        self._outputs, self._inputs = weight.shape
        self._levels = min(2**15 - 1, LARGEST_SUM // (_INT8_MAX * self._inputs)) if int8 else None
        panels, blocks = -(-self._outputs // _PANEL), -(-self._inputs // (_BLOCK * (2 if int8 else 1)))
        self._weights = aligned_empty((panels, blocks, _BLOCK, _PANEL), np.int32 if int8 else np.float32)
        self._scales = np.empty((panels, _PANEL), np.float32)
        for panel, rows in enumerate(weight.detach().split(_PANEL)):
            padded = functional.pad(rows, (0, 0, 0, _PANEL - len(rows))).contiguous().numpy()
            words, self._scales[panel] = self._words(padded, _INT8_MAX if int8 else None)
            self._weights[panel] = words.T.reshape(blocks, _BLOCK, _PANEL)
        self._bias = np.zeros_like(self._scales)
        if bias is not None:
            self._bias.flat[: self._outputs] = bias.detach().numpy()

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.shape[-1] != self._inputs or inputs.dtype != torch.float32:
            raise ValueError(f"expected rows of {self._inputs} float32, not {inputs.shape} of {inputs.dtype}")
        rows = inputs.reshape(-1, self._inputs).contiguous().numpy()
        outputs = aligned_empty((len(rows), *self._bias.shape))
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            self._apply_to(rows[start : start + _ROWS_AT_ONCE], outputs[start : start + _ROWS_AT_ONCE])
        return torch.from_numpy(outputs).flatten(1)[:, : self._outputs].unflatten(0, inputs.shape[:-1])

    def _apply_to(self, rows: np.ndarray, outputs: np.ndarray) -> None:
        words, row_scales = self._words(rows, self._levels)
        values, places = np.empty(words.size, words.dtype), np.empty(words.size, np.uint8)
        ends = _list_nonzeros(words, values, places)

        def work(start: int, stop: int) -> None:
            sums = aligned_empty((len(rows), _PANEL), words.dtype)
            for panel in range(start, stop):
                sums.fill(0)
                _accumulate(values, places, ends, self._weights[panel], sums)
                _rescale(sums, row_scales, self._scales[panel], self._bias[panel], outputs, panel)

        in_parallel(work, len(self._weights))

    def _words(self, rows: np.ndarray, levels: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Whole blocks of the 32-bit words that `add_product` takes, and each row's scale."""
        width = self._weights.shape[1] * _BLOCK
        scales = np.ones(len(rows), np.float32)
        if levels is None:
            return rows if width == self._inputs else np.pad(
                rows, ((0, 0), (0, width - self._inputs))
            ), scales
        rounded = np.zeros((len(rows), 2 * width), np.int16)
        round_rows(rows, levels, rounded, scales)
        return rounded.view(np.int32), scales


@njit(cache=True, nogil=True)
def _list_nonzeros(words: np.ndarray, values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """List the nonzero words and their places in their blocks. Returns where each block's rows end."""
    ends = np.empty((words.shape[1] // _BLOCK, len(words)), np.uint64)
    end = np.uint64(0)  # numba checks a signed index for being negative
    for block in range(len(ends)):
        for row in range(len(words)):
            prefetch(words, (row + 8, block * _BLOCK))
            for place in range(_BLOCK):
                word = words[row, np.uint64(block * _BLOCK + place)]
                values[end], places[end] = word, place
                end += np.uint64(word != 0)
            ends[block, row] = end
    return ends


@njit(cache=True, nogil=True)
def _accumulate(
    values: np.ndarray, places: np.ndarray, ends: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None:
    """Add one panel's products to `sums`. Meanwhile the next block of weights is fetched, bit by bit."""
    pace = -(-_BLOCK * _PANEL // LINE // len(sums))
    start = np.uint64(0)
    for block in range(len(ends)):
        for row in range(len(sums)):
            for line in range(row * pace, (row + 1) * pace):
                prefetch(weights, (block + 1, 0, line * LINE))
            a, b, c = load(sums, (row, 0)), load(sums, (row, LANES)), load(sums, (row, 2 * LANES))
            d, e, f = load(sums, (row, 3 * LANES)), load(sums, (row, 4 * LANES)), load(sums, (row, 5 * LANES))
            for entry in range(start, ends[block, row]):
                value, at = load_repeated(values, (entry,)), places[entry] * _PANEL
                a = add_product(a, value, load(weights, (block, 0, at)))
                b = add_product(b, value, load(weights, (block, 0, at + LANES)))
                c = add_product(c, value, load(weights, (block, 0, at + 2 * LANES)))
                d = add_product(d, value, load(weights, (block, 0, at + 3 * LANES)))
                e = add_product(e, value, load(weights, (block, 0, at + 4 * LANES)))
                f = add_product(f, value, load(weights, (block, 0, at + 5 * LANES)))
                keep_rolled()
            start = ends[block, row]
            totals = a, b, c, d, e, f
            for vector in range(_VECTORS):
                store(sums, (row, vector * LANES), totals[vector])


@njit(cache=True, nogil=True)
def _rescale(
    sums: np.ndarray,
    row_scales: np.ndarray,
    scales: np.ndarray,
    bias: np.ndarray,
    outputs: np.ndarray,
    panel: int,
) -> None:
    for row in range(len(sums)):
        for column in range(sums.shape[1]):
            outputs[row, panel, column] = (
                np.float32(sums[row, column]) * row_scales[row] * scales[column] + bias[column]
            )

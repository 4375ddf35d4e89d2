"""The transforms of Winograd's F(4x4, 3x3), between images (height x width x channels) and their tiles.

Tiles are numbered row by row. Transformed, they are stored as points x tiles x channels.
"""

from typing import Any

import numpy as np
from numba import njit

from capscope.models.kernels.vectors import LANES, load, prefetch, repeat, store

TILE = 4
PATCH = 6
# Interpolating at 0, ±A, ±B and infinity keeps the error near direct convolution's. Larger tiles cannot.
_A, _B = 5 / 8, 3 / 2
FILTER_TRANSFORM = np.array(
    [
        np.array([1, 0, 0]) / (_A * _B) ** 2,
        *(np.array([1, p, p * p]) / (2 * _A**2 * (_A**2 - _B**2)) for p in (_A, -_A)),
        *(np.array([1, p, p * p]) / (2 * _B**2 * (_B**2 - _A**2)) for p in (_B, -_B)),
        [0, 0, 1],
    ],
    np.float32,
)


@njit(forceinline=True)
def _spread(d: Any) -> Any:
    """The input transform along one axis."""
    aa, bb = repeat(_A**2), repeat(_B**2)
    even_a, odd_a = d[4] - bb * d[2], d[3] - bb * d[1]
    even_b, odd_b = d[4] - aa * d[2], d[3] - aa * d[1]
    return (
        even_a - aa * (d[2] - bb * d[0]),
        even_a + repeat(_A) * odd_a,
        even_a - repeat(_A) * odd_a,
        even_b + repeat(_B) * odd_b,
        even_b - repeat(_B) * odd_b,
        d[5] - bb * d[3] - aa * odd_a,
    )


@njit(forceinline=True)
def _gather(m: Any) -> Any:
    """The output transform along one axis."""
    even_a, odd_a, even_b, odd_b = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    return (
        m[0] + even_a + even_b,
        repeat(_A) * odd_a + repeat(_B) * odd_b,
        repeat(_A**2) * even_a + repeat(_B**2) * even_b,
        repeat(_A**3) * odd_a + repeat(_B**3) * odd_b + m[5],
    )


@njit(forceinline=True)
def _six(array: np.ndarray, i: int, j: int, k: int) -> Any:
    """Six vectors along the first axis."""
    return (
        *(load(array, (i, j, k)), load(array, (i + 1, j, k)), load(array, (i + 2, j, k))),
        *(load(array, (i + 3, j, k)), load(array, (i + 4, j, k)), load(array, (i + 5, j, k))),
    )


@njit(cache=True, nogil=True)
def transform_inputs(image: np.ndarray, first: int, count: int, patches: np.ndarray) -> None:
    height, width, channels = image.shape
    across = -(-width // TILE)
    padded = np.empty((PATCH, PATCH, channels), np.float32)
    half_done = np.empty((PATCH, PATCH, LANES), np.float32)
    for tile in range(count):
        top, left = (first + tile) // across * TILE - 1, (first + tile) % across * TILE - 1
        source = image
        if min(top, left) < 0 or top + PATCH > height or left + PATCH > width:
            _copy_patch(image, top, left, padded)
            source, top, left = padded, 0, 0
        for channel in range(0, channels, LANES):
            for x in range(PATCH):
                column = _spread(_six(source, top, left + x, channel))
                for y in range(PATCH):
                    store(half_done, (x, y, 0), column[y])
                    prefetch(source, (top + y, left + x + 2 * TILE, channel))
            for y in range(PATCH):
                row = _spread(_six(half_done, 0, y, 0))
                for x in range(PATCH):
                    store(patches, (y * PATCH + x, tile, channel), row[x])


@njit
def _copy_patch(image: np.ndarray, top: int, left: int, patch: np.ndarray) -> None:
    height, width, channels = image.shape
    for y in range(PATCH):
        for x in range(PATCH):
            inside = 0 <= top + y < height and 0 <= left + x < width
            for channel in range(0, channels, LANES):
                store(
                    patch,
                    (y, x, channel),
                    load(image, (top + y, left + x, channel)) if inside else repeat(0.0),
                )


@njit(cache=True, nogil=True)
def transform_outputs(
    products: np.ndarray,
    first: int,
    count: int,
    height: int,
    width: int,
    bias: np.ndarray,
    floor: float,
    pool: bool,
    output: np.ndarray,
) -> None:
    across = -(-width // TILE)
    half_done = np.empty((PATCH, TILE, LANES), np.float32)
    done = np.empty((TILE, TILE, LANES), np.float32)
    for tile in range(count):
        top, left = (first + tile) // across * TILE, (first + tile) % across * TILE
        rows, columns = min(TILE, height - top), min(TILE, width - left)
        for channel in range(0, len(bias), LANES):
            for y in range(PATCH):
                row = _gather(_six(products, y * PATCH, tile, channel))
                for x in range(TILE):
                    store(half_done, (y, x, 0), row[x])
            for x in range(TILE):
                column = _gather(_six(half_done, 0, x, 0))
                for y in range(TILE):
                    store(done, (y, x, 0), max(column[y] + load(bias, (channel,)), repeat(floor)))
            _write_tile(done, rows, columns, pool, output, top, left, channel)


@njit(forceinline=True)
def _write_tile(
    tile: np.ndarray,
    rows: int,
    columns: int,
    pool: bool,
    output: np.ndarray,
    top: int,
    left: int,
    channel: int,
) -> None:
    if not pool:
        for y in range(rows):
            for x in range(columns):
                store(output, (top + y, left + x, channel), load(tile, (y, x, 0)))
        return
    for y in range(0, rows, 2):
        for x in range(0, columns, 2):
            below, right = min(y + 1, rows - 1), min(x + 1, columns - 1)
            upper = max(load(tile, (y, x, 0)), load(tile, (y, right, 0)))
            lower = max(load(tile, (below, x, 0)), load(tile, (below, right, 0)))
            store(output, ((top + y) // 2, (left + x) // 2, channel), max(upper, lower))

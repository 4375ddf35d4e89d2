"""Rounding to the 16-bit integers of which `add_product` multiplies two for the price of one float."""

import numpy as np
from numba import njit

LARGEST_SUM = 2**31 - 1


@njit(cache=True, nogil=True)
def round_rows(rows: np.ndarray, levels: int, rounded: np.ndarray, scales: np.ndarray) -> None:
    """Scale each row's largest magnitude to `levels`. Columns that either array lacks are left out."""
    width = min(rows.shape[1], rounded.shape[1])
    bits = rows.view(np.int32)  # magnitudes order as their bits do, and LLVM vectorises a maximum of integers
    for row in range(len(rows)):
        largest = np.int32(0)
        for column in range(width):
            largest = max(largest, np.int32(bits[row, column] & 0x7FFFFFFF))
        scales[row] = max(float(np.int32(largest).view(np.float32)), 1e-30) / levels
        factor = np.float32(1) / scales[row]
        for column in range(width):
            rounded[row, column] = np.int32(np.rint(rows[row, column] * factor))

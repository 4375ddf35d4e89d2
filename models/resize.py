"""Torch7's `image.scale`, which no mode of PyTorch or Pillow matches when it shrinks."""

import numpy as np
import torch

from capscope.base.errors import InputError
from capscope.formats.geometry.densecap_frame import resized_size


def resize(image: np.ndarray, longer_side: int) -> torch.Tensor:
    """From height x width x 3 bytes to 1 x 3 x height x width floats in [0, 1], stored channels last."""
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
        raise InputError(f"an image must be height x width x 3 bytes, not {image.shape} of {image.dtype}")
    width, height = resized_size(image.shape[1], image.shape[0], longer_side)
    columns_first = np.ascontiguousarray(_resize_rows(image, height).swapaxes(0, 1))
    pixels = np.ascontiguousarray(_resize_rows(columns_first, width).swapaxes(0, 1)) / np.float32(255)
    return torch.from_numpy(pixels)[None].permute(0, 3, 1, 2)


def _resize_rows(image: np.ndarray, count: int) -> np.ndarray:
    if count == len(image):
        return image
    sources, weights = (_interpolating if count > len(image) else _averaging)(len(image), count)
    resized = np.zeros((count, *image.shape[1:]), np.float32)
    for source, weight in zip(sources.clip(max=len(image) - 1), weights.astype(np.float32), strict=True):
        resized += image[source] * weight[:, None, None]
    return resized


def _positions(count: int, numerator: int, denominator: int) -> np.ndarray:
    """Multiples of a ratio, rounded as the original's float32 rounds them."""
    ratio = np.float32(numerator) / np.float32(denominator)
    return (np.arange(count, dtype=np.float32) * ratio).astype(np.float64)


def _interpolating(before: int, after: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and weights of linear interpolation with the end points aligned."""
    positions = _positions(after, before - 1, after - 1)
    positions[-1] = before - 1
    fraction, whole = np.modf(positions)
    return whole.astype(int) + np.arange(2)[:, None], np.stack([1 - fraction, fraction])


def _averaging(before: int, after: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and weights of a box filter with fractional coverage."""
    edges = _positions(after + 1, before, after).clip(max=before)
    sources = edges[:-1].astype(int) + np.arange(before // after + 2)[:, None]
    coverage = (np.minimum(sources + 1, edges[1:]) - np.maximum(sources, edges[:-1])).clip(min=0)
    return sources, coverage / coverage.sum(axis=0)

"""Chooses which of an image's candidate boxes a training step learns from."""

from typing import NamedTuple

import torch
from torch import Tensor

from capscope.models.densecap.boxes import to_corners

_ORIGINAL_BATCH, _ORIGINAL_POSITIVES = 256, 128
_FOCUSED_BATCH, _FOCUSED_POSITIVES = 64, 16
# Keeps plain background among the negatives, however sure the proposal network is of it.
_EASY_NEGATIVE_WEIGHT = 0.01


class Sample(NamedTuple):
    """Indices of candidates. Each positive has the index of its true region, and its final score's target."""

    positives: Tensor
    negatives: Tensor
    regions: Tensor
    targets: Tensor


def original_masks(boxes: Tensor, truth: Tensor, width: int, height: int) -> tuple[Tensor, Tensor, Tensor]:
    """Which boxes the original may draw as positives and as negatives, and the region that each fits best."""
    overlaps = _overlaps(boxes, truth, last_pixel=0)
    corners = to_corners(boxes)
    inside = ((corners[:, :2] >= 1) & (corners[:, 2:] <= boxes.new_tensor([width, height]))).all(dim=1)
    best, regions = overlaps.max(dim=1)
    return *_masks(overlaps, inside & (best > 0.7), inside & (best < 0.3)), regions


def original_sample(boxes: Tensor, truth: Tensor, width: int, height: int) -> Sample:
    positive, negative, regions = original_masks(boxes, truth, width, height)
    positives = _draw(positive.float(), _ORIGINAL_POSITIVES)
    wanted = _ORIGINAL_BATCH - len(positives)
    negatives = torch.multinomial(negative.float(), wanted, replacement=bool(negative.sum() < wanted))
    return Sample(positives, negatives, regions[positives], boxes.new_ones(len(positives)))


def focused_sample(boxes: Tensor, scores: Tensor, truth: Tensor) -> Sample:
    """A quarter of the original's batch, spent where there is most to learn.

    Positives are spread over the regions, negatives are mostly those that score highly, and a
    positive's score is taught to rise with its overlap, so that NMS keeps the box that fits best.
    """
    overlaps = _overlaps(boxes, truth, last_pixel=1)
    best, regions = overlaps.max(dim=1)
    positive, negative = _masks(overlaps, best >= 0.5, best < 0.45)
    rivals = torch.bincount(regions[positive], minlength=len(truth)).clamp(min=1)[regions]
    positives = _draw(positive / rivals.sqrt(), _FOCUSED_POSITIVES)
    negatives = _draw(negative * (scores.sigmoid() + _EASY_NEGATIVE_WEIGHT), _FOCUSED_BATCH - len(positives))
    # Several captions may share one box: any of them can be drawn.
    tied = overlaps[positives] == best[positives, None]
    regions = torch.multinomial(tied.float(), 1)[:, 0]
    return Sample(positives, negatives, regions, (2 * best[positives] - 0.5).clamp(0, 1))


def _overlaps(boxes: Tensor, truth: Tensor, last_pixel: int) -> Tensor:
    """IoU. The original's sampler leaves the last pixel out of intersections, but not out of areas."""
    left, top, right, bottom = to_corners(boxes).T.contiguous()
    true_left, true_top, true_right, true_bottom = to_corners(truth).T[:, :, None]
    across = (right.minimum(true_right) - left.maximum(true_left) + last_pixel).clamp(min=0)
    down = (bottom.minimum(true_bottom) - top.maximum(true_top) + last_pixel).clamp(min=0)
    shared = across * down
    areas = boxes[:, 2:].prod(dim=1) + truth[:, 2:].prod(dim=1, keepdim=True)
    return (shared / (areas - shared)).nan_to_num(0).T


def _masks(overlaps: Tensor, positive: Tensor, negative: Tensor) -> tuple[Tensor, Tensor]:
    """Each region's best box is a positive whatever its overlap, and there are always negatives."""
    positive = positive.index_fill(0, overlaps.argmax(dim=0), True)
    for fallback in (negative & ~positive, ~positive):
        if fallback.any():
            return positive, fallback
    return positive, positive


def _draw(weights: Tensor, count: int) -> Tensor:
    """Up to `count` different indices of weights above zero."""
    (eligible,) = weights.nonzero(as_tuple=True)
    return eligible[torch.multinomial(weights[eligible], min(count, len(eligible)))]

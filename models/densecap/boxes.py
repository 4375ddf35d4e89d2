"""Box arithmetic in the original's 1-based pixels. A box is (xc, yc, w, h); corners are (x1, y1, x2, y2)."""

import numpy as np
import torch
from torch import Tensor


def to_corners(boxes: Tensor) -> Tensor:
    centre, half = boxes[:, :2], (boxes[:, 2:] - 1) / 2
    return torch.cat([centre - half, centre + half], dim=1)


def to_xywh(boxes: Tensor) -> Tensor:
    return torch.cat([to_corners(boxes)[:, :2], boxes[:, 2:]], dim=1)


def from_xywh(xywh: Tensor) -> Tensor:
    return torch.cat([xywh[:, :2] + (xywh[:, 2:] - 1) / 2, xywh[:, 2:]], dim=1)


def apply_deltas(boxes: Tensor, deltas: Tensor) -> Tensor:
    centre, size = boxes[:, :2], boxes[:, 2:]
    return torch.cat([centre + deltas[:, :2] * size, size * deltas[:, 2:].exp()], dim=1)


def deltas_between(boxes: Tensor, targets: Tensor) -> Tensor:
    centre, size = boxes[:, :2], boxes[:, 2:]
    return torch.cat([(targets[:, :2] - centre) / size, (targets[:, 2:] / size).log()], dim=1)


def clip(boxes: Tensor, width: int, height: int) -> Tensor:
    """As in the original, every box loses a pixel of width and height, even one inside the image."""
    corners = to_corners(boxes).clamp(
        boxes.new_tensor([1, 1, 2, 2]), boxes.new_tensor([width - 1, height - 1, width, height])
    )
    first, last = corners[:, :2], corners[:, 2:]
    return torch.cat([(first + last) / 2, last - first], dim=1)


def suppress(boxes: Tensor, scores: Tensor, threshold: float, limit: int) -> Tensor:
    """The indices, best first, of up to `limit` boxes that survive greedy NMS on inclusive pixels."""
    order = scores.argsort(descending=True, stable=True)
    edges = to_corners(boxes[order]) + boxes.new_tensor([0, 0, 1, 1])
    # A box's fate depends only on better ones, so the best few thousand nearly always settle it.
    count = 4 * limit
    while True:
        kept = _survivors(edges[:count].detach(), threshold, limit)
        if len(kept) >= limit or count >= len(order):
            return order[kept[:limit]]
        count *= 2


def _survivors(edges: Tensor, threshold: float, limit: int) -> Tensor:
    """Of boxes that come best first. Importing torchvision would cost a CPU worker 190 MB."""
    if edges.device.type != "cpu":
        from torchvision.ops import nms

        return nms(edges, -torch.arange(len(edges), dtype=edges.dtype, device=edges.device), threshold)
    left, top, right, bottom = edges.T.contiguous().numpy()
    areas, is_suppressed = (right - left) * (bottom - top), np.zeros(len(edges), bool)
    kept: list[int] = []
    with np.errstate(all="ignore"):  # boxes without an area overlap nothing
        for box in range(len(edges)):
            if is_suppressed[box]:
                continue
            kept.append(box)
            if len(kept) == limit:
                break
            width = np.minimum(right[box:], right[box]) - np.maximum(left[box:], left[box])
            height = np.minimum(bottom[box:], bottom[box]) - np.maximum(top[box:], top[box])
            shared = np.maximum(width, 0) * np.maximum(height, 0)
            is_suppressed[box:] |= shared / (areas[box] + areas[box:] - shared) > np.float64(threshold)
    return torch.tensor(kept, dtype=torch.int64)

"""What a file's numbers say of the format of its boxes, where nothing else does."""

from collections import Counter

import numpy as np

from capscope.base.errors import InputError
from capscope.formats.geometry.boxes import OVERHANG, TOLERATED_SHARE, Size, count_misfits, to_xywh

_FORMATS = ("xywh", "xyxy")
# Read as corners, about half of real xywh boxes end before they begin. A model may invert a few of its own.
_TELLING_SHARE = 0.2
_TELLING_COUNT = 50
# Read as centres, a fifth or more of real xywh boxes stick out at the left or the top.
_COUNT_TO_DOUBT_CENTRES, _STRAY_SHARE = 10, 0.02


class Evidence:
    def __init__(self) -> None:
        self._count, self._largest = 0, 0.0
        self._misfits: Counter[str] = Counter()
        self._example: list[float] = []

    def add(self, boxes: np.ndarray, size: Size | None) -> None:
        """A box at the origin reads the same either way, and a repeated one says nothing new."""
        self._largest = max(self._largest, float(boxes.max()))
        boxes = np.unique(boxes[boxes[:, :2].any(axis=1)], axis=0)
        self._count += len(boxes)
        self._example = self._example or next(iter(boxes.tolist()), [])
        for name in _FORMATS:
            self._misfits[name] += count_misfits(to_xywh(boxes, name, size, 0), size, OVERHANG)
        self._misfits["centres"] += int((boxes[:, :2] < boxes[:, 2:] * (0.5 - OVERHANG)).any(axis=1).sum())

    def settled(self) -> str | None:
        if self._largest <= 1 + OVERHANG:  # fractions, of any of the formats
            return None
        fits = {name: self._misfits[name] <= TOLERATED_SHARE * self._count for name in _FORMATS}
        may_be_centres = (
            self._count >= _COUNT_TO_DOUBT_CENTRES and self._misfits["centres"] <= _STRAY_SHARE * self._count
        )
        if fits["xywh"] and self._misfits["xyxy"] >= _TELLING_SHARE * self._count and not may_be_centres:
            return "xywh"
        is_in_order = self._count >= _TELLING_COUNT and not self._misfits["xyxy"]
        return "xyxy" if fits["xyxy"] and (is_in_order or not fits["xywh"]) else None

    def question(self, source: object, flag: str) -> InputError:
        example = ", ".join(f"{number:g}" for number in self._example)
        unit = "-relative" if self._largest <= 1 + OVERHANG else ""
        return InputError(
            f"{source}: nothing says what the four numbers of a box such as [{example}] are: pass {flag} "
            f"xywh{unit} for left, top, width and height, xyxy{unit} for two corners, or cxcywh{unit} for "
            "centre, width and height"
        )

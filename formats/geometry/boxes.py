"""Box formats: converts them to source pixels, and tells when boxes look like another format."""

from collections import Counter

import numpy as np

from capscope.base.errors import InputError
from capscope.formats.geometry.densecap_frame import resized_size
from capscope.formats.geometry.qwen_frame import QWEN, qwen_size

Size = tuple[int, int]
_MEANINGS = {
    "xywh": "left, top, width and height",
    "xyxy": "two corners",
    "cxcywh": "centre, width and height",
    "yxyx": "two corners with y first",
}
_UNITS = {"relative": 1, "1000": 1000}
BOX_FORMATS = (*_MEANINGS, *(f"{order}-{unit}" for unit in _UNITS for order in _MEANINGS), "densecap", QWEN)

# Detectors rarely clip their boxes, so a box may overhang by this share of the image's side.
OVERHANG = 0.1
_DENSECAP_OVERHANG = 0.5
TOLERATED_SHARE = 0.05
_IMAGES_KEPT_FOR_DIAGNOSIS = 200
_BOXES_TO_JUDGE_REACH = 100


def check_box_format(box_format: str, flag: str = "--box-format") -> None:
    if box_format not in BOX_FORMATS:
        raise InputError(f"{flag} {box_format}: choose one of {', '.join(BOX_FORMATS)}")


def needs_size(box_format: str) -> bool:
    """Whether the numbers mean nothing without the image's size."""
    return "-" in box_format


def to_xywh(boxes: np.ndarray, box_format: str, size: Size | None, image_size: int) -> np.ndarray:
    """Rows of 0-based left, top, width and height: in source pixels if `size` is known."""
    order, _, unit = box_format.partition("-")
    first, second = boxes[:, :2], boxes[:, 2:]
    if order == "yxyx":
        first, second = first[:, ::-1], second[:, ::-1]
    if order in ("xyxy", "yxyx"):
        second = second - first
    elif order == "cxcywh":
        first = first - second / 2
    elif order == "densecap":
        first = first - 1
    xywh = np.hstack([first, second])
    if size is None or not (unit or order == "densecap"):
        return xywh
    if box_format == QWEN:
        frame = qwen_size(*size)
    else:
        frame = (_UNITS[unit],) * 2 if unit else resized_size(*size, image_size)
    return xywh * np.tile(np.divide(size, frame), 2)


def clipped(xywh: np.ndarray, size: Size) -> np.ndarray:
    start, end = xywh[:, :2].clip(0, size), (xywh[:, :2] + xywh[:, 2:]).clip(0, size)
    return np.hstack([start, end - start])


class FitCheck:
    """Watches boxes go by, and says afterwards whether they fit their images and why they might not."""

    def __init__(self, image_size: int) -> None:
        self._image_size = image_size
        self._count = self._misfits = self._sized = 0
        self._largest = self._reach = 0.0
        self._example = ""
        self._formats: Counter[str] = Counter()
        self._suspects: list[tuple[np.ndarray, Size | None]] = []

    def add(
        self, image_id: str, given: np.ndarray, box_format: str, xywh: np.ndarray, size: Size | None
    ) -> None:
        misfits = count_misfits(xywh, size, _DENSECAP_OVERHANG if box_format == "densecap" else OVERHANG)
        self._formats[box_format] += 1
        self._count += len(xywh)
        self._misfits += misfits
        self._largest = max(self._largest, float(given.max()))
        if size:
            self._sized += len(xywh)
            self._reach = max(self._reach, float(((xywh[:, :2] + xywh[:, 2:]) / size).max()))
        if misfits and len(self._suspects) < _IMAGES_KEPT_FOR_DIAGNOSIS:
            self._suspects.append((given, size))
            self._example = self._example or image_id

    def warning(self) -> str | None:
        if not self._count:
            return None
        [(box_format, _)] = self._formats.most_common(1)
        if self._largest <= 1 + OVERHANG and not box_format.endswith("relative"):
            order = box_format.partition("-")[0].replace("densecap", "xywh")
            return (
                f"no box coordinate is much above 1: if they are fractions, use --box-format {order}-relative"
            )
        if self._misfits:
            is_common = self._misfits > TOLERATED_SHARE * self._count
            cause = f"; {self._likely_cause(box_format)}" if is_common else ""
            return (
                f"{self._misfits:,} of {self._count:,} boxes, read as {box_format}, do not fit their images "
                f"(first in image {self._example!r}){cause}"
            )
        if self._sized >= _BOXES_TO_JUDGE_REACH and self._reach < 0.6:
            return (
                f"no box reaches beyond {self._reach:.0%} of its image's width or height: "
                "they were probably measured on smaller copies of the images"
            )
        return None

    def _likely_cause(self, box_format: str) -> str:
        def misfits(candidate: str, turned: bool = False) -> int:
            sizes = (size[::-1] if size and turned else size for _, size in self._suspects)
            return sum(
                count_misfits(to_xywh(given, candidate, size, self._image_size), size, 0.02)
                for (given, _), size in zip(self._suspects, sizes, strict=True)
            )

        tolerated = TOLERATED_SHARE * sum(len(given) for given, _ in self._suspects)
        unit = box_format[len(box_format.partition("-")[0]) :]
        for order, meaning in _MEANINGS.items():
            if misfits(order + unit) <= tolerated:
                return f"they fit as {meaning}: try --box-format {order}{unit}"
        if misfits(box_format, turned=True) <= tolerated:
            return "they fit with width and height swapped, as after another EXIF rotation; see --exif"
        return (
            "they were probably measured at another scale: give the images that the model saw, "
            "or --box-format densecap (with --image-size) or xyxy-1000"
        )


def count_misfits(xywh: np.ndarray, size: Size | None, overhang: float) -> int:
    misfit = xywh[:, 2:] < 0
    if size:
        start, end = xywh[:, :2] / size, (xywh[:, :2] + xywh[:, 2:]) / size
        misfit |= (start < -overhang) | (end > 1 + overhang)
    return int(misfit.any(axis=1).sum())

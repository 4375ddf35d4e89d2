"""Dense-captioning mean average precision as jcjohnson/densecap computes it, quirks included."""

import itertools
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from capscope.formats.geometry.densecap_frame import DENSECAP_IMAGE_SIZE, to_densecap
from capscope.formats.records import Box, Caption
from capscope.formats.text import MAX_PHRASE_WORDS, UNKNOWN, words

__all__ = ["match_image", "mean_average_precision"]

IOU_THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)
TEXT_THRESHOLDS = (0, 0.05, 0.1, 0.15, 0.2, 0.25)
_MERGE_IOU = 0.7
# Adding 0.01 a hundred times overshoots 1, so the original has 100 levels and not 101.
_RECALL_LEVELS = np.array(list(itertools.accumulate([0.01] * 99, initial=0.0)))


class ImageMatches(NamedTuple):
    """One image's share of the measure. The lists run in parallel, one entry per detection, best first.

    Attributes:
        region_count: The number of reference boxes, once those that nearly coincide are merged.
        overlaps: IoU with the matched region, or 0 if a better detection had taken that region.
        text_scores: Against that region's captions, or 0 where the overlap is too small ever to count.
    """

    region_count: int
    scores: list[float]
    overlaps: list[float]
    text_scores: list[float]


def match_image(
    detections: Sequence[Caption],
    references: Sequence[Caption],
    width: int,
    height: int,
    text_score: Callable[[str, Sequence[str]], float],
    vocabulary: Collection[str] | None = None,
) -> ImageMatches:
    """Match one image's detections to its regions. Boxes are in source pixels; captions without are skipped.

    Args:
        detections: Those without a score rank by their order, after those with one.
        references: Prepared as the original's are: normalised, and left out beyond 15 words.
        text_score: Scores a caption against a region's captions. The original's is METEOR.
        vocabulary: The model's words. The original turns every other word of a reference into <UNK>.
    """
    regions, captions = _regions(references, width, height, vocabulary)
    found = [
        (
            -1e30 * place if score is None else score,
            text,
            to_densecap(box, width, height, DENSECAP_IMAGE_SIZE),
        )
        for place, (text, box, score) in enumerate(detections, 1)
        if box is not None
    ]
    found.sort(key=lambda detection: -detection[0])
    matches = ImageMatches(len(regions), [score for score, _, _ in found], [], [])
    taken: set[int] = set()
    for _, text, (x, y, w, h) in found:
        overlaps = _overlaps(np.array([[x, y, x + w - 1, y + h - 1]]), regions)[0]
        overlap = float(overlaps.max(initial=0))
        # Through a stray index of -1, a detection that overlaps nothing uses up the last region.
        region = int(overlaps.argmax()) if overlap else len(regions) - 1
        overlap = 0.0 if region in taken else overlap
        taken.add(region)
        matches.overlaps.append(overlap)
        matches.text_scores.append(
            text_score(text, captions[region]) if overlap >= IOU_THRESHOLDS[0] else 0.0
        )
    return matches


def mean_average_precision(matches: Iterable[ImageMatches]) -> tuple[float, float]:
    """Dense-captioning mAP and detection mAP, from 0 to 1. Papers print them times 100."""
    images = list(matches)
    region_count = sum(image.region_count for image in images)
    if not region_count:
        return 0.0, 0.0
    order = np.argsort(-np.concatenate([image.scores for image in images]), kind="stable")
    overlaps = np.concatenate([image.overlaps for image in images])[order]
    text_scores = np.concatenate([image.text_scores for image in images])[order]
    located = [overlaps >= threshold for threshold in IOU_THRESHOLDS]
    described = [hits & (text_scores > threshold) for hits in located for threshold in TEXT_THRESHOLDS]
    dense, detection = (
        [_average_precision(hits, region_count) for hits in each] for each in (described, located)
    )
    return float(np.mean(dense)), float(np.mean(detection))


def stored_boxes(
    boxes: Sequence[Box], width: int, height: int, image_size: int = DENSECAP_IMAGE_SIZE
) -> np.ndarray:
    """Reference boxes as the original's preprocessing stores them: whole (xc, yc, w, h), resized.

    It takes the annotations for 1-based, and clamps both axes against the longer side.
    """
    xywh = np.array(boxes, float).reshape(-1, 4)
    scale = image_size / max(width, height)
    first = np.floor(scale * (xywh[:, :2] - 1) + 1.5).clip(1, image_size - 1)
    sizes = np.floor(scale * xywh[:, 2:] + 0.5).clip(0, image_size - first)
    return np.hstack([first + sizes // 2, sizes])


def _regions(
    references: Sequence[Caption], width: int, height: int, vocabulary: Collection[str] | None
) -> tuple[np.ndarray, list[list[str]]]:
    """The merged boxes' corners, and each one's captions."""
    kept = [
        (box, said) for text, box, _ in references if box and len(said := words(text)) <= MAX_PHRASE_WORDS
    ]
    texts = [
        " ".join(w if vocabulary is None or w in vocabulary else UNKNOWN for w in said) for _, said in kept
    ]
    boxes = stored_boxes([box for box, _ in kept], width, height)
    half = np.trunc((boxes[:, 2:] - 1) / 2)  # the original does this in integers
    corners = np.hstack([boxes[:, :2] - half, boxes[:, :2] + half])
    neighbours = _overlaps(corners, corners) >= _MERGE_IOU
    groups = []
    while neighbours.any():
        group = np.flatnonzero(neighbours[neighbours.sum(axis=1).argmax()])
        neighbours[group] = neighbours[:, group] = False
        groups.append(group)
    merged = np.array([corners[group].mean(axis=0) for group in groups]).reshape(-1, 4)
    return merged, [[texts[index] for index in group] for group in groups]


def _overlaps(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """The IoU of every pair of boxes, given as corners that include their last pixel."""

    def area(first: np.ndarray, last: np.ndarray) -> np.ndarray:
        return (last - first + 1).clip(min=0).prod(axis=-1)

    these = these[:, None]
    shared = area(np.maximum(these[..., :2], those[:, :2]), np.minimum(these[..., 2:], those[:, 2:]))
    return shared / (area(these[..., :2], these[..., 2:]) + area(those[:, :2], those[:, 2:]) - shared)


def _average_precision(hits: np.ndarray, region_count: int) -> float:
    found = hits.cumsum()
    precision = np.append(found / np.arange(1, len(hits) + 1), 0)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return best_from_here[np.searchsorted(found / region_count, _RECALL_LEVELS)].mean()

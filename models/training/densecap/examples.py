"""Turns a data set into training examples: images whose regions have boxes and phrases."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from capscope.base.errors import InputError
from capscope.base.storage import hash_bytes
from capscope.formats.held_photos import photo_bytes
from capscope.formats.images import UnreadableImageError, read_image
from capscope.formats.naming.ids import ImageName
from capscope.formats.records import Box, Caption, Dataset, ImageEntry, Rejection
from capscope.formats.text import MAX_PHRASE_WORDS, words
from capscope.metrics.spice.parser import parse_captions
from capscope.models.progress import Progress
from capscope.models.training.densecap.detector import Detector
from capscope.models.training.densecap.object_boxes import read_object_boxes
from capscope.models.training.densecap.phrases import PhraseComposer, is_mentioned
from capscope.models.training.options import DenseCapTraining

# A detection is believed from the first confidence up, or from the second if a caption names its category.
_SURE, _LIKELY = 0.9, 0.7
# Objects below this share of the longer side are about one feature cell: too small to describe.
_MIN_OBJECT_SIDE = 0.04


@dataclass(frozen=True)
class Example:
    """Regions have normalised text, and boxes in the pixels of the `width` by `height` file."""

    image_id: str
    path: Path
    image_hash: str
    width: int
    height: int
    regions: tuple[Caption, ...]


def list_examples(
    dataset: Dataset, options: DenseCapTraining, device: torch.device, progress: Progress, *, crop: bool
) -> list[Example]:
    """The images that have regions. What is left out is added to the data set's rejections and warnings.

    Args:
        crop: Cut boxes to their image, and leave out those with less than a pixel left.
    """
    has_boxes = any(reference.box for image in dataset.images for reference in image.references)
    if not (has_boxes or options.objects or options.detector):
        raise InputError("the references have no boxes: name a file of object boxes, a detector, or both")
    composition = _Composition(dataset, options, device) if options.objects or options.detector else None
    images = dataset.images
    if composition:  # so that a limit keeps people's labels before a detector's
        images = sorted(images, key=lambda image: composition.find_listed(image) is None)
    images = images[: options.limit]
    examples, left_out = [], Counter[str]()
    for done, image in enumerate(images):
        progress("regions", done, len(images))
        if (example := _opened(image, dataset.rejected)) is None:
            continue
        regions = [reference for reference in _in_file_pixels(image, example) if reference.box]
        if composition and not regions:
            regions = composition.regions(image, example)
        elif len(regions) < len(image.references):
            left_out["references without a box"] += len(image.references) - len(regions)
        if regions := _usable(regions, example, left_out, crop):
            examples.append(replace(example, regions=tuple(regions)))
        else:
            left_out["images without a region"] += 1
    progress("regions", len(images), len(images))
    reasons = [f"{what}: {count:,}" for what, count in left_out.items()]
    if not examples:
        reasons += [rejection.reason for rejection in dataset.rejected[-1:]]
        raise InputError(f"no image is left to train on ({'; '.join(reasons)})")
    dataset.warnings += [f"left out of training, {reason}" for reason in reasons]
    return examples


class _Composition:
    """Regions for images that have whole-image captions only."""

    def __init__(self, dataset: Dataset, options: DenseCapTraining, device: torch.device) -> None:
        self._listed = read_object_boxes(Path(options.objects)) if options.objects else None
        self._detector = Detector(options.detector, device) if options.detector else None
        self._composer = PhraseComposer(text for image in dataset.images for text, _, _ in image.references)
        if self._listed and not any(map(self.find_listed, dataset.images)):
            raise InputError(
                f"{options.objects} lists none of the images, such as {dataset.images[0].image_id}"
            )

    def regions(self, image: ImageEntry, example: Example) -> list[Caption]:
        captions = [reference.text for reference in image.references]
        objects = []
        if listed := self.find_listed(image):
            objects = _in_file_pixels(listed, example)
        elif self._detector:
            objects = [
                found
                for found in self._detector.detect(example.path)
                if (found.score or 0) >= (_LIKELY if is_mentioned(found.text, captions) else _SURE)
            ]
        min_area = (_MIN_OBJECT_SIDE * max(example.width, example.height)) ** 2
        objects = [found for found in objects if found.box and found.box.w * found.box.h >= min_area]
        if not objects:
            return []
        return self._composer.compose(objects, list(zip(captions, parse_captions(captions), strict=True)))

    def find_listed(self, image: ImageEntry) -> ImageEntry | None:
        return self._listed.find(ImageName(image.image_id, image.file_name)) if self._listed else None


def _opened(image: ImageEntry, rejected: list[Rejection]) -> Example | None:
    """Decodes the whole file, so that a damaged one is found now and not hours into training."""
    if image.path is None:
        raise InputError("training needs the images: name their folder")
    try:
        height, width, _ = read_image(image.path).shape
        return Example(image.image_id, image.path, hash_bytes(photo_bytes(image.path)), width, height, ())
    except (UnreadableImageError, OSError) as error:
        reason = error.reason if isinstance(error, UnreadableImageError) else str(error.strerror)
        rejected.append(Rejection(str(image.path), image.image_id, reason))
        return None


def _in_file_pixels(image: ImageEntry, example: Example) -> list[Caption]:
    """The image's references, which may have been drawn on a copy of another size."""
    across, down = (
        example.width / (image.width or example.width),
        example.height / (image.height or example.height),
    )
    if across == down == 1:
        return list(image.references)
    return [
        Caption(text, box and Box(box.x * across, box.y * down, box.w * across, box.h * down))
        for text, box, _ in image.references
    ]


def _usable(
    regions: Sequence[Caption], example: Example, left_out: Counter[str], crop: bool
) -> list[Caption]:
    usable = []
    for text, box, _ in regions:
        said = words(text)
        if crop and box:
            box = _cropped(box, example.width, example.height)
        if len(said) > MAX_PHRASE_WORDS:
            left_out[f"phrases of more than {MAX_PHRASE_WORDS} words"] += 1
        elif box is None:
            left_out["boxes with less than a pixel on their image"] += 1
        else:
            usable.append(Caption(" ".join(said), box))
    return usable


def _cropped(box: Box, width: int, height: int) -> Box | None:
    left, top = max(box.x, 0), max(box.y, 0)
    cropped = Box(left, top, min(box.x + box.w, width) - left, min(box.y + box.h, height) - top)
    return cropped if min(cropped.w, cropped.h) >= 1 else None

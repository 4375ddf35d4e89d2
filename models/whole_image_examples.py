"""Images' codes with their captions, for training and measuring a whole-image model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from capscope.base.errors import InputError
from capscope.formats.records import Dataset, ImageEntry, Rejection
from capscope.formats.text import words
from capscope.models.image_codes import CodedImages


@dataclass(frozen=True)
class Examples:
    """Images' codes, and each image's captions as they were written."""

    codes: Tensor
    references: list[list[str]]

    @cached_property
    def captions(self) -> list[str]:
        return [caption for captions in self.references for caption in captions]

    @cached_property
    def owners(self) -> Tensor:
        """For each of `captions`, the row of its image."""
        return torch.tensor([row for row, captions in enumerate(self.references) for _ in captions])


def with_captions(dataset: Dataset) -> Dataset:
    """The images that have a caption with a word in it. It shares `dataset`'s rejections and warnings."""
    images, wordless = [], 0
    for image in dataset.images:
        usable = tuple(reference for reference in image.references if words(reference.text))
        wordless += len(image.references) - len(usable)
        if usable:
            images.append(replace(image, references=usable))
        else:
            dataset.rejected.append(Rejection(str(image.path), image.image_id, "the image has no caption"))
    if not images:
        raise InputError("none of the images has a caption")
    if wordless:
        dataset.warnings.append(f"left out, captions without a word: {wordless:,}")
    return replace(dataset, images=images)


def examples_of(coded: CodedImages, rows: Sequence[int]) -> Examples:
    return Examples(coded.codes[list(rows)], [_one_line_captions(coded.images[row]) for row in rows])


def _one_line_captions(image: ImageEntry) -> list[str]:
    return [" ".join(reference.text.split()) for reference in image.references]

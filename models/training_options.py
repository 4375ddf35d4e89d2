"""What a user may choose when training a captioner. Nothing here imports torch."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from capscope.formats.errors import InputError
from capscope.formats.readers.glove import check_glove
from capscope.models.settings import check_range

_Recipe = TypeVar("_Recipe", bound=Any)
_RECIPE_NAMES = ("best", "published")
_MAX_VALIDATION_IMAGES = 500


@dataclass(frozen=True)
class TrainingOptions:
    """None means the recipe's own value.

    Attributes:
        recipe: "best", or "published" for the paper's sizes and optimiser.
        encoder: A timm model's name, or facebook/dinov2-small.
        min_word_count: Rarer words become <UNK>.
        validation_share: The share of images, up to 500, that is held out to choose the best epoch.
    """

    recipe: str = "best"
    encoder: str | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    min_word_count: int | None = None
    validation_share: float = 0.05
    seed: int = 0
    device: str | None = None

    def __post_init__(self) -> None:
        if self.recipe not in _RECIPE_NAMES:
            raise InputError(f"the recipe must be {' or '.join(_RECIPE_NAMES)}, not {self.recipe!r}")
        check_range("the number of epochs", self.epochs, 1, 10_000, whole=True)
        check_range("the learning rate", self.learning_rate, 1e-9, 1)
        check_range("the minimum word count", self.min_word_count, 1, 1_000_000, whole=True)
        check_range("the validation share", self.validation_share, 0, 0.5)
        check_range("the seed", self.seed, 0, 2**32 - 1, whole=True)

    def recipe_from(self, recipes: Mapping[str, _Recipe]) -> _Recipe:
        """The chosen recipe, a dataclass, with these options in place of its fields of the same names."""
        recipe = recipes[self.recipe]
        chosen = {field.name: getattr(self, field.name, None) for field in fields(recipe)}
        return replace(recipe, **{name: value for name, value in chosen.items() if value is not None})

    def split(self, image_count: int) -> tuple[list[int], list[int]]:
        """The places of the training images and of the validation images."""
        count = min(int(image_count * self.validation_share), _MAX_VALIDATION_IMAGES)
        held_out = set(random.Random(self.seed).sample(range(image_count), count))
        return [place for place in range(image_count) if place not in held_out], sorted(held_out)


@dataclass(frozen=True)
class WholeImageTraining(TrainingOptions):
    """For NIC and the retrieval captioner. `glove` is a file of word vectors to start from."""

    glove: Path | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.glove is not None:
            check_glove(Path(self.glove))

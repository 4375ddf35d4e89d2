"""What a user may choose when training a captioner. Every command's flags load this, so it imports little."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from capscope.base.errors import InputError
from capscope.base.options import Options, local_path, option
from capscope.models.encoder_revision import LOCAL
from capscope.models.settings import check_image_size, check_range

_Recipe = TypeVar("_Recipe", bound=Any)
_RECIPE_NAMES = ("best", "published")
_MAX_VALIDATION_IMAGES = 500


@dataclass(frozen=True)
class TrainingOptions(Options):
    """None means the recipe's own value."""

    recipe: str = option("best", "published follows the paper.", metavar="|".join(_RECIPE_NAMES))
    encoder: str | None = option(
        None, "A timm model, or facebook/dinov2-small. By default the recipe's.", metavar="NAME"
    )
    epochs: int | None = option(None, "Passes over the data. By default the recipe's.")
    learning_rate: float | None = option(None, "By default the recipe's.")
    min_word_count: int | None = option(None, "Rarer words become <UNK>. By default the recipe's.")
    validation_share: float = option(0.05, "The share of images, up to 500, held out to pick the best epoch.")
    seed: int = option(0, "Fixes the first weights and the order of the data.")
    device: str | None = None  # its flag is the cluster's

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.encoder and self.encoder.startswith(LOCAL):
            object.__setattr__(self, "encoder", f"{LOCAL}{local_path(self.encoder.removeprefix(LOCAL))}")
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
    """For NIC and the retrieval captioner."""

    glove: Path | None = option(
        None,
        "Word vectors to start from, in GloVe's text format: plain, gzipped or in a zip.",
        metavar="FILE",
    )

    def __post_init__(self) -> None:
        from capscope.formats.readers.glove import check_glove

        super().__post_init__()
        if self.glove is not None:
            check_glove(Path(self.glove))


@dataclass(frozen=True)
class DenseCapTraining(TrainingOptions):
    fine_tune: bool = option(False, "Train the encoder too, but for its first layers.")
    image_size: int | None = option(None, "Longer side of the resized image. By default the recipe's.")
    limit: int | None = option(None, "Take only the first so many images, starting with those of --objects.")
    objects: Path | None = option(None, "COCO object boxes, for references that have none.", metavar="FILE")
    detector: str | None = option(None, "A model hub's detector, for images without boxes.", metavar="NAME")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_image_size(self.image_size)
        check_range("the image limit", self.limit, 1, 10**9, whole=True)
        if self.objects is not None and not Path(self.objects).is_file():
            raise InputError(f"the file of object boxes {self.objects} does not exist")

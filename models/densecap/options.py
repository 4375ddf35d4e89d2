"""What a user may choose when training DenseCap. Nothing here imports torch."""

from dataclasses import dataclass
from pathlib import Path

from capscope.formats.errors import InputError
from capscope.models.densecap.recipes import RECIPES
from capscope.models.settings import check_image_size, check_range


@dataclass(frozen=True)
class DenseCapTraining:
    """None means the recipe's own value.

    Attributes:
        recipe: "best", or "published" for the paper's sizes, sampler and optimiser.
        encoder: A timm model's name, or facebook/dinov2-small.
        fine_tune: Train the encoder too, but for its first layers. Otherwise its features are cached.
        min_word_count: Rarer words become <UNK>.
        validation_share: The share of images, up to 500, that is held out to choose the best epoch.
        limit: Use only this many images: the first, starting with those that `objects` lists.
        objects: A COCO instances file, whose boxes get phrases composed from whole-image captions.
        detector: A Hugging Face object detector, which finds such boxes on images that have none.
    """

    recipe: str = "best"
    encoder: str | None = None
    fine_tune: bool = False
    epochs: int | None = None
    learning_rate: float | None = None
    image_size: int | None = None
    min_word_count: int | None = None
    validation_share: float = 0.05
    limit: int | None = None
    objects: Path | None = None
    detector: str | None = None
    seed: int = 0
    device: str | None = None

    def __post_init__(self) -> None:
        if self.recipe not in RECIPES:
            raise InputError(f"the recipe must be {' or '.join(RECIPES)}, not {self.recipe!r}")
        check_range("the number of epochs", self.epochs, 1, 10_000, whole=True)
        check_range("the learning rate", self.learning_rate, 1e-9, 1)
        check_image_size(self.image_size)
        check_range("the minimum word count", self.min_word_count, 1, 1_000_000, whole=True)
        check_range("the validation share", self.validation_share, 0, 0.5)
        check_range("the image limit", self.limit, 1, 10**9, whole=True)
        check_range("the seed", self.seed, 0, 2**32 - 1, whole=True)
        if self.objects is not None and not Path(self.objects).is_file():
            raise InputError(f"the file of object boxes {self.objects} does not exist")

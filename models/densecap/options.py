"""What a user may choose when training DenseCap. Nothing here imports torch."""

from dataclasses import dataclass
from pathlib import Path

from capscope.formats.errors import InputError
from capscope.models.settings import check_image_size, check_range
from capscope.models.training_options import TrainingOptions


@dataclass(frozen=True)
class DenseCapTraining(TrainingOptions):
    """What DenseCap adds to every model's options.

    Attributes:
        fine_tune: Train the encoder too, but for its first layers. Otherwise its features are cached.
        limit: Use only this many images: the first, starting with those that `objects` lists.
        objects: A COCO instances file, whose boxes get phrases composed from whole-image captions.
        detector: A Hugging Face object detector, which finds such boxes on images that have none.
    """

    fine_tune: bool = False
    image_size: int | None = None
    limit: int | None = None
    objects: Path | None = None
    detector: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_image_size(self.image_size)
        check_range("the image limit", self.limit, 1, 10**9, whole=True)
        if self.objects is not None and not Path(self.objects).is_file():
            raise InputError(f"the file of object boxes {self.objects} does not exist")

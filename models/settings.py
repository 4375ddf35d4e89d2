"""What a user may choose when captioning."""

import math
from dataclasses import dataclass

from capscope.formats.errors import InputError

__all__ = ["CaptionSettings"]

PRECISIONS = ("float32", "int8", "bfloat16")


def check_range(name: str, value: float | None, low: float, high: float, *, whole: bool = False) -> None:
    """Refuse a value outside [low, high]. None stands for a default, and passes."""
    if value is None:
        return
    if not isinstance(value, int if whole else int | float) or not low <= value <= high:
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{name} must be {kind} from {low:,} to {high:,}, not {value}")


def check_image_size(image_size: int | None) -> None:
    check_range("the image size", image_size, 32, 2048, whole=True)


@dataclass(frozen=True)
class CaptionSettings:
    """The defaults are the thesis's. None means the model's own value.

    Attributes:
        proposals: How many regions the proposal network passes on.
        min_score: Regions are kept if their score, a raw logit, is above this.
        final_nms: Of two boxes that overlap by more than this IoU, the worse is dropped. 0 keeps all.
        image_size: The longer side to which images are resized.
        beams: The width of the beam search. 1 is greedy decoding.
        length_penalty: Beams are ranked by log-probability / length ** length_penalty. 0 turns it off.
        precision: DenseCap's arithmetic: float32, or for speed int8 on a CPU and bfloat16 on a GPU.
    """

    proposals: int = 300
    min_score: float = -4.0
    final_nms: float = 0.3
    image_size: int | None = None
    beams: int | None = None
    length_penalty: float = 1.0
    precision: str = "float32"

    def __post_init__(self) -> None:
        check_range("the number of proposals", self.proposals, 1, 5000, whole=True)
        if not math.isfinite(self.min_score):
            raise InputError(f"the minimum score must be a finite number, not {self.min_score}")
        check_range("the final NMS threshold", self.final_nms, 0, 1)
        check_image_size(self.image_size)
        check_range("the number of beams", self.beams, 1, 100, whole=True)
        check_range("the length penalty", self.length_penalty, 0, 5)
        if self.precision not in PRECISIONS:
            raise InputError(f"the precision must be one of {', '.join(PRECISIONS)}, not {self.precision!r}")

"""What a user may choose when captioning."""

import math
from dataclasses import dataclass

from capscope.base.errors import InputError
from capscope.base.options import Options, option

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
class CaptionSettings(Options):
    """How a model captions. The defaults are the thesis's, and None means the model's own value."""

    proposals: int = option(300, "Regions that the proposal network passes on.")
    min_score: float = option(-4.0, "Keep regions that score above this. Write --min-score=-100.")
    final_nms: float = option(0.3, "IoU of the final NMS; 0 turns it off.")
    image_size: int | None = option(
        None, "Longer side of the resized image. By default the model's: 720 for the original."
    )
    beams: int | None = option(None, "Width of the beam search; 1 is greedy. By default the model's.")
    length_penalty: float = option(1.0, "Beams rank by log-probability / length ** this; 0 turns it off.")
    precision: str = option(
        "float32", "float32; or, faster, int8 on an x86 CPU, or bfloat16 where the hardware has it."
    )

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

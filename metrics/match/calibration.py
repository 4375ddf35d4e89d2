"""The weights of `ref_image_match`, and the threshold below which a text is probably wrong."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from capscope.base.errors import InputError
from capscope.base.storage import replacing
from capscope.formats.records import Caption
from capscope.formats.sentences import sentence_spans
from capscope.formats.text import words

SHIPPED = Path(__file__).parent / "data" / "calibration.json"


@dataclass(frozen=True)
class Calibration:
    """`weights` are those of the references' measures, beside 1 for the cosine of `model`.

    The threshold is for one sentence about a whole photo, of `word_range` words; by default, COCO's.
    """

    model: str
    weights: list[float]
    threshold: float
    held_out: dict[str, float]
    image_count: int
    images_with_stem: dict[str, int]
    word_range: Sequence[int] = (4, 28)

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"{path} is no calibration: `capscope train match` makes one") from error

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            temporary.write_text(json.dumps(asdict(self), sort_keys=True) + "\n")

    def covers(self, caption: Caption) -> bool:
        """Whether it is of the kind of text that the threshold was checked on."""
        fewest, most = self.word_range
        is_whole_sentence = not caption.box and len(sentence_spans(caption.text)) == 1
        return is_whole_sentence and fewest <= len(words(caption.text)) <= most

    @property
    def weighs_meaning(self) -> bool:
        """A user's file may have been fitted with the first three measures alone."""
        return len(self.weights) > 3

    def rarity(self, stem: str) -> float:
        return math.log(self.image_count / self.images_with_stem.get(stem, 1))

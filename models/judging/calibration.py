"""A judge's thresholds, with how far its marks can be trusted."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from capscope.base.errors import InputError
from capscope.base.storage import replacing
from capscope.base.wording import counted

SHIPPED = Path(__file__).parent / "data" / "calibration.json"
PHOTOS, BOXES = "photos", "boxes"
Estimate = dict[str, float | None]  # its `value`, and the `low` and `high` ends of its 95 % interval by photo


@dataclass(frozen=True)
class Fit:
    """A sentence whose `p_true` is below `threshold` is marked false.

    The figures of the marks are of thresholds that were fitted without the text's own photo.
    """

    threshold: float
    counts: dict[str, int]
    figures: dict[str, Estimate]

    def __str__(self) -> str:
        precision, recall, alarms = (
            "unknown" if (value := self.figures[name]["value"]) is None else f"{100 * value:.0f} %"
            for name in ("precision", "recall", "true_flagged")
        )
        texts, photos = (
            counted(self.counts["judged"], "labelled text"),
            counted(self.counts["photos"], "photo"),
        )
        return (
            f"precision {precision}, recall {recall}, true texts marked {alarms} "
            f"({texts} of {photos}, {self.counts['false']:,} false)"
        )


@dataclass(frozen=True)
class Calibration:
    """`options` are the judge's from `--judge-option`. `fits` are for whole `PHOTOS`, for `BOXES` or both."""

    judge: str
    options: dict[str, Any]
    fits: dict[str, Fit]

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        try:
            stored = json.loads(path.read_bytes())
            loaded = cls(**stored | {"fits": {kind: Fit(**fit) for kind, fit in stored["fits"].items()}})
            if not (loaded.trust() and all(0 <= loaded.threshold(is_box=one) <= 1 for one in (False, True))):
                raise ValueError
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{path} is no judge's calibration: `capscope train judge` makes one") from error
        return loaded

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            temporary.write_text(json.dumps(asdict(self), indent=1) + "\n")

    def threshold(self, *, is_box: bool) -> float:
        """Where the labels had only one kind, its threshold serves both."""
        own, other = (BOXES, PHOTOS) if is_box else (PHOTOS, BOXES)
        return (self.fits.get(own) or self.fits[other]).threshold

    def trust(self) -> str:
        """To stand beside the marks."""
        kinds = (f"on {'whole ' * (kind == PHOTOS)}{kind}, {self.fits[kind]}" for kind in sorted(self.fits))
        return f"the judge's marks are not sure: {'; '.join(kinds)}"

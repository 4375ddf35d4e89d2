"""Which of a file's splits a model was trained on, or may be."""

import re
from collections.abc import Collection

from capscope.formats.errors import InputError

# Karpathy's restval is the part of COCO's validation images that his split trains on.
_TRAINING = re.compile(r"train(?:ing|val)?[\d_-]*|rest[_-]?val")
_HELD_OUT = re.compile(r"(?:val(?:id(?:ation)?)?|dev|eval|test(?:ing)?|hold[_-]?out)(?:[\d_-].*|[ab])?")


def is_wanted(split: str | None, asked: str | None) -> bool:
    """`asked` joins names by commas. By default the training splits are wanted, and rows that name none."""
    name = (split or "").strip().lower()
    if asked is None:
        return not name or bool(_TRAINING.fullmatch(name))
    return name in [one.strip().lower() for one in asked.split(",")]


def left_out(found: Collection[str | None], source: object, flag: str) -> list[str]:
    """The splits that are no training data, if none was asked for. A file of one split is taken whole."""
    named = sorted({one.strip().lower() for one in found if one and one.strip()})
    others = [one for one in named if not is_wanted(one, None)]
    if len(named) < 2:
        return []
    if others == named or not all(map(_HELD_OUT.fullmatch, others)):
        raise InputError(
            f"{source}: it has the splits {', '.join(named)}; name those for training with {flag}"
        )
    return others

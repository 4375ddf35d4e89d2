"""Which of a file's splits a model was trained on, or may be."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePath

from capscope.base.errors import InputError

# Karpathy's restval is the part of COCO's validation images that his split trains on.
_TRAINING = re.compile(r"train(?:ing|val)?[\d_-]*|rest[_-]?val")
_HELD_OUT = re.compile(r"(?:val(?:id(?:ation)?)?|dev|eval|test(?:ing)?|hold[_-]?out)(?:[\d_-].*|[ab])?")
_USUAL = r"(?:train(?:ing|val)?|restval|val(?:id(?:ation)?)?|dev|eval|test(?:ing)?)(?:20\d\d)?"
_IN_A_NAME = re.compile(rf"({_USUAL})(?:[-_.]\d.*)?|.*[-_.]({_USUAL})(?:[-_.]\d+(?:-of-\d+.*)?)?")
_PERHAPS_A_SPLIT = re.compile(r"(?:data(?:set)?)?[ _]?(?:split|(?:sub)?set|partition|fold|phase)(?:_?name)?")
_NESTING = ("meta", "metadata", "info")


def usual_split(name: object) -> str | None:
    """The name, if splits are commonly called so."""
    return name if isinstance(name, str) and re.fullmatch(_USUAL, name.strip().lower()) else None


def split_among(record: Mapping[str, object], extras: Collection[str]) -> str | None:
    """A column such as `subset` may hold anything, so its value must tell too."""
    for name in extras:
        value = record[name]
        if name in _NESTING and isinstance(value, dict) and (found := split_among(value, value)):
            return found
        if _PERHAPS_A_SPLIT.fullmatch(str(name).lower()) and (found := usual_split(value)):
            return found
    return None


def splits_of_files(files: Sequence[PurePath]) -> list[str | None]:
    """By their names or folders, as in `train-00000-of-00004.parquet`, if those set training files apart."""
    found = list(map(_split_of_file, files))
    return found if len({is_wanted(one, None) for one in found if one}) == 2 else [None] * len(files)


def _split_of_file(file: PurePath) -> str | None:
    names = [*file.parent.parts, file.stem.removesuffix(".json").removesuffix(".jsonl")]
    return next((one[1] or one[2] for name in names if (one := _IN_A_NAME.fullmatch(name.lower()))), None)


def is_wanted(split: str | None, asked: str | None) -> bool:
    """`asked` joins names by commas. By default the training splits are wanted, and rows that name none."""
    name = (split or "").strip().lower()
    if asked is None:
        return not name or bool(_TRAINING.fullmatch(name))
    return name in [one.strip().lower() for one in asked.split(",")]


def left_out(
    found: Collection[str | None], source: object, flag: str, *, has_unnamed: bool = False
) -> list[str]:
    """The splits that are no training data, if none was asked for. A file of one split is taken whole."""
    named = sorted({one.strip().lower() for one in found if one and one.strip()})
    others = [one for one in named if not is_wanted(one, None)]
    if len(named) < 2:
        return others if has_unnamed else []
    if others == named or not all(map(_HELD_OUT.fullmatch, others)):
        raise InputError(
            f"{source}: it has the splits {', '.join(named)}; name those for training with {flag}"
        )
    return others

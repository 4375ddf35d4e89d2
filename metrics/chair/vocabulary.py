"""CHAIR's words, and the forms in which each variant sees them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

_TABLE = Path(__file__).parent / "data" / "objects.tsv"
_YOUNG = "bird cat dog horse sheep cow elephant bear zebra giraffe animal cub"
# Two words that count as one, with the word that they count as.
_PAIRS = {
    **{(age, animal): animal for age in ("baby", "adult") for animal in _YOUNG.split()},
    **{("passenger", vehicle): vehicle for vehicle in ("jet", "train")},
    ("bow", "tie"): "tie",
    ("toilet", "seat"): "toilet",
    ("home", "plate"): "home plate",
    ("train", "track"): "train track",
}
_IRREGULAR = {
    "calves": "calf", "children": "child", "geese": "goose", "grandchildren": "grandchild", "kine": "cow",
    "knives": "knife", "mice": "mouse", "oxen": "ox", "people": "person", "pocketknives": "pocketknife",
    "skis": "ski",
}  # fmt: skip
# The original's singulariser spoils these, as in "bu" and "ty", and slips in its list hide the last three.
_LOST_BY_ORIGINAL = (
    "airbus bus canoes magpies minibus sports tennis ties cheesecake cheesecakes iphone iphones"
)
_MISREAD_BY_ORIGINAL = {"abuses": "bus", "airbuses": "bus", "minibuses": "bus"}
_UNMERGED_BY_ORIGINAL = ("dining", "table")


@dataclass(frozen=True)
class Vocabulary:
    """`singulars` has every form of a word that matters, and `objects` the category of a word or pair."""

    singulars: dict[str, str]
    pairs: dict[tuple[str, str], str]
    objects: dict[str, str]


@cache
def word_list() -> dict[str, str]:
    """The COCO category of each word."""
    rows = (line.split("\t") for line in _TABLE.read_text("utf-8").splitlines()[1:])
    return {word: name for name, others in rows for word in [name, *others.split(",")] if word}


@cache
def vocabulary(*, is_corrected: bool) -> Vocabulary:
    objects = dict(word_list())
    pairs = {
        (a, b): f"{a} {b}" for a, b in (word.split() for word in objects if word.count(" ") == 1)
    } | _PAIRS
    words = {*(word for word in objects if " " not in word), *(word for pair in pairs for word in pair)}
    singulars = {form: word for word in sorted(words) for form in _plurals(word)}
    singulars |= {word: word for word in words} | _IRREGULAR
    if is_corrected:
        pairs |= {("stove", "top"): "stovetop"}
        return Vocabulary(singulars | {"thieves": "thief", "busses": "bus", "top": "top"}, pairs, objects)
    del objects["motor bike"], pairs[_UNMERGED_BY_ORIGINAL]
    singulars = {form: word for form, word in singulars.items() if form not in _LOST_BY_ORIGINAL.split()}
    return Vocabulary(singulars | _MISREAD_BY_ORIGINAL, pairs, objects)


def _plurals(word: str) -> list[str]:
    if word.endswith("s"):
        return [f"{word}es"]
    if word.endswith("man"):
        return [f"{word}s", f"{word[:-2]}en"]
    if word.endswith("y") and word[-2] not in "aeiou":
        return [f"{word}s", f"{word[:-1]}ies"]
    return [f"{word}s", f"{word}es"] if word.endswith(("x", "ch", "sh", "o")) else [f"{word}s"]

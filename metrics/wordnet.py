"""WordNet 3.0's synsets and base forms, from a compact table in the package.

`python -m capscope.metrics.wordnet DICTIONARY OUT` derives the table from WordNet's own files.
"""

import lzma
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

TABLE = Path(__file__).parent / "data" / "wordnet.tsv.xz"
PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}

_SENSE_KEY_TYPES = {"1": "n", "2": "v", "3": "a", "4": "r", "5": "a"}
# WordNet's rules of detachment, in its order.
_ENDINGS = {
    "n": [
        ("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"), ("men", "man"),
        ("ies", "y"),
    ],
    "v": [
        ("s", ""), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", ""),
    ],
    "a": [("er", ""), ("est", ""), ("er", "e"), ("est", "e")],
    "r": [],
}  # fmt: skip
_ANY_ENDING = ("s", "men", "ed", "ing", "er", "est")


def synsets(term: str) -> list[str]:
    """The synsets that list this very term, each a part of speech and an offset, as in `n2084071`."""
    return _fields(term)[0].split()


def irregular_bases(term: str, parts_of_speech: str = "nvar") -> list[str]:
    """What the exception lists give for the term: `goose` for `geese`."""
    return [base[1:] for base in _fields(term)[1].split() if base[0] in parts_of_speech]


def base_synsets(term: str) -> list[str]:
    """The synsets of the term's base form, found without regard to its part of speech."""
    if bases := irregular_bases(term):
        return [synset for base in bases for synset in synsets(base)]
    return next(filter(None, map(synsets, _detachments(term, "nva"))), [])


def lemmas(word: str, part_of_speech: str) -> list[str]:
    """The entries that the word may be a form of, the most used first; on a tie, the word itself last."""
    forms = [*irregular_bases(word, part_of_speech), *_detachments(word, part_of_speech), word]
    known = [form for form in dict.fromkeys(forms) if part_of_speech in _fields(form)[0]]
    return sorted(known, key=lambda form: -frequency(form, part_of_speech)) if len(known) > 1 else known


def frequency(lemma: str, part_of_speech: str) -> int:
    """How often WordNet's sense-tagged texts use the lemma as this part of speech."""
    return sum(int(count[1:]) for count in _fields(lemma)[2].split() if count[0] == part_of_speech)


def derive_table(dictionary: Path, out: Path) -> None:
    """Write one line a term: the term, its synsets, its irregular bases and its frequencies."""
    senses: dict[str, list[str]] = defaultdict(list)
    bases: dict[str, list[str]] = defaultdict(list)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for letter, name in PARTS_OF_SPEECH.items():
        for term, _, size, *rest in _rows(dictionary / f"index.{name}"):
            senses[term] += [f"{letter}{int(offset)}" for offset in rest[-int(size) :]]
        for term, *forms in _rows(dictionary / f"{name}.exc"):
            bases[term] += [letter + form for form in forms]
    for key, _, count in _rows(dictionary / "cntlist.rev"):
        term, sense = key.split("%")
        counts[term][_SENSE_KEY_TYPES[sense[0]]] += int(count)
    with lzma.open(out, "wt", encoding="utf-8", newline="\n") as table:
        for term in sorted(senses.keys() | bases.keys()):
            uses = [f"{letter}{count}" for letter, count in counts[term].items()]
            print(term, *map(" ".join, (senses[term], bases[term], uses)), sep="\t", file=table)


def _rows(path: Path) -> list[list[str]]:
    # The licence at the top of a file is indented.
    return [line.split() for line in path.read_text("utf-8").splitlines() if not line.startswith(" ")]


def _detachments(word: str, parts_of_speech: str) -> Iterator[str]:
    if len(word) > 2 and word.endswith(_ANY_ENDING) and not word.endswith("ss"):
        for part_of_speech in parts_of_speech:
            for ending, replacement in _ENDINGS[part_of_speech]:
                if word.endswith(ending):
                    yield word.removesuffix(ending) + replacement


@lru_cache(maxsize=1 << 12)
def _fields(term: str) -> list[str]:
    lines, start = _lines(), term.replace(" ", "_") + "\t"
    place = bisect_left(lines, start, hi=len(lines) - 1)
    found, *fields = lines[place].split("\t")
    return fields if found + "\t" == start else ["", "", ""]


@cache
def _lines() -> list[str]:
    """They are sorted, and a job looks up too few terms to repay building a dictionary."""
    return lzma.decompress(TABLE.read_bytes()).decode().splitlines()


if __name__ == "__main__":
    import argparse

    command = argparse.ArgumentParser(description="Derive the package's table from WordNet 3.0.")
    command.add_argument("dictionary", type=Path, help="the folder with index.noun")
    command.add_argument("out", type=Path)
    derive_table(**vars(command.parse_args()))

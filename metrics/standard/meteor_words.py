"""Words as METEOR 1.5 sees English: its `-norm` option, function words, stems and synonyms."""

import re
from functools import lru_cache
from typing import NamedTuple

from snowballstemmer.english_stemmer import EnglishStemmer

from capscope.metrics import wordnet

# The words that make up over a thousandth of METEOR's English corpus.
_FUNCTION_WORDS = frozenset(
    """a about after all also an and are as at be been but by can could first for from had has have he her
    his i if in into is it its last more new no not of on one or other out over people said she so some than
    that the their there they this time to two up was we were what when which who will with would year years
    you s 's 't -lrb- -rrb- ( ) , . : ? $ - -- — ' " ’ “ ”""".split()
)
# Debian's WordNet, the source of the package's table, has these synsets some bytes later than Princeton's.
_MOVED_SYNSETS = {"a": (range(1_681_478, 3_155_308), 1), "v": (range(613_036, 2_422_682), 18)}
_LETTERS = "a-zß-öø-žЀ-ԧꙀ-ꙮ꙾-ꚗᴀ-ᵿ"
_IS_PLAIN = re.compile("[a-z0-9 ]*").fullmatch
# A match uses up its neighbours, as in METEOR: `black-and-white` falls apart, but `a-b-c` gives `a b-c`.
_SPACING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (rf"[^{_LETTERS}0-9 .'`‘’,-]|\.\.+", r" \g<0> "),
        ("(?<![0-9]),|,(?![0-9])", " , "),
        ("[`‘’]", "'"),
        ("[“”]|''", ' " '),
        ("--", "-"),
        (f"([{_LETTERS}0-9.])-([{_LETTERS}0-9])", r"\1 \2"),
        (f"([^{_LETTERS}])'([^{_LETTERS}])", r"\1 ' \2"),
        (f"([^{_LETTERS}0-9])'([{_LETTERS}])", r"\1 ' \2"),
        (f"([{_LETTERS}])'([^{_LETTERS}])", r"\1 ' \2"),
        (f"([{_LETTERS}])'([{_LETTERS}])", r"\1 '\2"),
        ("([0-9])'s", r"\1 's"),
    ]
]
_KEEPS_FULL_STOP = re.compile(r"(?:vs?|rev)\. |pp\. [0-9]|\S+ [a-z]|\.+ ")


class Word(NamedTuple):
    stem: str
    synsets: frozenset[int]
    is_function_word: bool


def normalised(tokens: str) -> list[str]:
    """The words of a caption that `tokenise` has prepared."""
    if _IS_PLAIN(tokens):
        return tokens.split()
    text = f" {tokens} "
    for pattern, replacement in _SPACING:
        text = pattern.sub(replacement, text)
    words = text.split()
    return " ".join(map(_settle_full_stop, words, [*words[1:], ""])).split()


@lru_cache(maxsize=1 << 16)
def describe(word: str) -> Word:
    synsets = frozenset(map(_offset, wordnet.synsets(word) + wordnet.base_synsets(word)))
    # A stemmer holds its word as state, so threads cannot share one.
    return Word(EnglishStemmer().stemWord(word), synsets, word in _FUNCTION_WORDS)


def _offset(synset: str) -> int:
    """METEOR knows a synset by its offset alone, so unrelated words of two parts of speech can match."""
    offset = int(synset[1:])
    moved, shift = _MOVED_SYNSETS.get(synset[0], (range(0), 0))
    return offset - shift if offset in moved else offset


def _settle_full_stop(word: str, following: str) -> str:
    if not word.endswith("."):
        return word
    if "." in word[:-1] and re.search(f"[{_LETTERS}]", word):
        return word.replace(".", "")
    return word if _KEEPS_FULL_STOP.match(f"{word} {following}") else f"{word[:-1]} ."

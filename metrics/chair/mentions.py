"""Finding the COCO objects that a text names."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from capscope.metrics.chair.vocabulary import Vocabulary, vocabulary

# The tokens of the Penn Treebank, in which hyphens, slashes and inner full stops do not part words.
_INNER = r"""[^\s.,:;@#$%&?!*()\[\]{}<>"“”«»„‘’`'-]"""
_CLITIC = r"(?i:n't|'(?:s|m|d|ll|re|ve))\b"
_TREEBANK = re.compile(
    rf"""[a-zA-Z]+(?=\s|$)|\.{{2,}}|--|{_CLITIC}
    |(?:(?!{_CLITIC})(?:{_INNER}|-(?!-)|[,:](?=\d)|(?<!\.)\.(?=[^\s.)\]}}>"'”’])|'(?=\w\w)))+|\S""",
    re.VERBOSE,
)
_PLAIN_WORDS = re.compile(r"[oO]['’]\w+|[^\W_]+(?:-[^\W_]+)*|['’]\w{1,2}\b|\S")


class Mention(NamedTuple):
    """`word` is as written, from `start` up to `end`, and `object` is its COCO category."""

    word: str
    object: str
    start: int
    end: int


class Mentions(NamedTuple):
    """`length` is the text's number of tokens, with punctuation."""

    found: tuple[Mention, ...]
    length: int


@lru_cache(maxsize=1 << 16)
def find_mentions(text: str, *, is_corrected: bool = False) -> Mentions:
    """As the original does, or without its faults and its false mentions."""
    known, pattern = vocabulary(is_corrected=is_corrected), _PLAIN_WORDS if is_corrected else _TREEBANK
    tokens = pattern.findall(text)
    words = list(_merged([known.singulars.get(token.lower()) for token in tokens], known))
    length = len(tokens) - sum(last - first for _, first, last in words)
    if any(word == "toilet" for word, _, _ in words):
        words = [one for one in words if one[0] != "seat"]
    found, starts, place = [], [0], 0
    for word, first, last in words:
        if name := known.objects.get(word):
            while len(starts) <= last + 1:
                starts.append(text.index(token := tokens[len(starts) - 1], place))
                place = starts[-1] + len(token)
            found.append(Mention(text[starts[first + 1] : place], name, starts[first + 1], place))
    if is_corrected and found:
        from capscope.metrics.chair.senses import asserted

        found = asserted(text, found)
    return Mentions(tuple(found), length)


def _merged(singulars: list[str | None], known: Vocabulary) -> Iterator[tuple[str, int, int]]:
    """Each known word or pair, with the places of its first and last token."""
    taken = -1
    for place, word in enumerate(singulars):
        if word and place > taken:
            following = singulars[place + 1] if place + 1 < len(singulars) else None
            pair = following and known.pairs.get((word, following))
            taken = place + bool(pair)
            yield pair or word, place, taken

"""Cutting a sentence into short clauses, like the captions that the parser knows."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from capscope.metrics.claims.denial import denied_spans
from capscope.metrics.claims.talk import COMPARES, without_comment, without_framing
from capscope.metrics.claims.word_classes import (
    AUXILIARIES,
    DETERMINERS,
    FUNCTION_WORDS,
    PREPOSITIONS,
    is_participle,
    is_verb_form,
    likeliest,
)
from capscope.metrics.spice.words import tokenise

_QUOTED = re.compile(r"""(?<!\w)(?:"[^"]{1,200}"|“[^”]{1,200}”|'[^']{1,200}'(?!\w))""")
_BREAK = re.compile(r"[;:()—–|]| - ")
_OPENS_CLAUSE = frozenset(
    {"while", "but", "although", "though", "where", "whereas", "yet", "because", "when"}
)
_RELATIVES = frozenset({"which", "who"})


class Clause(NamedTuple):
    """`lacks` says what an absent subject is: the sentence's own, or the thing that was named last."""

    words: list[str]
    lacks: Literal["subject", "last"] | None = None


def clauses_of(sentence: str) -> list[Clause]:
    """Without what it denies, quotes, or says of the picture."""
    text = unicodedata.normalize("NFKC", _QUOTED.sub("", sentence)).lower().replace("’", "'")
    for start, end in reversed(denied_spans(text)):
        text = f"{text[:start]};{text[end:]}"
    text = COMPARES.sub(";", text)
    parts = (without_framing(" ".join(tokenise(part))).split() for part in _BREAK.split(text))
    pieces = (without_comment(" ".join(piece)).split() for part in parts for piece in _pieces(part))
    return [clause for piece in pieces if (clause := _clause(piece)).words]


def _pieces(words: list[str]) -> Iterator[list[str]]:
    start = 0
    for place, word in enumerate(words):
        if word in _OPENS_CLAUSE or (word == "," and not _is_in_list(words, place)):
            yield words[start:place]
            start = place + 1
        elif word in _RELATIVES or (
            word == "and" and place > start + 1 and _has_verb_first(words[place + 1 :])
        ):
            yield words[start:place]
            start = place
    yield words[start:]


def _is_in_list(words: list[str], comma: int) -> bool:
    """Of adjectives, as in "a large, red bus", or of bare nouns."""
    if not 0 < comma < len(words) - 1:
        return False
    before, after = words[comma - 1], words[comma + 1 : comma + 12]
    if likeliest(before) == "a" and after[0] not in FUNCTION_WORDS - {"and"}:
        return not is_verb_form(after[0]) or (len(after) > 1 and after[1] not in FUNCTION_WORDS)
    if after[0] == "and":
        return "," in words[max(0, comma - 4) : comma]
    item = next((after[:place] for place, word in enumerate(after) if word in ("and", "or")), None)
    return bool(item) and not any(
        word in FUNCTION_WORDS - {"a", "an"} or is_verb_form(word) for word in item or ()
    )


def _has_verb_first(words: list[str]) -> bool:
    if len(words) < 2:
        return False
    return words[0] in AUXILIARIES or (is_verb_form(words[0]) and words[1] in DETERMINERS | PREPOSITIONS)


def _clause(words: list[str]) -> Clause:
    while words and words[0] in ("and", "or", ",", "all", "each", "both", "then", "instead"):
        words = words[1:]
    while words and (words[-1] in AUXILIARIES or words[-1] in ("and", "or", ",", "with", "there", "that")):
        words = words[:-1]
    if words[:1] == ["there"] and words[1:2] and words[1] in AUXILIARIES | {"'s"}:
        return Clause(words[2:])
    if words and words[0] in _RELATIVES:
        return Clause(words[1:], "last")
    if words and words[0] in AUXILIARIES and words[1:2] and words[1] in ("a", "an"):
        return Clause(words[1:])
    if _has_verb_first(words) or (len(words) > 1 and is_participle(words[0]) and words[0].endswith("ing")):
        return Clause(words, "subject")
    if words and all(
        word in ("and", "in", ",") or likeliest(word) == "a" or is_participle(word) for word in words
    ):
        return Clause(["is", *words], "subject")
    return Clause(words, "subject" if words[:1] == ["with"] else None)

"""The parts of a text that are denied, and so claim nothing."""

import re
from collections.abc import Iterator

from capscope.metrics.claims.word_classes import (
    AUXILIARIES,
    CONJUNCTIONS,
    DEFINITE,
    DETERMINERS,
    FUNCTION_WORDS,
    PREPOSITIONS,
    is_verb_form,
    likeliest,
)

_THINGS = (
    r"no(?! longer)|zero|neither|nor|none of|without|(?:absence|devoid|empty|clear|instead|lack|free) of"
    r"|free from|lack(?:s|ing)?|rather than"
)
_DEEDS = r"not|never|cannot|no longer|nobody|nothing|(?<=is )far from|(?<=are )far from|\w+n['’]t"
_DENIES_NOTHING = (
    r"not (?:only|just|(?:too )?far)|no (?:more|less|fewer|doubt|matter)|nothing (?:but|except|short)"
    r"|(?:an?|the|[\"'“‘]) ?(?:no|do not)|no[ -]\w+ (?:sign|zone)"
)
_SEEN = (
    r"(?:visible|present|seen|shown|pictured|depicted"
    r"|in (?:sight|view|(?:the|this) (?:image|photo|picture|scene)))"
)
_UNSEEN = (
    rf"(?:(?:is|are|can|could) ?(?:not|n['’]?t)(?: be)? {_SEEN}"
    r"|(?:is|are) (?:nowhere|(?:absent|missing)(?! (?:an?|its|one)\b)))"
)
_CUE = re.compile(
    rf"(?<![\w-])(?:(?P<nothing>{_DENIES_NOTHING})|(?P<subject>{_UNSEEN})|(?P<thing>{_THINGS})|{_DEEDS})(?![\w-])",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*|\S|\n")
_ENDS_CLAUSE = CONJUNCTIONS - {"and", "or", "nor", "that"} | {"except", "only", "just", "instead", "besides"}
_JUDGEMENTS = ("safe", "easy", "hard", "wise", "allowed", "afraid")  # what follows is not denied to be there
_EXAMPLES = (["such", "as"], ["like"], ["including"])
_LONGEST_SCOPE = 400
_LONGEST_LIST_ITEM = 3

Span = tuple[int, int]


def denied_spans(text: str) -> list[Span]:
    """In order and apart. What "the" introduces stays: "no dog is on the couch" still has a couch."""
    spans: list[Span] = []
    for cue in _CUE.finditer(text):
        reached = spans[-1][1] if spans else 0
        if cue["nothing"] or cue.start() < reached:
            continue
        if cue["subject"]:
            spans.append((_clause_start(text, reached, cue.start()), cue.end()))
            continue
        tokens = list(_TOKEN.finditer(text, cue.end(), cue.end() + _LONGEST_SCOPE))
        words = [token[0].lower() for token in tokens]
        start, end = cue.span()
        for place, is_denied in enumerate(_thing(words) if cue["thing"] else _deed(words)):
            if is_denied:
                start, end = start if end > start else tokens[place].start(), tokens[place].end()
            elif end > start:
                spans.append((start, end))
                start = end
        spans += [(start, end)] if end > start else []
    return spans


def denial_cue(text: str) -> re.Match[str] | None:
    """The first word that denies something. Its group `thing` is set if a noun follows, as after "no"."""
    return next((cue for cue in _CUE.finditer(text) if not cue["nothing"]), None)


def _clause_start(text: str, earliest: int, place: int) -> int:
    start = max(earliest, place - _LONGEST_SCOPE)
    for token in _TOKEN.finditer(text, start, place):
        if not token[0][0].isalnum() or token[0].lower() in _ENDS_CLAUSE:
            start = token.end()
    return start


def _thing(words: list[str]) -> Iterator[bool]:
    """The noun phrases after "no", and what they are said to do."""
    has_noun = False
    for place, word in enumerate(words):
        if word in AUXILIARIES:
            yield from _deed(words[place:])
            return
        if length := _examples_begin(words[place : place + 3]):
            yield from [True] * length
            yield from _thing(words[place + length :])
            return
        if _ends_scope(words, place) or (word in PREPOSITIONS and word != "of"):
            return
        if has_noun and is_verb_form(word) and words[place + 1 : place + 2] not in ([], ["."], [","], ["or"]):
            return
        has_noun = word not in FUNCTION_WORDS and word != "," and (has_noun or likeliest(word) in "nv")
        yield True


def _examples_begin(words: list[str]) -> int:
    """The number of words that lead to them, as in "no animals, such as dogs"."""
    for lead in _EXAMPLES:
        for start in (lead, [",", *lead], ["(", *lead]):
            if words[: len(start)] == start:
                return len(start)
    return 0


def _deed(words: list[str]) -> Iterator[bool]:
    """The rest of the clause after "not"."""
    is_definite = False
    for place, word in enumerate(words):
        if _ends_scope(words, place) or (word == "to" and place and words[place - 1] in _JUDGEMENTS):
            return
        is_definite = word in DEFINITE or (is_definite and word not in FUNCTION_WORDS)
        yield not is_definite


def _ends_scope(words: list[str], place: int) -> bool:
    word, rest = words[place], words[place + 1 :]
    if word == "and":
        return not rest or rest[0] in FUNCTION_WORDS or (is_verb_form(rest[0]) and len(rest) > 2)
    if word == ",":
        return not _goes_on_as_list(rest) and not (
            place and likeliest(words[place - 1]) == "a" and _is_adjective(rest)
        )
    return word in _ENDS_CLAUSE or not word[0].isalnum()


def _is_adjective(words: list[str]) -> bool:
    return bool(words) and words[0] not in FUNCTION_WORDS and likeliest(words[0]) == "a"


def _goes_on_as_list(words: list[str]) -> bool:
    """As in "no cars, buses or people"."""
    length = 0
    for place, word in enumerate(words):
        if word in ("or", "nor") or (
            word == "and" and place and {*words[place + 1 : place + 2]}.isdisjoint(DETERMINERS)
        ):
            return True
        length = 0 if word == "," else length + 1
        is_foreign = word in (FUNCTION_WORDS | _ENDS_CLAUSE) - {"a", "an", "any"} or not (
            word[0].isalnum() or word == ","
        )
        if length > _LONGEST_LIST_ITEM or is_foreign:
            return False
    return False

"""A denial as the statement that it denies. Small models answer yes to "no dog" when they see a dog."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from capscope.metrics.claims.denial import denial_cue
from capscope.metrics.claims.talk import is_in_scene, without_comment
from capscope.metrics.claims.word_classes import AUXILIARIES, FUNCTION_WORDS, is_participle, likeliest
from capscope.metrics.spice.words import noun_lemma
from capscope.metrics.statements.phrases import is_its_verb, is_phrase

_QUOTED = re.compile(
    r"""(?<!\w)(?:"[^"]*"|“[^”]*”|'[^']*'(?!\w))|\b(?:says|reads|saying|reading) [A-Z][^,.]*"""
)
_CLAUSE_BREAK = re.compile(
    r"[;:]|,? \b(?:but|while|although|though|yet|whereas|because|since|except(?: for)?|only|just)\b"
    r"|,? and(?= (?:there|the|it|he|she|they|no|not)\b)|,(?: as)? (?=(?:not?|it|he|she|they|there)\b)",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"[\w'’-]+|,")
# What they deny depends on what else was said.
_RELATIVE = re.compile(r"\b(?:other|else|more|additional|further)\b", re.IGNORECASE)
# A slice that is missing from a pizza can be seen to be so.
_ASSERTS = re.compile(r"missing|nowhere", re.IGNORECASE)
_ALTERNATIVE = re.compile(r"instead of|rather than", re.IGNORECASE)
_AFFIRMED = [
    (re.compile(cue, re.IGNORECASE), words)
    for cue, words in {
        r"can ?(?:not|['’]t)": "can",
        r"won['’]t": "will",
        r"n['’]t|\b(?:not|never|no longer|far from|neither|zero|no|none of)\b": "",
        r"\bno(body|thing)": r"some\1",
        r"\babsent": "present",
        r"\bnor\b": "or",
        r"\blacks\b": "has",
        r"\black$": "have",
        r"without|lacking|\w+ (?:of|from)": "with",
    }.items()
]
_LINKS = AUXILIARIES | {"there", "there's", "with", "and", "also", "that", "which", "who", "a", "an", "the"}


class Part(NamedTuple):
    """A sentence holds if each of its parts does, and a denied part holds if its text does not."""

    text: str
    is_denied: bool = False


def parts_of(sentence: str) -> list[Part]:
    """All that it asserts beside its denials is a part too."""
    if not _cue(sentence):
        return [Part(sentence)]
    clauses = (clause.strip(" ,.") for clause in _CLAUSE_BREAK.split(sentence))
    parts = [part for clause in clauses if clause for part in _parts(clause)]
    return parts if any(part.is_denied for part in parts) else [Part(sentence)]


def _parts(clause: str) -> Iterator[Part]:
    denied: list[Part] = []
    while (cue := _cue(clause)) and (split := _without_denial(clause, cue)):
        clause, own = split
        denied += own
    yield from [Part(clause)] if cue else _asserted(clause)
    yield from reversed(denied)


def _without_denial(clause: str, cue: re.Match[str]) -> tuple[str, list[Part]] | None:
    """What is left of the clause, and what the cue denies. None if it is not plain which words those are."""
    before, after = clause[: cue.start()], clause[cue.end() :]
    words = before.split()
    while words and words[-1].lower().strip(",") in _LINKS:
        words.pop()
    subject = " ".join(words).rstrip(",")
    has_own_verb = bool(subject) and not (is_phrase(subject) and "that" not in words)
    if not cue["thing"] and (has_own_verb or not (before.strip() or _names_something(cue[0] + after[:12]))):
        return None
    has_subject = _names_something(subject) and not cue["subject"]
    end = _scope_end(after, is_attached=has_subject, is_of_thing=bool(cue["thing"]))
    scope, rest = after[:end], re.sub(r"^[ ,]*(?:and (?=\w+s\b|are\b))?", "", without_comment(after[end:]))
    left = (f"{subject} {rest}" if has_subject else rest.removeprefix("and ")).strip()
    if (
        _RELATIVE.search(scope)
        or _ALTERNATIVE.match(cue[0])
        or (cue["thing"] and not _names_something(scope))
    ):
        return left, []
    if has_own_verb:  # a judge would agree with all that comes before the thing
        return left, [Part(f"The image shows {scope.strip()}", True)]
    before = re.sub(r",? (?:who|which|that)(?= \w+ $)", "", before)
    return left, [Part(_affirmed(before, cue[0], scope), True)]


def _asserted(clause: str) -> Iterator[Part]:
    if not is_phrase(clause):
        yield Part(clause)
    elif _names_something(clause):
        yield Part(f"The image shows {clause[0].lower()}{clause[1:]}")


def _scope_end(after: str, *, is_attached: bool, is_of_thing: bool) -> int:
    """Where the sentence goes on to something else. What is attached to a subject ends at its verb."""
    tokens = list(_TOKEN.finditer(after))
    words = [token[0].lower() for token in tokens]
    for place, word in enumerate(words[1:], 1):
        is_listed = is_of_thing and not {"or", "nor"}.isdisjoint(words[place : place + 6])
        is_verb = (
            word in AUXILIARIES
            or is_its_verb(words[place - 1], word)
            or (is_of_thing and word.endswith("ing") and is_participle(word) and word != words[-1])
        )
        if (word in (",", "and") and not is_listed) or (is_attached and is_verb):
            return tokens[place].start()
    return len(after)


def _affirmed(before: str, cue: str, scope: str) -> str:
    pattern, affirmed = next(pair for pair in _AFFIRMED if pair[0].search(cue))
    scope = re.sub(r"\bnor\b", "or", re.sub(r"^ any\b", "", scope))
    if cue.lower() == "no":
        scope = re.sub(r"^ one\b", " someone", scope)
        is_one = not {*_words(scope)[:2]} & {"someone", "people"} and not scope.rstrip().endswith("s")
        affirmed = "a" if is_one and re.search(r"\b(?:is|has|['’]s) $", before, re.IGNORECASE) else ""
    return " ".join(f"{before}{pattern.sub(affirmed, cue, 1)}{scope}".split())


def _cue(text: str) -> re.Match[str] | None:
    """What a sign says is no denial of the writer's."""
    cue = denial_cue(_QUOTED.sub(lambda quoted: "x" * len(quoted[0]), text))
    return None if not cue or _ASSERTS.search(cue[0]) else cue


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text.lower())


def _names_something(text: str) -> bool:
    words = (word for word in _words(text) if word not in FUNCTION_WORDS | {"i", "we", "you"})
    return any(
        word in ("one", "nobody") or (likeliest(word) != "r" and is_in_scene(noun_lemma(word)))
        for word in words
    )

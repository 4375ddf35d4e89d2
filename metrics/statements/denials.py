"""A denial as the statement that it denies. Small models answer yes to "no dog" when they see a dog."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from capscope.metrics.claims.denial import denial_cue
from capscope.metrics.claims.talk import is_in_scene
from capscope.metrics.claims.word_classes import AUXILIARIES, FUNCTION_WORDS, likeliest
from capscope.metrics.spice.words import noun_lemma

_QUOTED = re.compile(r"""(?<!\w)(?:"[^"]*"|“[^”]*”|'[^']*'(?!\w))""")
_CLAUSE_BREAK = re.compile(
    r"[;:]|,? \b(?:but|while|although|though|yet|whereas|except(?: for)?|only|just)\b"
    r"|,? and(?= (?:there|the|it|he|she|they|no|an?|not|is|are)\b)|, (?=not?\b)",
    re.IGNORECASE,
)
# What they deny depends on what else was said.
_RELATIVE = re.compile(r"\b(?:other|else|more|additional|further)\b", re.IGNORECASE)
_AFFIRMED = [
    (re.compile(cue, re.IGNORECASE), words)
    for cue, words in {
        r"can ?(?:not|['’]t)": "can",
        r"won['’]t": "will",
        r"n['’]t|\b(?:not|never|no longer|far from|neither|zero|no|none of)\b": "",
        r"\bno(body|thing)": r"some\1",
        r"\b(?:nowhere|absent|missing)": "present",
        r"\b(?:instead of|rather than|nor)": "or",
        r"\blacks\b": "has",
        r"\black$": "have",
        r"without|lacking|\w+ (?:of|from)": "with",
    }.items()
]
_NO_SUBJECT = AUXILIARIES | {"there", "with", "and", "also", "that", "which", "a", "an", "the", "does", "do"}


class Part(NamedTuple):
    """A sentence holds if each of its parts does, and a denied part holds if its text does not."""

    text: str
    is_denied: bool = False


def parts_of(sentence: str) -> list[Part]:
    if not _cue(sentence):
        return [Part(sentence)]
    clauses = (clause.strip(" ,.") for clause in _CLAUSE_BREAK.split(sentence))
    parts = [part for clause in clauses if _names_something(clause) for part in _parts(clause)]
    return parts if any(part.is_denied for part in parts) else [Part(sentence)]


def _parts(clause: str) -> Iterator[Part]:
    if not (cue := _cue(clause)):
        yield Part(clause)
        return
    before, after = clause[: cue.start()], clause[cue.end() :]
    words = before.split()
    while words and words[-1].lower().strip(",") in _NO_SUBJECT:
        words.pop()
    if not cue["subject"] and _names_something(subject := " ".join(words).rstrip(",")):
        yield Part(f"The image shows {subject[0].lower()}{subject[1:]}")
    if cue["thing"] and not _names_something(after):
        return
    if not _RELATIVE.search(after if cue["thing"] else clause):
        pattern, affirmed = next(pair for pair in _AFFIRMED if pair[0].search(cue[0]))
        is_one = cue[0].lower() == "no" and re.search(r"\b(?:is|has|['’]s) $", before, re.IGNORECASE)
        said = "a" if is_one else pattern.sub(affirmed, cue[0], 1)
        after = re.sub(r"\b(?:and no|nor)\b", "or", re.sub(r"^ any\b", "", after))
        after = re.sub(r"^ one\b", " someone", after) if cue[0].lower() == "no" else after
        yield Part(" ".join(f"{before}{said}{after}".replace(" a someone", " someone").split()), True)


def _cue(text: str) -> re.Match[str] | None:
    """What a sign says is no denial of the writer's."""
    return denial_cue(_QUOTED.sub(lambda quoted: "x" * len(quoted[0]), text))


def _names_something(text: str) -> bool:
    words = (word for word in re.findall(r"[^\W\d_]+", text.lower()) if word not in FUNCTION_WORDS)
    return any(
        word in ("one", "nobody", "anyone") or (likeliest(word) != "r" and is_in_scene(noun_lemma(word)))
        for word in words
        if word not in ("i", "we", "you")
    )

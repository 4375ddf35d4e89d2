"""Texts in, claims out: parse each clause, put names to its pronouns, and keep what is said of the scene."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from capscope.formats.sentences import split_sentences
from capscope.metrics.claims.clauses import Clause, clauses_of
from capscope.metrics.claims.talk import is_of_scene
from capscope.metrics.claims.word_classes import FUNCTION_WORDS, PREPOSITIONS, topics
from capscope.metrics.claims.wording import reworded
from capscope.metrics.spice.graph import SceneTuple
from capscope.metrics.spice.parser import NONE_KNOWN, Known, Parser
from capscope.metrics.spice.words import noun_lemma

Claims = list[list[SceneTuple]]  # of each sentence
KIND_OF_PRONOUN = {
    "he": "he", "him": "he", "his": "he", "she": "she", "her": "she", "it": "it", "its": "it",
    "they": "they", "them": "they", "their": "they",
}  # fmt: skip
POSSESSIVES = ("his", "her", "its", "their")
# The parser knows no pronouns, so it is shown one of these nouns in the place of each.
_STAND_INS = ("giraffe", "zebra", "elephant", "cow", "horse", "bear", "cat", "dog", "statue")
_WOMEN = frozenset({"woman", "girl", "lady", "mother", "bride", "daughter", "sister", "wife"})
_MEN = frozenset({"man", "boy", "gentleman", "father", "groom", "guy", "son", "brother", "husband"})
_MOST_REMEMBERED = 12
# The "it" of the weather and of "it seems that", which stands for nothing.
EMPTY_IT = re.compile(
    r"\bit(?=(?:['’]s| is| was| (?:appears|seems) to be| looks like)(?: \w+ly| not| also)* "
    r"(?:raining|snowing|sunny|cloudy|foggy|rainy|windy|overcast|dark outside|day|night|daytime"
    r"|nighttime|dusk|dawn|winter|summer|autumn|spring|morning|evening"
    r"|(?:clear|likely|possible|evident|hard|difficult|easy) (?:that|to)"
    r"|an?(?: [\w,]+){0,3} (?:day|night|morning|evening))\b"
    r"| (?:appears|seems|looks) (?:that|as|like (?:the|there|it))\b)",
    re.IGNORECASE,
)


class _Shown(NamedTuple):
    """A clause as the parser sees it, and what each stand-in stands for."""

    text: str
    stand_ins: dict[str, str]


class Named(NamedTuple):
    """A thing that a text has named. `word` is its last word as it was written."""

    noun: str
    word: str
    is_subject: bool

    @property
    def is_plural(self) -> bool:
        return self.word != noun_lemma(self.word) or self.word == "people"


def find_claims(texts: Sequence[str], parser: Parser, known: Known = NONE_KNOWN) -> list[Claims]:
    """For each text, the sorted and distinct claims of each of its sentences."""
    shown, parses = _parsed(texts, parser, known)
    claims = {text: list(_claims(sentences, parses, [])) for text, sentences in shown.items()}
    return [claims[text] for text in texts]


def claims_in_context(
    texts: Sequence[str], parser: Parser
) -> Iterator[list[tuple[list[SceneTuple], list[Named]]]]:
    """The same, each with the things that the sentences before it have named, the latest last."""
    shown, parses = _parsed(texts, parser, NONE_KNOWN)
    for text in texts:
        named: list[Named] = []
        steps = [(claims, named.copy()) for claims in _claims(shown[text], parses, named)]
        yield [(claims, steps[at - 1][1] if at else []) for at, (claims, _) in enumerate(steps)]


def _parsed(
    texts: Sequence[str], parser: Parser, known: Known
) -> tuple[dict[str, list[list[_Shown]]], dict[str, tuple[SceneTuple, ...]]]:
    shown = {text: list(map(_shown_clauses, split_sentences(text))) for text in texts}
    clauses = list({clause.text for text in shown.values() for sentence in text for clause in sentence})
    return shown, dict(zip(clauses, parser.parse(clauses, known), strict=True))


@lru_cache(maxsize=1 << 14)
def _shown_clauses(sentence: str) -> list[_Shown]:
    clauses = clauses_of(EMPTY_IT.sub("there", sentence))
    if clauses[1:] and clauses[0].lacks:  # as in "Dressed in red, he waits"
        clauses[:2] = clauses[1::-1]
    return list(map(_shown, clauses))


def _shown(clause: Clause) -> _Shown:
    free = (noun for noun in _STAND_INS if not any(word.startswith(noun) for word in clause.words))
    nouns: dict[str, str] = {}
    words = []
    for place, word in enumerate([clause.lacks or "", *clause.words]):
        if not (kind := KIND_OF_PRONOUN.get(word) if place else clause.lacks):
            words += [word] if word else []
        elif noun := nouns.get(kind) or next(free, None):
            nouns[kind] = noun
            owns = word in POSSESSIVES and not FUNCTION_WORDS.issuperset(clause.words[place : place + 1])
            words += ["the", noun, "'s"] if owns else ["the", noun]
    return _Shown(" ".join(words), {noun: kind for kind, noun in nouns.items()})


def _claims(
    sentences: list[list[_Shown]], parses: dict[str, tuple[SceneTuple, ...]], named: list[Named]
) -> Iterator[list[SceneTuple]]:
    for clauses in sentences:
        claims: set[SceneTuple] = set()
        for clause in clauses:
            tuples = parses[clause.text]
            names = _resolved(clause, [one[0] for one in tuples if len(one) == 1], named)
            claims.update(
                filter(None, (_claim(one, names) for one in tuples if _is_in_text(one, clause.text)))
            )
        del named[:-_MOST_REMEMBERED]
        yield sorted(claims)


def _resolved(clause: _Shown, objects: list[str], named: list[Named]) -> dict[str, str | None]:
    """What each stand-in names, if anything. Adds the clause's things to `named`."""
    words, names = clause.text.split(), dict[str, str | None].fromkeys(clause.stand_ins)
    heads = {noun.rpartition(" ")[2]: noun for noun in objects}
    has_subject = False
    for place, word in enumerate(words):
        if not (noun := heads.get(word) or heads.get(noun_lemma(word))):
            continue
        is_subject = not has_subject and (words[0] not in PREPOSITIONS or place > 3)
        has_subject |= is_subject
        if noun not in clause.stand_ins:
            named.append(Named(noun, word, is_subject))
        elif found := antecedent(clause.stand_ins[noun], named):
            names[noun] = found.noun
            named.append(found._replace(is_subject=is_subject or found.is_subject))
    return names


def antecedent(kind: str, named: list[Named]) -> Named | None:
    fitting = [one for one in reversed(named) if agrees(kind, one)]
    if kind == "last":
        return next(iter(fitting), None)
    return next((one for one in fitting if one.is_subject), next(iter(fitting), None))


def agrees(kind: str, one: Named) -> bool:
    head = one.noun.rpartition(" ")[2]
    topic = "person" if head == "person" else next(iter(topics(head)), None)
    if kind in ("he", "she"):
        return (
            not one.is_plural
            and topic in ("person", "animal")
            and head not in (_WOMEN if kind == "he" else _MEN)
        )
    if kind == "it":
        return not one.is_plural and topic != "person"
    if kind == "they":
        return one.is_plural or topic in ("person", "group")
    return True


def _is_in_text(found: SceneTuple, text: str) -> bool:
    """The parser may answer a clause that names nothing with a noun of its own."""
    joined = text.replace(" ", "")  # it writes "cell phone" as one word
    for noun in found[::2]:
        if (head := noun.rpartition(" ")[2]) not in joined and head not in map(noun_lemma, text.split()):
            return False
    return True


def _claim(found: SceneTuple, names: dict[str, str | None]) -> SceneTuple | None:
    if len(found) == 2 and found[1] in names:
        return None
    return _of_the_scene(tuple(names.get(term, term) or "" for term in found) if names else found)


@lru_cache(maxsize=1 << 16)
def _of_the_scene(terms: SceneTuple) -> SceneTuple | None:
    if not all(terms) or not (claim := reworded(terms)):
        return None
    return claim if is_of_scene(claim) and claim[2:] != claim[:1] else None

"""A sentence with the names of what its pronouns stand for in the sentences before it."""

import re
from collections.abc import Sequence

from capscope.metrics.claims.extraction import (
    EMPTY_IT,
    KIND_OF_PRONOUN,
    POSSESSIVES,
    Named,
    agrees,
    antecedent,
)
from capscope.metrics.claims.talk import is_in_scene
from capscope.metrics.claims.word_classes import FUNCTION_WORDS, uses
from capscope.metrics.spice.words import noun_lemma

_WORD = re.compile(r"([^\W\d_]+)(['’](?:s|re)\b)?")
_CONTRACTED = {"s": " is", "re": " are"}
_NAMES_ITSELF = re.compile(
    r"it(?:['’]s| is| (?:appears|seems|looks)(?: to be| like)?| (?:could|might|may) be)"
    r"(?: \w+ly)? (?:an?|the)\b",
    re.IGNORECASE,
)
_VERB = r"(?:is|are|has|have|was|were|wears?|holds?|sits?|stands?|lies?)\b"
_OF_SEVERAL = re.compile(
    r"\W*(?:both|some|each|all|most|another|one|two|three|the (?:other|first|second|third))(?P<one> one)?"
    rf"(?= {_VERB})",
    re.IGNORECASE,
)
_REFERS_BACK = re.compile(
    rf"\W*(?:(?:(?:the )?others|these|those) {_VERB}|(?:this|that) is (?!an?\b|the\b)|(?:he|she|they)\b)"
    rf"|{_OF_SEVERAL.pattern}",
    re.IGNORECASE,
)


def standing_alone(sentence: str, named: Sequence[Named], before: str) -> str:
    """As "The bus is red" for "It is red". One whose subject has no name keeps the sentence `before` it."""
    if not before:
        return sentence
    if (part := _OF_SEVERAL.match(sentence)) and any(one.is_plural for one in named):
        sentence = f"{part[0].removesuffix(part['one'] or '')} of them{sentence[part.end() :]}"
    pieces, start, own = [], 0, list[Named]()
    for word in _WORD.finditer(sentence):
        plain = word[1].lower()
        if not (kind := KIND_OF_PRONOUN.get(plain)):
            is_noun = plain not in FUNCTION_WORDS and "n" in uses(plain) and is_in_scene(noun_lemma(plain))
            own += [Named(noun_lemma(plain), plain, False)] * is_noun
        elif not _needs_no_name(word, kind, own) and (found := _found(kind, named)):
            pieces += [sentence[start : word.start()], _name(found, word, sentence)]
            start = word.end()
            own.append(found[0])
    text = "".join([*pieces, sentence[start:]])
    return f"{before} {text}" if _REFERS_BACK.match(text) else text


def _needs_no_name(word: re.Match[str], kind: str, own: list[Named]) -> bool:
    """A wrong name does more harm than none. `own` has the nouns before it in its sentence."""
    if any(rule.match(word.string, word.start()) for rule in (EMPTY_IT, _NAMES_ITSELF)):
        return True
    return any(word[1].lower() in ("its", "their") or agrees(kind, one) for one in own)


def _found(kind: str, named: Sequence[Named]) -> list[Named]:
    """A plural pronoun may stand for two that were named one by one."""
    if (found := antecedent(kind, list(named))) and (found.is_plural or kind != "they"):
        return [found]
    alive = {one.noun: one for one in named if agrees("he", one) or agrees("she", one)}
    return [*alive.values()][-2:] if kind == "they" and len(alive) > 1 else []


def _name(found: list[Named], word: re.Match[str], sentence: str) -> str:
    name = " and the ".join(" ".join([*one.noun.split()[:-1], one.word]) for one in found)
    name = f"{'The' if word[1][0].isupper() else 'the'} {name}"
    following = _WORD.match(sentence[word.end() :].lstrip(" "))
    if word[1].lower() in POSSESSIVES and following and following[1].lower() not in FUNCTION_WORDS:
        return name + ("'" if found[-1].is_plural and name.endswith("s") else "'s")
    return name + (_CONTRACTED[word[2][1:]] if word[2] else "")

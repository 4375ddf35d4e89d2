"""Texts in; for each sentence, what must hold of the photo for it to be true."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from capscope.formats.sentences import split_sentences
from capscope.metrics import wordnet
from capscope.metrics.claims.extraction import claims_in_context
from capscope.metrics.claims.word_classes import is_verb_form, likeliest
from capscope.metrics.spice.graph import SceneTuple
from capscope.metrics.spice.parser import Parser
from capscope.metrics.spice.words import noun_lemma
from capscope.metrics.statements.denials import Part, parts_of
from capscope.metrics.statements.opinion import is_opinion, without_doubt
from capscope.metrics.statements.pronouns import standing_alone

_RELATIONS = {"have": "with", "wear": "wearing"}  # the claims' own wording, which the text may lack


class Statement(NamedTuple):
    """A sentence. It has no `parts` if it is opinion. `claims` has a phrase for each."""

    parts: list[Part]
    claims: dict[SceneTuple, str]


def read_statements(texts: Sequence[str], parser: Parser) -> list[list[Statement]]:
    found = []
    for text, readings in zip(texts, claims_in_context(texts, parser), strict=True):
        own, before = [], ""
        for sentence, (claims, named) in zip(split_sentences(text), readings, strict=True):
            sentence = without_doubt(sentence)
            alone = standing_alone(sentence, named, before)
            parts = [] if is_opinion(sentence, claims) else parts_of(alone)
            own.append(Statement(parts, {claim: _phrase(claim, alone) for claim in claims}))
            before = alone.removeprefix(f"{before} ") if parts else before
        found.append(own)
    return found


def _phrase(claim: SceneTuple, sentence: str) -> str:
    """A claim holds base forms, and "dog sit" is no English, so the sentence's own forms are put back."""
    words = re.findall(r"[\w-]+", sentence.lower())

    def noun(term: str) -> str:
        *first, head = term.split()
        word = next((word for word in words if head in (word, noun_lemma(word))), head)
        return " ".join([*first, word])

    def verb(term: str) -> str:
        head, *rest = term.split()
        forms = (word for word in words if word == head or head in wordnet.lemmas(word, "v"))
        return " ".join([next(forms, _RELATIONS.get(head, head)), *rest])

    if len(claim) == 1:
        return noun(claim[0])
    if len(claim) == 3:
        return f"{noun(claim[0])} {verb(claim[1])} {noun(claim[2])}"
    said = verb(claim[1])
    is_deed = said.endswith(("ing", "s")) if is_verb_form(said) else likeliest(said) == "v"
    return f"{noun(claim[0])} {said}" if is_deed or " " in said else f"{said} {noun(claim[0])}"

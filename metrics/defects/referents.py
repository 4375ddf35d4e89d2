"""Which sentences lean on one that is removed. In doubt a sentence leans: a gap misleads less."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from capscope.metrics.claims.extraction import EMPTY_IT, KIND_OF_PRONOUN, POSSESSIVES, Named, agrees
from capscope.metrics.claims.word_classes import (
    AUXILIARIES,
    DETERMINERS,
    FUNCTION_WORDS,
    PREPOSITIONS,
    is_verb_form,
    likeliest,
    topics,
    uses,
    word_set,
)
from capscope.metrics.defects.wording import without_quotations
from capscope.metrics.spice.words import noun_lemma

_TOKEN = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*|[,;:]")
_KINDS = KIND_OF_PRONOUN | {
    "hers": "she", "theirs": "they", "himself": "he", "herself": "she", "themselves": "they",
}  # fmt: skip
_FRAME = word_set(
    """image picture photo photograph scene frame shot view background foreground left right side center
    centre middle top bottom front back corner distance edge end addition overall way time moment day hand
    setting atmosphere composition direction"""
)
_NO_NOUNS = word_set(
    """s t re i we you one ones other others two three four five six seven eight nine ten few many most all
    also here very while more something"""
)
_ONE_MORE = word_set("another other second third fourth")
_LINKS = word_set("with has have having and as while that which who where but so because when ;")
_GROUPS = word_set("couple pair group family team crowd herd flock bunch duo trio")
_VERB = (
    r"(?:is|are|was|were|has|have|can|may|might|could|appear|seem|look|stand|sit|wear|hold|\w+ly|also|\w+ing)"
)
_LEAD = r"\W*(?:[^,.]{1,60}, )?"
# These stand for what the sentence before has said.
_POINTS_BACK = re.compile(
    rf"{_LEAD}(?:(?:this|that) (?!is (?:an?|the) (?:[\w-]+ ){{0,4}}(?:image|picture|photo|photograph|scene"
    rf"|view)\b)(?:{_VERB}|\w+[^su]s)\b|(?:these|those|both|each|all|some|most|many|several|neither|either"
    r"|none|one|two|three|the (?:first|second|third|last|rest|former|latter|two|three|pair"
    rf"|\w+er one))(?: ones?)?(?: (?:{_VERB}\b(?<!ing)|(?:in|on|at|with) )|,| (?:stands|sits|wears|holds"
    r"|appears|seems|looks|lies)\b)|(?:such|the same)\b)|.*?\b(?:(?<!each )(?<!one )(?:the other|another"
    rf"|(?:the )?others)(?: ones?\b|(?= ?[,.;]|$)| (?:{_VERB}(?<!ing)|in|on|at|with|stands|sits|wears|holds"
    r"|appears|seems|looks|lies)\b)|the (?:former|latter)\b|(?:of|to|behind|beside|near) (?:these|those"
    r"|this)(?= ?[,.;]|$| (?:is|are)\b))",
    re.IGNORECASE | re.DOTALL,
)
_PAIRS_ITSELF = re.compile(r"\b(?:one|some)\b.{1,200}\b(?:other|another|others)\b", re.IGNORECASE)
_OPENS_WITH_ONE = re.compile(r"\W*(?:one|some) (?:is|are|has|have|of)\b", re.IGNORECASE)
_IDLE_IT = re.compile(
    r"\b(?:makes?|making) it (?:eas|hard|difficult|possible|impossible|clear)|\bit(?=(?:['’]s| is"
    r"| was)(?: \w+ly| not| also)* (?:unclear|worth|important|impossible|uncertain|apparent|dark|cold|warm"
    r"|hot|late|early|noon|sunset|about to rain|drizzling|stormy|\d{1,2}(?::\d\d| o'clock))(?: (?:that|to"
    r"|if|whether|what|noting|outside|out|in the|at night)\b|\.)| (?:rains|snows|has (?:rained|snowed)))",
    re.IGNORECASE,
)
_MOST_TOKENS = 200


class _Thing(NamedTuple):
    """A noun, or a pronoun that its own sentence does not explain."""

    word: str
    noun: str
    kinds: frozenset[str]
    place: int
    determiner: str = ""
    modifiers: tuple[str, ...] = ()

    @property
    def is_pronoun(self) -> bool:
        return self.word in _KINDS


class _Reading(NamedTuple):
    things: list[_Thing]  # the subject first
    words: frozenset[str]
    points_back: bool


class _Context:
    """What the sentences so far offer to the pronouns of the next, in the old text and in the new."""

    def __init__(self) -> None:
        self.old: dict[str, str | None] = {}
        self.new: dict[str, str | None] = {}
        self.kept_words: dict[str, set[str]] = {}
        self.lost_nouns: set[str] = set()

    def has_lost(self, thing: _Thing) -> bool:
        if not thing.is_pronoun:
            is_relative = thing.determiner in ("this", "that", "these", "those", "both", "each", "same")
            is_relative |= thing.determiner in _ONE_MORE
            return is_relative and thing.noun in self.lost_nouns
        kind = _KINDS[thing.word]
        if kind in ("he", "she") and kind not in self.old:
            kind = "animal"
        elif kind == "they" and kind not in self.old:
            kind = "anything"
        return kind in self.old and (self.old[kind] is None or self.old[kind] != self.new.get(kind))

    def add(self, reading: _Reading, *, is_kept: bool, is_said_before: bool) -> None:
        nouns = [one for one in reading.things if not one.is_pronoun]
        lost = set() if is_kept or is_said_before else {one.noun for one in nouns if not self._is_known(one)}
        for kind in frozenset().union(*(one.kinds for one in reading.things)):
            first, *rest = (one for one in reading.things if kind in one.kinds)
            if first.is_pronoun:
                if is_kept:
                    self.new[kind] = self.old[kind] = self.new.get(kind, first.noun)
            elif is_kept:
                self.new[kind] = self.old[kind] = first.noun
            else:
                is_lost = first.noun in lost or (kind != "animal" and any(one.noun in lost for one in rest))
                self.old[kind] = None if is_lost else first.noun
        self.lost_nouns |= lost
        for one in nouns if is_kept else []:
            self.kept_words.setdefault(one.noun, set()).update(reading.words)
            self.lost_nouns.discard(one.noun)

    def _is_known(self, thing: _Thing) -> bool:
        """ "The man" is the one that a kept sentence has named. "A man" and "the tall man" may be another."""
        words = self.kept_words.get(thing.noun)
        return words is not None and thing.determiner == "the" and words.issuperset(thing.modifiers)


def dependents(sentences: Sequence[str], false: Collection[int], repeated: Collection[int]) -> set[int]:
    """The places of the sentences whose pronouns would lose or change their subject without those."""
    found, context = set[int](), _Context()
    is_after_gap = has_kept = False
    for place, sentence in enumerate(sentences):
        reading = _read(sentence)
        is_kept = place not in false and place not in repeated
        if is_kept and place:
            is_orphan = not has_kept and any(one.is_pronoun for one in reading.things)
            if (
                is_orphan
                or (is_after_gap and reading.points_back)
                or any(map(context.has_lost, reading.things))
            ):
                found.add(place)
                is_kept = False
        context.add(reading, is_kept=is_kept, is_said_before=place in repeated and place not in false)
        is_echo = place in repeated and sentence == sentences[place - 1]
        is_after_gap = is_after_gap if is_echo else not is_kept
        has_kept |= is_kept
    return found


@lru_cache(maxsize=1 << 10)
def _read(sentence: str) -> _Reading:
    text = _IDLE_IT.sub("there", EMPTY_IT.sub("there", without_quotations(sentence)))
    written = _TOKEN.findall(text)[:_MOST_TOKENS]
    tokens = [token.lower() for token in written]
    nouns = list(_nouns(written, tokens))
    # "Behind the man, a dog sits" is about the dog.
    has_lead = bool(tokens) and (tokens[0] in PREPOSITIONS or tokens[0].endswith(("ing", "ed")))
    lead = tokens.index(",") if has_lead and "," in tokens[:12] else 0
    lead = lead if AUXILIARIES.isdisjoint(tokens[:lead]) else 0
    pronouns = [
        _Thing(token, kind, frozenset({kind}), place)
        for place, token in enumerate(tokens)
        if (kind := _KINDS.get(token)) and not _is_explained(tokens, place, nouns, lead)
    ]
    things = sorted([*nouns, *pronouns], key=lambda one: (one.place < lead, one.place))
    alive = [one for one in nouns if not one.kinds.isdisjoint(("he", "she", "animal"))]
    if len(alive) > 1 or (nouns[1:] and "and" in tokens[nouns[0].place : nouns[1].place]):
        pair = alive if len(alive) > 1 else nouns[:2]
        things = [one._replace(kinds=one.kinds | {"they"}) if one in pair else one for one in things]
    is_own_pair = _PAIRS_ITSELF.search(text) and not _OPENS_WITH_ONE.match(text)
    return _Reading(things, frozenset(tokens), not is_own_pair and bool(_POINTS_BACK.match(text[:600])))


def _nouns(written: list[str], tokens: list[str]) -> Iterator[_Thing]:
    determiner, modifiers = "", list[str]()
    is_noun = [_is_noun(token, before) for before, token in zip(["", *tokens], tokens, strict=False)]
    for place, token in enumerate(tokens):
        if token in DETERMINERS or token in _ONE_MORE or token == "same":
            determiner, modifiers = token, []
        elif is_noun[place] and (is_noun[place + 1 : place + 2] != [True] or _may_be_verb(tokens[place + 1])):
            kinds = _kinds_of(token, is_name=written[place].istitle() and not uses(token))
            if (noun := noun_lemma(token)) not in _FRAME:
                yield _Thing(token, noun, kinds, place, determiner, tuple(modifiers))
            # "A man waves", but "the bus stops" may be two things.
            if place + 1 < len(tokens) and (determiner in ("a", "an") or kinds & {"he", "she", "animal"}):
                is_noun[place + 1] = False
            determiner, modifiers = "", []
        elif token in FUNCTION_WORDS and token != "and":
            determiner, modifiers = "", []
        else:
            modifiers.append(token)


def _may_be_verb(word: str) -> bool:
    return word.endswith("s") and not word.endswith("ss") and "v" in uses(word)


def _is_noun(word: str, before: str) -> bool:
    if word in FUNCTION_WORDS or word in _NO_NOUNS or word in _KINDS or not word[0].isalpha():
        return False
    if before in ("he", "she", "it", "they"):
        return False
    if likeliest(word) == "n":
        return before in DETERMINERS or not is_verb_form(word)
    if "n" not in uses(word) or before in AUXILIARIES:
        return False
    return likeliest(word) == "v" and (before in DETERMINERS or not is_verb_form(word))


@lru_cache(maxsize=1 << 14)
def _kinds_of(word: str, *, is_name: bool) -> frozenset[str]:
    if is_name:
        return frozenset({"he", "she", "it", "anything"})
    named = Named(noun_lemma(word), word, False)
    if named.is_plural:
        return frozenset({"they", "anything"})
    if word in _GROUPS:
        return frozenset({"they", "anything"})
    if "animal" in topics(named.noun)[:1]:
        return frozenset({"it", "animal", "anything"})
    kinds = {kind for kind in ("he", "she", "it") if agrees(kind, named)}
    # "A person holds their phone."
    is_neutral = kinds >= {"he", "she"}
    return frozenset({*kinds, "anything", *["they"] * is_neutral})


def _is_explained(tokens: list[str], place: int, nouns: list[_Thing], lead: int) -> bool:
    """Whether the pronoun stands for a noun of its own sentence."""
    word, kind = tokens[place], _KINDS[tokens[place]]
    following = tokens[place + 1] if place + 1 < len(tokens) else ","
    owns = word in POSSESSIVES and following not in FUNCTION_WORDS and following[0].isalpha()
    if place < lead:  # "With its wings spread, a bird ..."
        subject = next((one for one in nouns if one.place > lead), None)
        return owns and tokens[0] in ("with", "despite") and subject is not None and kind in subject.kinds
    earlier = [one for one in nouns if lead <= one.place < place]
    fitting = [one for one in earlier if kind in one.kinds or (kind == "they" and len(earlier) > 1)]
    if not fitting and kind in ("he", "she") and tokens[place - 1] not in PREPOSITIONS:
        fitting = [one for one in earlier if "animal" in one.kinds]
    if not fitting:
        return False
    between = tokens[fitting[0].place : place]
    is_linked = not _LINKS.isdisjoint(between)
    if owns:
        return is_linked or _can_own(fitting, between[-1], following)
    # "A table with a vase on it", but not "a dog sits next to it" or "a dog plays with it".
    return word.endswith(("self", "selves")) or (
        is_linked and not _LINKS.isdisjoint(between[:-1] if between[-1] == "with" else between)
    )


def _can_own(owners: list[_Thing], before: str, owned: str) -> bool:
    """Not in "the colour of its fur", or "a collar is around its neck"."""
    if any(
        topics(one.noun)[:1] in (["person"], ["animal"], ["group"]) or one.noun == "person" for one in owners
    ):
        return True
    return before != "of" and not (before in PREPOSITIONS and topics(noun_lemma(owned))[:1] == ["body"])

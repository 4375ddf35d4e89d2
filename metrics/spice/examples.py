"""Training examples: captions with graphs, brought to SPICE's conventions and aligned to their tokens."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path

from rapidfuzz.fuzz import ratio

from capscope.base.errors import InputError
from capscope.base.sources import Source
from capscope.formats.readers.tables import read_columns
from capscope.metrics.spice.graph import SceneTuple, senses
from capscope.metrics.spice.network import ROLES
from capscope.metrics.spice.words import noun_lemma, sentences, spell, tokenise, verb_lemma

Labelled = tuple[str, set[SceneTuple]]

PLAIN_TEMPLATES = {"object": "{noun}", "attribute": "{word}", "link": "{word}"}

_TEMPLATES = {
    "object": ["{noun}", "{last}{noun}", "{last}-{noun}"],
    "attribute": ["{word}", "{verb}", "{noun}", "{word} {next}", "{word}-{next}", "{word}{next}"],
}
_PRONOUNS = {"he": "man", "his": "man", "him": "man", "she": "woman", "her": "woman", "they": "people"}
_FILLERS = frozenset({"a", "an", "the", "is", "are", "and", "that", ","})
_PREPOSITION_WORDS = (
    "'s about above across against along alongside among around at atop before behind below beneath beside "
    "between beyond by down for from in inside into near next of off on onto out outside over past through "
    "to toward towards under underneath up upon with within"
)
_PREPOSITIONS = frozenset(_PREPOSITION_WORDS.split())


@dataclass
class Example:
    """Which tokens play which role, by which template, and how they connect. A missing pointer is -1."""

    tokens: list[str]
    tags: dict[str, dict[int, str]] = field(default_factory=lambda: {role: {} for role in ROLES})
    attributes: set[tuple[int, int]] = field(default_factory=set)
    relations: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)


def read_factual(path: Path) -> list[Labelled]:
    """FACTUAL's CSV: graphs such as `( dog , is , brown ) , ( dog , on , sofa )`."""
    labelled = []
    for caption, scene_graph in read_columns(Source(path), "caption", "scene_graph"):
        graph = [[term.strip() for term in body.split(",")] for body in re.findall(r"\((.*?)\)", scene_graph)]
        tuples = [terms[::2] if terms[1:2] == ["is"] else terms for terms in graph]
        labelled.append((caption, to_conventions(tuples)))
    return labelled


def read_sentences(path: Path) -> list[Labelled]:
    """JSON Lines of `caption` and `tuples`, as `capscope parse` writes them."""
    labelled = []
    for number, line in Source(path).lines():
        if line.strip():
            try:
                row = json.loads(line)
                labelled.append((row["caption"].strip(), to_conventions(row["tuples"])))
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise InputError(f"{path}, line {number}: not a JSON object of caption and tuples") from error
    return labelled


def to_conventions(tuples: Iterable[Sequence[str]]) -> set[SceneTuple]:
    """Spell numbers out, split compounds, put nouns in the singular and give every object a tuple."""
    result: set[SceneTuple] = set()
    for raw in tuples:
        if isinstance(raw, str):
            raise TypeError("a tuple is a list of terms")
        terms = [tokenise(term.lower()) for term in raw]
        if not all(terms) or not 1 <= len(terms) <= 3:
            continue
        names = [noun_lemma(words[-1]) for words in terms[::2]]
        for name, words in zip(names, terms[::2], strict=True):
            result |= {
                (name,),
                *((name, word) for word in words[:-1] if word not in _FILLERS | _PREPOSITIONS),
            }
        if len(terms) > 1:
            result.add((names[0], " ".join(terms[1]), *names[1:]))
    return result


def align(caption: str, tuples: set[SceneTuple]) -> Example | None:
    """Find the graph in the caption; None if an object is not there, or there is not just one sentence."""
    found = list(sentences(caption))
    if len(found) != 1 or not tuples:
        return None
    example = Example(found[0])
    mentions = {name: _mentions(name, example.tokens, "object") for name, *rest in tuples if not rest}
    if not all(mentions.values()):
        return None
    for name, label in sorted(edge for edge in tuples if len(edge) == 2):
        _align_attribute(example, mentions[name], label)
    for subject, label, target in sorted(edge for edge in tuples if len(edge) == 3):
        _align_relation(example, mentions[subject], label, mentions[target])
    for places in mentions.values():
        if not places.keys() & example.tags["object"].keys():
            example.tags["object"][max(places)] = places[max(places)]
    return example


@cache
def _stem(word: str) -> str:
    return verb_lemma(noun_lemma(word))


def _mentions(term: str, tokens: list[str], role: str) -> dict[int, str]:
    """The places that may stand for a term, each with the template that spells it."""
    places = [place for place, token in enumerate(tokens) if token not in _FILLERS]
    for template in _TEMPLATES[role]:
        if exact := [place for place in places if spell(template, tokens, place) == term]:
            return dict.fromkeys(exact, template)
    first = term.split()[0]
    tests = (
        lambda token: _stem(token) == _stem(first) or _PRONOUNS.get(token) == term,
        lambda token: ratio(noun_lemma(token), term) >= 72,
        lambda token: role == "object" and not senses(token).isdisjoint(senses(term)),
    )
    for test in tests:
        if loose := [place for place in places if test(tokens[place])]:
            return dict.fromkeys(loose, term)
    return {}


def _align_attribute(example: Example, heads: dict[int, str], label: str) -> None:
    places = _mentions(label, example.tokens, "attribute")
    pairs = [(head, place) for head, place in product(heads, places) if head != place]
    if not pairs:
        return
    head, place = min(pairs, key=lambda pair: abs(pair[0] - pair[1] - 0.75))  # it mostly comes just before
    template = places[place]
    if place > head and example.tokens[place].endswith("ing"):
        template = template.replace("{word}", "{verb}")
    example.tags["object"][head] = heads[head]
    example.tags["attribute"][place] = template
    example.attributes.add((head, place))


def _align_relation(example: Example, subjects: dict[int, str], label: str, targets: dict[int, str]) -> None:
    tokens = example.tokens

    def cost(pair: tuple[int, int]) -> float:
        between = {verb_lemma(token) for token in tokens[pair[0] + 1 : pair[1]]}
        is_modifier = sum(place in example.tags["attribute"] for place in pair)
        is_taken = pair in example.relations or pair[0] == pair[1]
        return abs(pair[1] - pair[0]) + 20 * (is_modifier + is_taken - len(between & set(label.split())))

    subject, target = min(product(subjects, targets), key=cost)
    example.tags["object"] |= {subject: subjects[subject], target: targets[target]}
    if (subject, target) in example.relations:
        return
    low, high = sorted((subject, target))
    # Nearest the later noun first, and the words between the two before any other.
    order = sorted(range(len(tokens)), key=lambda place: (not low < place < high, abs(high - place - 0.5)))
    order = [place for place in order if place not in (subject, target)]
    words, verb = label.split(), -1
    if words[0] not in _PREPOSITIONS:
        verb = next((place for place in order if verb_lemma(tokens[place]) == verb_lemma(words[0])), -1)
    words = words[verb >= 0 :]
    link = _find_link(tokens, [place for place in order if place != verb], words, low, high) if words else -1
    if words:
        example.tags["link"].setdefault(link, "{word}" if words == [tokens[link]] else " ".join(words))
    example.relations[subject, target] = (verb, link)


def _find_link(tokens: list[str], order: list[int], words: list[str], low: int, high: int) -> int:
    """The token that stands for a relation's preposition, which the graph may word differently."""
    between = [place for place in order if low < place < high]
    choices = (
        [place for place in order if tokens[place : place + len(words)] == words],
        [place for place in between if tokens[place] == words[0]],
        sorted(place for place in between if tokens[place] in _PREPOSITIONS),
        [place for place in between if tokens[place] in ("his", "her", "its", "their")],
        sorted(place for place in between if tokens[place] not in _FILLERS),
        [low],
    )
    return next(places[0] for places in choices if places)

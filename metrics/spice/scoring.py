"""SPICE's counts, sub-scores and deltas for candidates against one image's references."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from capscope.metrics.spice.ablation import Ablation
from capscope.metrics.spice.graph import Fact, Graph, SceneTuple, Senses, pool, senses
from capscope.metrics.spice.parser import parser_signature

__all__ = ["References"]

_VERSION = 1
_KINDS = ("object", "attribute", "relation")
_ATTRIBUTE_KINDS = {
    "color": "beige black blue brown gray green grey orange pink purple red white yellow",
    "count": "one two three four five six seven eight nine ten",
    "size": "big enormous giant huge large little narrow short small tall tiny wide",
}


def spice_signature(parser: Path | None = None) -> str:
    """Names everything that a score depends on besides the captions."""
    return f"spice:{_VERSION}|wordnet:3.0|{parser_signature(parser)}"


class Counts(NamedTuple):
    """The candidate's tuples that match, those that do not, and the references' tuples beyond the matches."""

    tp: int
    fp: int
    fn: int

    @property
    def f(self) -> float:
        """The F1 score: 0 where nothing matches."""
        return 2 * self.tp / (2 * self.tp + self.fp + self.fn) if self.tp else 0.0


class Detail(NamedTuple):
    """A score with its reasons. A category is None where the references have no tuple of it."""

    counts: Counts
    categories: dict[str, Counts | None]
    matched: list[SceneTuple]
    wrong: list[SceneTuple]
    missed: list[SceneTuple]


class References:
    """One image's reference tuples, pooled once, to score any number of candidates."""

    def __init__(self, tuples: Iterable[SceneTuple]) -> None:
        self._graph = Graph(pool(tuples))

    def counts(self, candidate_tuples: Iterable[SceneTuple]) -> Counts:
        """Pool the tuples and match them. Order and repetition do not matter."""
        return _match(pool(candidate_tuples), self._graph)

    def detail(self, candidate_tuples: Iterable[SceneTuple]) -> Detail:
        """The counts, the sub-scores, and one name for each merged tuple that matched or did not."""
        facts = pool(candidate_tuples)
        categories = {
            name: _match(own, self._categories[name]) if self._categories[name].facts else None
            for name, own in _by_category(facts).items()
        }
        matched, wrong = _partition(facts, self._graph)
        _, missed = _partition(self._graph.facts, Graph(facts))
        return Detail(_counts(len(matched), len(facts), self._graph), categories, matched, wrong, missed)

    def supports(self, one_tuple: SceneTuple) -> bool:
        """Whether the tuple, taken alone, is alike to a reference tuple."""
        label = senses(one_tuple[1]) if len(one_tuple) > 1 else frozenset()
        return self._graph.holds(tuple(map(senses, one_tuple[::2])), label)

    def deltas(self, captions: Sequence[Sequence[SceneTuple]]) -> list[float]:
        """For each caption, the F-score of all captions pooled less that of all the others."""
        ablation = Ablation(captions, self._graph)
        tallies = [ablation.without(place) for place in range(len(captions))]
        scores = {tally: _counts(*tally, self._graph).f for tally in {ablation.total, *tallies}}
        return [scores[ablation.total] - scores[tally] for tally in tallies]

    @cached_property
    def _categories(self) -> dict[str, Graph]:
        return {name: Graph(facts) for name, facts in _by_category(self._graph.facts).items()}


def _counts(matches: int, size: int, references: Graph) -> Counts:
    # Two candidate tuples can match one reference tuple; the floor keeps F from passing 1.
    return Counts(matches, size - matches, max(len(references.facts) - matches, 0))


def _match(facts: list[Fact], references: Graph) -> Counts:
    return _counts(sum([references.holds(nodes, label) for nodes, label, _ in facts]), len(facts), references)


def _partition(facts: list[Fact], other: Graph) -> tuple[list[SceneTuple], list[SceneTuple]]:
    held: list[SceneTuple] = []
    rest: list[SceneTuple] = []
    for nodes, label, name in facts:
        (held if other.holds(nodes, label) else rest).append(name)
    return sorted(held), sorted(rest)


def _by_category(facts: list[Fact]) -> dict[str, list[Fact]]:
    groups = {kind: [fact for fact in facts if len(fact[2]) == size] for size, kind in enumerate(_KINDS, 1)}
    for kind in _ATTRIBUTE_KINDS:
        groups[kind] = [fact for fact in groups["attribute"] if _is_of_kind(fact[1], kind)]
    return groups


@lru_cache(maxsize=1 << 14)
def _is_of_kind(label: Senses, kind: str) -> bool:
    # One shared synset is not enough: it would make "park" a colour, by way of the village green.
    return any(senses(word) <= label for word in _ATTRIBUTE_KINDS[kind].split())

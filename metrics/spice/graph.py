"""Pooling tuples into a scene graph, in which alike terms merge."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import filterfalse, product

from capscope.metrics import wordnet

SceneTuple = tuple[str, ...]
# Terms' synsets and the terms themselves: two such sets are alike when they intersect.
Senses = frozenset[str]
# A merged tuple: its nodes, its attribute or relation (empty for an object), and a tuple that names it.
Fact = tuple[tuple[Senses, ...], Senses, SceneTuple]

NO_SENSES: Senses = frozenset()


@lru_cache(maxsize=1 << 16)
def senses(term: str) -> Senses:
    """The synsets of a term and of its base form. A term without any is alike only to itself."""
    return frozenset(wordnet.synsets(term) + wordnet.base_synsets(term) or [f"={term}"])


def merge_objects(words: Iterable[str]) -> dict[str, Senses]:
    """Each word's node. In sorted order, a word joins the node that it overlaps most, or starts one."""
    nodes: list[Senses] = []
    places = {}
    seen: set[str] = set()
    for word in sorted(words):
        own = senses(word)
        if seen.isdisjoint(own):
            places[word] = len(nodes)
            nodes.append(own)
        else:
            alike = [place for place, node in enumerate(nodes) if not node.isdisjoint(own)]
            places[word] = best = max(alike, key=lambda i: len(nodes[i] & own) / len(nodes[i] | own))
            nodes[best] |= own
        seen |= own
    return {word: nodes[place] for word, place in places.items()}


def merge_edges(edges: Iterable[SceneTuple], node_of: Mapping[str, Senses]) -> list[Fact]:
    """Merge the attributes of each node, and the relations of each pair of nodes, where they are alike."""
    by_nodes = defaultdict(list)
    for edge in edges:
        by_nodes[(node_of[edge[0]],) if len(edge) == 2 else (node_of[edge[0]], node_of[edge[2]])].append(edge)
    facts: list[Fact] = []
    for nodes, group in by_nodes.items():
        first = len(facts)
        for edge in sorted(group):
            own = senses(edge[1])
            for place in range(first, len(facts)):
                _, label, name = facts[place]
                if not label.isdisjoint(own):
                    facts[place] = (nodes, label | own, name)
                    break
            else:
                facts.append((nodes, own, edge))
    return facts


def pool(tuples: Iterable[SceneTuple]) -> list[Fact]:
    """One fact for each node, attribute and relation: a function of the set of tuples alone."""
    distinct = set(tuples)
    node_of = merge_objects({word for scene_tuple in distinct for word in scene_tuple[::2]})
    names = {node: word for word, node in reversed(node_of.items())}
    objects: list[Fact] = [((node,), NO_SENSES, (word,)) for node, word in names.items()]
    return objects + merge_edges([edge for edge in distinct if len(edge) > 1], node_of)


class Graph:
    """Pooled facts, indexed to tell whether another graph's fact is alike to one of them."""

    def __init__(self, facts: list[Fact]) -> None:
        self.facts = facts
        self._nodes = {node for nodes, _, _ in facts for node in nodes}
        self._senses = NO_SENSES.union(*self._nodes)
        self._alike_nodes: dict[Senses, list[Senses]] = {}
        self._labels: dict[tuple[Senses, ...], set[str]] = defaultdict(set)
        for nodes, label, _ in facts:
            self._labels[nodes] |= label

    def holds(self, nodes: tuple[Senses, ...], label: Senses) -> bool:
        """Whether some fact is alike to this one, term by term."""
        if self._senses.isdisjoint(nodes[0]):
            return False
        if not label:
            return True
        keys = product(*map(self._alike, nodes))
        return not all(map(label.isdisjoint, filter(None, map(self._labels.get, keys))))

    def _alike(self, node: Senses) -> list[Senses]:
        found = self._alike_nodes.get(node)
        if found is None:
            found = self._alike_nodes[node] = [*filterfalse(node.isdisjoint, self._nodes)]
        return found

"""What a pooled graph loses with each caption, without pooling the others anew.

Terms merge only within a family: a connected component of alikeness. So the graph falls into parts, one
for each tuple of families, and leaving a caption out changes only the parts that its own tuples touch.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import filterfalse

from capscope.metrics.spice.graph import (
    NO_SENSES,
    Graph,
    SceneTuple,
    Senses,
    merge_edges,
    merge_objects,
    senses,
)

# How many facts the references hold, and how many facts there are.
Tally = tuple[int, int]

_SHARED = -1  # the owner of what several captions say


class Ablation:
    """The tally of all captions pooled (`total`), and of all but one (`without`)."""

    def __init__(self, captions: Sequence[Sequence[SceneTuple]], references: Graph) -> None:
        self._holds = references.holds
        self._tuple_owners, self._word_owners = _owners(captions)
        self._node_of: dict[str, Senses] = {}
        # By owner: what goes whole with the caption, and what must be merged again without it.
        self._lost_hits = [0] * (len(captions) + 1)
        self._lost_sizes = [0] * (len(captions) + 1)
        self._thinned_families: dict[int, list[list[str]]] = defaultdict(list)
        self._thinned_parts: dict[int, list[SceneTuple]] = defaultdict(list)

        family_of = self._enter_objects()
        self._enter_edges(family_of)
        self.total: Tally = (sum(self._lost_hits), sum(self._lost_sizes))

    def without(self, place: int) -> Tally:
        """The tally with the caption at this place left out."""
        hits, size = self.total[0] - self._lost_hits[place], self.total[1] - self._lost_sizes[place]
        if place not in self._thinned_parts and place not in self._thinned_families:
            return hits, size
        node_of, keys = self._node_of, set(self._thinned_parts[place])
        changes = []
        for family in self._thinned_families[place]:
            remerged = merge_objects(word for word in family if self._word_owners[word] != place)
            changes.append(
                (self._tally_nodes(map(node_of.__getitem__, family)), self._tally_nodes(remerged.values()))
            )
            node_of = node_of | remerged
            keys.update(key for key in self._parts if family[0] in key)
        for key in keys:
            part = self._parts[key]
            if kept := [edge for edge in part if self._tuple_owners[edge] != place]:
                changes.append((self._tallies[key], self._tally_edges(kept, node_of)))
        for before, after in changes:
            hits, size = hits + after[0] - before[0], size + after[1] - before[1]
        return hits, size

    def _enter_objects(self) -> dict[str, str]:
        families = _families(self._word_owners)
        for family in families:
            owner = self._word_owners[family[0]]
            if len(family) == 1:
                node = self._node_of[family[0]] = senses(family[0])
                hits, size = int(self._holds((node,), NO_SENSES)), 1
            else:
                self._node_of |= merge_objects(family)
                hits, size = self._tally_nodes(map(self._node_of.__getitem__, family))
                if len(owners := {self._word_owners[word] for word in family}) > 1:
                    for owner in owners:
                        self._thinned_families[owner].append(family)
                    owner = _SHARED
            self._lost_hits[owner] += hits
            self._lost_sizes[owner] += size
        return _heads(families)

    def _enter_edges(self, family_of: Mapping[str, str]) -> None:
        edges = [edge for edge in self._tuple_owners if len(edge) > 1]
        label_of = _heads(_families({edge[1] for edge in edges}))
        self._parts: dict[SceneTuple, list[SceneTuple]] = defaultdict(list)
        for edge in edges:
            if len(edge) == 2:
                self._parts[family_of[edge[0]], label_of[edge[1]]].append(edge)
            else:
                self._parts[family_of[edge[0]], label_of[edge[1]], family_of[edge[2]]].append(edge)
        self._tallies = {key: self._tally_edges(part, self._node_of) for key, part in self._parts.items()}
        for (key, part), (hits, size) in zip(self._parts.items(), self._tallies.values(), strict=True):
            owner = self._tuple_owners[part[0]]
            if len(part) > 1 and len(owners := {self._tuple_owners[edge] for edge in part}) > 1:
                for owner in owners:
                    self._thinned_parts[owner].append(key)
                owner = _SHARED
            self._lost_hits[owner] += hits
            self._lost_sizes[owner] += size

    def _tally_nodes(self, nodes: Iterable[Senses]) -> Tally:
        held = [self._holds((node,), NO_SENSES) for node in set(nodes)]
        return sum(held), len(held)

    def _tally_edges(self, edges: list[SceneTuple], node_of: Mapping[str, Senses]) -> Tally:
        if len(edges) == 1:  # most parts: nothing to merge
            edge = edges[0]
            nodes = (node_of[edge[0]],) if len(edge) == 2 else (node_of[edge[0]], node_of[edge[2]])
            return self._holds(nodes, senses(edge[1])), 1
        held = [self._holds(nodes, label) for nodes, label, _ in merge_edges(edges, node_of)]
        return sum(held), len(held)


def _owners(captions: Sequence[Sequence[SceneTuple]]) -> tuple[dict[SceneTuple, int], dict[str, int]]:
    """The one caption that has each tuple, and each object's word, or else `_SHARED`."""
    tuples: dict[SceneTuple, int] = {}
    for place, caption in enumerate(captions):
        for scene_tuple in caption:
            if tuples.setdefault(scene_tuple, place) != place:
                tuples[scene_tuple] = _SHARED
    words: dict[str, int] = {}
    for scene_tuple, place in tuples.items():
        for word in scene_tuple[::2]:
            if words.setdefault(word, place) != place:
                words[word] = _SHARED
    return tuples, words


def _families(terms: Collection[str]) -> list[list[str]]:
    members: dict[Senses, list[str]] = {}
    seen: set[str] = set()
    for term in terms:
        own = reach = senses(term)
        family = [term]
        if not seen.isdisjoint(own):
            for other in [*filterfalse(own.isdisjoint, members)]:
                reach |= other
                family += members.pop(other)
        members[reach] = family
        seen |= own
    return list(members.values())


def _heads(families: list[list[str]]) -> dict[str, str]:
    return {term: family[0] for family in families for term in family}

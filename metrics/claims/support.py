"""Claims against the references' claims. Terms match as in SPICE, through WordNet's synonyms."""

from collections.abc import Iterable

from capscope.metrics.spice.graph import Graph, SceneTuple, pool, senses


class Support:
    """What one image's references claim."""

    def __init__(self, claims: Iterable[SceneTuple]) -> None:
        self._graph = Graph(pool(claims))

    def holds(self, claim: SceneTuple) -> bool:
        label = senses(claim[1]) if len(claim) > 1 else frozenset()
        return self._graph.holds(tuple(map(senses, claim[::2])), label)

    def scores(self, claims: Iterable[SceneTuple]) -> tuple[float | None, float | None, float]:
        """Precision, recall and F. The first two are None where a side claims nothing."""
        own = Graph(pool(claims))
        precision, recall = _share_held(own, self._graph), _share_held(self._graph, own)
        return (
            precision,
            recall,
            2 * precision * recall / (precision + recall) if precision and recall else 0.0,
        )


def _share_held(graph: Graph, by: Graph) -> float | None:
    held = [by.holds(nodes, label) for nodes, label, _ in graph.facts]
    return sum(held) / len(held) if held else None

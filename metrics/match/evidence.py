"""What the references say of a text, in four measures that do not depend on a run's other images."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from statistics import fmean

import numpy as np

from capscope.formats.text import words
from capscope.metrics.spice.graph import SceneTuple
from capscope.metrics.spice.scoring import References
from capscope.metrics.standard.meteor import Meteor
from capscope.metrics.standard.meteor_words import describe

MEASURES = ("spice", "meteor", "consensus", "meaning")
Vectors = Mapping[str, np.ndarray]
Parses = Mapping[str, Sequence[SceneTuple]]


def stems(text: str) -> list[str]:
    return [describe(word).stem for word in words(text)]


class Evidence:
    """One image's references. `rarity` gives a stem's inverse document frequency."""

    def __init__(
        self, references: Sequence[str], parses: Parses, rarity: Callable[[str], float], meanings: Vectors
    ) -> None:
        self._references, self._parses, self._rarity, self._meanings = references, parses, rarity, meanings
        self._graph = References(one for reference in references for one in parses[reference])

    def measures(self, text: str) -> list[float]:
        """In the order of `MEASURES`. Consensus is the mean tf-idf cosine of its stems with a reference's,
        and meaning that of the sentences' vectors, if there are any.
        """
        own = self._vector(text)
        cosines = [sum(value * other.get(stem, 0) for stem, value in own.items()) for other in self._vectors]
        meteor = Meteor(None).score(text, self._references)
        meaning = [
            float(self._meanings[text] @ self._meanings[one]) for one in self._references if self._meanings
        ]
        spice = self._graph.counts(self._parses[text]).f
        return [spice, meteor, fmean(cosines), *([fmean(meaning)] if meaning else [])]

    @cached_property
    def _vectors(self) -> list[dict[str, float]]:
        return list(map(self._vector, self._references))

    def _vector(self, text: str) -> dict[str, float]:
        weights = {stem: count * self._rarity(stem) for stem, count in Counter(stems(text)).items()}
        norm = math.hypot(*weights.values()) or 1
        return {stem: weight / norm for stem, weight in weights.items()}

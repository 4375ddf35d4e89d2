"""Which caption states which tuple, and the greedy choice of captions by the F-score that they promise."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from capscope.metrics.selection.signature import CURVE_SIZES
from capscope.metrics.spice.graph import SceneTuple, merge_objects, senses

MAX_CURVE_SIZE = CURVE_SIZES[-1]


class Selection(NamedTuple):
    """Captions' 0-based positions in the order of choosing. `order[:count]` is the subset.

    The order goes on past the subset, to 20 captions if so many have different tuples.
    """

    order: list[int]
    count: int  # type: ignore[assignment]  # hides tuple.count


class Coverage:
    """One image's distinct `tuples`, and `states`: a row for each caption and a column for each tuple."""

    def __init__(self, captions: Sequence[Sequence[SceneTuple]]) -> None:
        self._captions = captions
        stated = list(chain.from_iterable(captions))
        self.tuples = list(dict.fromkeys(stated))
        columns = dict(zip(self.tuples, range(len(self.tuples)), strict=True))
        self.states = np.zeros((len(captions), len(columns)))
        rows = np.repeat(np.arange(len(captions)), np.array(list(map(len, captions)), dtype=int))
        self.states[rows, list(map(columns.__getitem__, stated))] = 1

    def choose(self, chances: np.ndarray, reference_size: float) -> Selection:
        """Add the caption that gives the best expected F-score, again and again. Ties go to the earlier one.

        Args:
            chances: each tuple's probability of being in the references.
            reference_size: how many tuples the references have.
        """
        rows = self._first_copies()
        states = self.states[rows]
        # A column of what each tuple would add to the matches, and one of what it would add to the size.
        unsaid = np.column_stack([chances, np.ones(len(chances))])
        totals = np.array([0.0, max(reference_size, 1.0)])
        taken = np.zeros(len(rows))
        order: list[int] = []
        best, count = -1.0, 0
        while len(order) < min(len(rows), max(MAX_CURVE_SIZE, count + 1)):
            outcomes = states @ unsaid + totals
            halves = (outcomes[:, 0] / outcomes[:, 1]).round(12) - taken
            choice = halves.argmax()
            order.append(rows[choice])
            taken[choice], totals = np.inf, outcomes[choice]
            if halves[choice] > best:
                best, count = halves[choice], len(order)
            for column in states[choice].nonzero()[0].tolist():
                unsaid[self._alike.get(column, column)] = 0
        return Selection(order[: max(MAX_CURVE_SIZE, count)], count)

    def _first_copies(self) -> list[int]:
        firsts: dict[frozenset[SceneTuple], int] = {}
        for row, tuples in enumerate(self._captions):
            firsts.setdefault(frozenset(tuples), row)
        # A caption without tuples costs nothing and says nothing: it is chosen only for want of another.
        return [row for tuples, row in firsts.items() if tuples] or list(firsts.values())

    @cached_property
    def _alike(self) -> dict[int, list[int]]:
        """For a tuple that SPICE would merge with others, its own column and theirs."""
        node_of = merge_objects({word for scene_tuple in self.tuples for word in scene_tuple[::2]})
        groups = defaultdict(list)
        for column, scene_tuple in enumerate(self.tuples):
            groups[node_of[scene_tuple[0]], scene_tuple[1:2], *map(node_of.get, scene_tuple[2:])].append(
                column
            )
        alike: dict[int, list[int]] = {}
        for group in groups.values():
            # A node of the whole set may be a chain, such as wheel, bike, motorcycle, that a subset breaks.
            for one, other in combinations(group, 2):
                pairs = zip(self.tuples[one][::2], self.tuples[other][::2], strict=True)
                if not any(senses(a).isdisjoint(senses(b)) for a, b in pairs):
                    alike.setdefault(one, [one]).append(other)
                    alike.setdefault(other, [other]).append(one)
        return alike

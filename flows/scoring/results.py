"""What scoring gives."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from capscope.base.errors import InputError


@dataclass(frozen=True)
class ScoreResult:
    """Scores on pycocoevalcap's scale, where BLEU is at most 1 and CIDEr at most 10.

    Attributes:
        scores: those of all the samples together.
        images: by id, each image's scores. If any image has several samples, each score is a list.
        samples: the scores of each sample, in the order given.
        faults: why a metric that was asked for has no results.
        notes: what should stand beside the results, such as how far the judge's marks can be trusted.
    """

    scores: dict[str, float | None]
    signature: str
    images: dict[Any, dict[str, Any]] = field(repr=False)
    samples: list[dict[str, Any]] = field(repr=False)
    warnings: list[str] = field(default_factory=list, repr=False)
    faults: list[str] = field(default_factory=list, repr=False)
    notes: list[str] = field(default_factory=list, repr=False)

    def per_sample(self, metric: str) -> list[Any]:
        """One score of each sample, in the order given. It is None for a sample that has none."""
        if not any(metric in sample for sample in self.samples):
            names = dict.fromkeys(name for sample in self.samples for name in sample)
            raise InputError(f"the samples have no score {metric!r}; they have {', '.join(names)}")
        return [sample.get(metric) for sample in self.samples]


class Tally:
    """Gathers what each metric says of some samples."""

    def __init__(self, keys: Sequence[Hashable]) -> None:
        self._keys = keys
        self._rows: list[dict[str, Any]] = [{} for _ in keys]
        self.scores: dict[str, float | None] = {}
        self.signatures: list[str] = []
        self.faults: list[str] = []
        self.notes: list[str] = []

    def add(
        self,
        scores: Mapping[str, float | None],
        rows: Iterable[tuple[int, Mapping[str, Any]]],
        signature: str,
    ) -> None:
        """Each row comes with the place of its sample."""
        if taken := scores.keys() & self.scores.keys():
            raise InputError(f"two metrics give a score named {min(taken)}: rename your own")
        self.scores |= scores
        self.signatures.append(signature)
        for place, row in rows:
            self._rows[place] |= row

    def result(self, *, lists_unscored: bool) -> ScoreResult:
        grouped: dict[Hashable, list[dict[str, Any]]] = {}
        for key, row in zip(self._keys, self._rows, strict=True):
            grouped.setdefault(key, []).append(row)
        has_several = len(grouped) < len(self._rows)
        images = {
            key: _as_lists(rows) if has_several else rows[0]
            for key, rows in grouped.items()
            if lists_unscored or any(rows)
        }
        signature = "|".join(self.signatures)
        return ScoreResult(self.scores, signature, images, self._rows, faults=self.faults, notes=self.notes)


def _as_lists(rows: list[dict[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}

"""Two runs on the images that they share: paired differences, and the images that changed most."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from capscope.formats.errors import InputError
from capscope.metrics.standard.cider import cider_scores
from capscope.warehouse.connection import Snapshot, fetch
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.resampling import Figures, interval
from capscope.warehouse.work import connect_run, query_in_batches

_SCORES = dict.fromkeys(("cider", "spice", "bleu_4", "rouge_l"), "image_scores")
_IMAGES = """
select image_id, references_hash, best_caption,
    list_transform(reference_list, lambda one: one.caption) as texts
from staging.stg_images
"""
# Parallel sums of equal numbers differ in their last bits.
_DECIMALS = 11


@dataclass(frozen=True)
class Comparison:
    """Every difference is the second run's value minus the first's."""

    a: str
    b: str
    shared_image_count: int
    resamples: int
    seed: int
    warnings: list[str]
    metrics: list[dict[str, Any]]
    changed_by: str
    changed_images: list[dict[str, Any]]


class _Side:
    """One of the runs. CIDEr's document frequencies must come from the same images on both sides."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.record = snapshot, snapshot.records[0]
        with connect_run(snapshot, _IMAGES) as connection:
            self.images = {row["image_id"]: row for row in fetch(connection, _IMAGES)}
        self._cider: dict[str, float] = {}

    def figures(self, shared: list[str]) -> Figures:
        figures = Figures(self.snapshot, self.snapshot.declarations(), shared)
        if len(self.images) > len(shared) and self.record.signatures.get("cider", "").endswith("corpus:own"):
            rows = [self.images[image] for image in shared if self.images[image]["texts"]]
            scores = cider_scores([row["best_caption"] for row in rows], [row["texts"] for row in rows])
            self._cider = {row["image_id"]: one for row, one in zip(rows, scores.tolist(), strict=True)}
            figures.replace(("image_scores", '"cider"'), self._cider)
        return figures

    def measures(self) -> dict[str, str]:
        """The columns that images can be ordered by, each with its view."""
        declared = self.snapshot.catalogue.declarations.values()
        shown = {c.name: one.view_of(c) for one in declared for c in one.columns if c.shown and c.is_number}
        return (
            {name: view for name, view in shown.items() if view}
            | _SCORES
            | {"caption_count": "image_analysis"}
        )

    def values(self, measure: str) -> dict[str, float]:
        """Of each image that has one. A caption's column gives its mean."""
        if measure == "cider" and self._cider:
            return self._cider
        query = (
            f'select image_id, avg("{measure}"::double) as value from {self.measures()[measure]} group by 1'
        )
        [table] = query_in_batches(self.snapshot, query)
        return {row["image_id"]: row["value"] for row in table.to_pylist() if row["value"] is not None}


def compare_runs(
    warehouse: Warehouse, a: str, b: str, *, by: str | None, top: int, resamples: int, seed: int
) -> Comparison:
    snapshot = Snapshot.take(warehouse, [a, b])
    first, second = _Side(snapshot.of(a)), _Side(snapshot.of(b))
    measures = [name for name in first.measures() if name in second.measures()]
    if by is not None and by not in measures:
        raise InputError(f"--by {by}: choose one of {', '.join(sorted(measures))}")
    if not (shared := sorted(first.images.keys() & second.images.keys())):
        examples = " and ".join(repr(min(side.images, default="none")) for side in (first, second))
        raise InputError(f"runs {a!r} and {b!r} share no image; their ids are like {examples}")
    metrics = _paired_differences(snapshot, (first, second), shared, resamples, seed)
    by = by or ("cider" if any(metric["metric"] == "cider" for metric in metrics) else "caption_count")
    warnings, changed = _warnings(first, second, shared), _most_changed(first, second, by)[:top]
    return Comparison(a, b, len(shared), resamples, seed, warnings, metrics, by, changed)


def _warnings(first: _Side, second: _Side, shared: list[str]) -> list[str]:
    records = first.record, second.record
    warnings = [f"run {one.run!r} is {one.status}" for one in records if one.status != "complete"]
    if count := sum(
        first.images[i]["references_hash"] != second.images[i]["references_hash"] for i in shared
    ):
        warnings.append(f"{count:,} of the shared images have other references in one run than in the other")
    own, other = (record.signatures for record in records)
    if differing := sorted(name for name in own.keys() & other.keys() if own[name] != other[name]):
        warnings.append(f"the runs' signatures differ for {', '.join(differing)}")
    own, other = (
        {finding.name: one.name for one in side.snapshot.declarations() for finding in one.findings}
        for side in (first, second)
    )
    if differing := sorted(name for name in own.keys() & other.keys() if own[name] != other[name]):
        warnings.append(f"another analysis gives {', '.join(differing)} in one run than in the other")
    return warnings


def _paired_differences(
    snapshot: Snapshot, sides: tuple[_Side, _Side], shared: list[str], resamples: int, seed: int
) -> list[dict[str, Any]]:
    figures = [side.figures(shared) for side in sides]
    values, drawn = [one.estimates() for one in figures], [one.resampled(resamples, seed) for one in figures]
    with snapshot.connect(["staging.stg_finding_catalogue", "parts.figures"]) as connection:
        query = "select finding, label, unit, topic from staging.stg_finding_catalogue order by position"
        catalogue, stored = fetch(connection, query), fetch(connection, "from parts.figures")
    for side, own in zip(sides, values, strict=True):
        # A user's figure of a whole run can be compared only where the run is just the shared images.
        added = {finding["name"] for one in side.record.analyses for finding in one["findings"]} - own.keys()
        if len(side.images) == len(shared):
            own |= {
                r["finding"]: r["value"]
                for r in stored
                if r["run"] == side.record.run and r["finding"] in added
            }
    metrics = []
    for row in catalogue:
        name = row.pop("finding")
        if name not in values[0] or name not in values[1]:
            continue
        difference = round(values[1][name] - values[0][name], _DECIMALS) + 0.0
        differences = None
        if name in drawn[0] and name in drawn[1]:
            differences = (drawn[1][name] - drawn[0][name]).round(_DECIMALS) + 0.0
        low, high = interval(differences)
        metrics.append(
            {"metric": name, "a": values[0][name], "b": values[1][name], "difference": difference}
            | {"low": low, "high": high, "p_value": _p_value(difference, differences), **row}
        )
    return metrics


def _p_value(difference: float, differences: np.ndarray | None) -> float | None:
    """Two-sided: how often resampling alone moves the difference by as much as its size."""
    if differences is None or not len(differences := differences[~np.isnan(differences)]):
        return None
    return float((1 + (np.abs(differences - difference) >= abs(difference)).sum()) / (1 + len(differences)))


def _most_changed(first: _Side, second: _Side, measure: str) -> list[dict[str, Any]]:
    a, b = first.values(measure), second.values(measure)
    if not a or not b:
        raise InputError(f"--by {measure}: the runs do not both have it, as when it needs references")
    changed = [image for image in a.keys() & b.keys() if abs(b[image] - a[image]) > 1e-12]
    return [
        {"image_id": image, "a": a[image], "b": b[image], "difference": b[image] - a[image]}
        | {
            "caption_a": first.images[image]["best_caption"],
            "caption_b": second.images[image]["best_caption"],
        }
        for image in sorted(changed, key=lambda image: (-abs(b[image] - a[image]), image))
    ]

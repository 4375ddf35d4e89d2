"""Two runs on the images that they share: paired differences, and the images that changed most."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from capscope.formats.errors import InputError
from capscope.metrics.standard.cider import cider_scores
from capscope.warehouse import resampling
from capscope.warehouse.batches import query_in_batches
from capscope.warehouse.connection import Connection, connect, fetch
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.views import read_sql
from capscope.warehouse.work import needed_query

IMAGE_METRICS = ("cider", "spice", "spice_all", "spice_selected", "bleu_4", "rouge_l", "caption_count")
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


def compare_runs(
    warehouse: Warehouse, a: str, b: str, *, by: str | None, top: int, resamples: int, seed: int
) -> Comparison:
    if by is not None and by not in IMAGE_METRICS:
        raise InputError(f"--by {by}: choose one of {', '.join(IMAGE_METRICS)}")
    with connect(warehouse, [a]) as first, connect(warehouse, [b]) as second:
        sides = first, second
        references = [
            dict(side.sql("select image_id, references_hash from staging.stg_images").fetchall())
            for side in sides
        ]
        shared = sorted(references[0].keys() & references[1].keys())
        if not shared:
            examples = " and ".join(repr(min(ids, default="none")) for ids in references)
            raise InputError(f"runs {a!r} and {b!r} share no image; their ids are like {examples}")
        warnings = _warnings(sides, shared, references)
        for run, side, own in zip((a, b), sides, references, strict=True):
            [terms] = query_in_batches(warehouse, run, read_sql("queries/image_terms"))
            resampling.load_image_terms(side, terms, shared)
            if len(own) > len(shared):
                _rescore_cider(side, shared)
        metrics = _paired_differences(first, second, len(shared), resamples, seed)
        by = by or ("cider" if any(metric["metric"] == "cider" for metric in metrics) else "caption_count")
        if not all(side.sql(f"from image_terms where {by} is not null limit 1").fetchall() for side in sides):
            raise InputError(f"--by {by}: the runs do not both have it, since it needs references")
        changed = _most_changed(first, second, by, top)
    return Comparison(a, b, len(shared), resamples, seed, warnings, metrics, by, changed)


def _warnings(
    sides: tuple[Connection, ...], shared: list[str], references: list[dict[str, str]]
) -> list[str]:
    runs = [fetch(side, "select run, status, signatures from parts.run_records")[0] for side in sides]
    warnings = [f"run {run['run']!r} is {run['status']}" for run in runs if run["status"] != "complete"]
    if count := sum(references[0][image] != references[1][image] for image in shared):
        warnings.append(f"{count:,} of the shared images have other references in one run than in the other")
    first, second = (json.loads(run["signatures"]) for run in runs)
    if differing := sorted(name for name in first.keys() & second.keys() if first[name] != second[name]):
        warnings.append(f"the runs' signatures differ for {', '.join(differing)}")
    return warnings


def _rescore_cider(side: Connection, shared: list[str]) -> None:
    """CIDEr's document frequencies must come from the same images on both sides."""
    [(has_own_frequencies,)] = side.sql(
        "select (signatures->>'cider') like '%corpus:own' from parts.run_records"
    ).fetchall()
    if not has_own_frequencies:
        return
    rows = fetch(side, f"from ({needed_query('standard_scores')}) semi join image_terms using (image_id)")
    scores = cider_scores([row["best_caption"] for row in rows], [row["reference_texts"] for row in rows])
    ids = pa.array([row["image_id"] for row in rows], pa.string())
    side.register("rescored", pa.table({"image_id": ids, "cider": scores}))
    side.execute(
        "update image_terms as terms set cider = new.cider from rescored as new "
        "where terms.image_id = new.image_id"
    )


def _paired_differences(
    first: Connection, second: Connection, image_count: int, resamples: int, seed: int
) -> list[dict[str, Any]]:
    values = [resampling.estimates(side, image_count) for side in (first, second)]
    drawn = [resampling.resampled(side, image_count, resamples, seed) for side in (first, second)]
    metrics = []
    for row in fetch(
        first, "select finding, label, unit, topic from staging.stg_finding_catalogue order by position"
    ):
        name = row.pop("finding")
        if name not in values[0] or name not in values[1]:
            continue
        difference = round(values[1][name] - values[0][name], _DECIMALS) + 0.0
        differences = None
        if name in drawn[0] and name in drawn[1]:
            differences = (drawn[1][name] - drawn[0][name]).round(_DECIMALS) + 0.0
        low, high = resampling.interval(differences)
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


def _most_changed(first: Connection, second: Connection, metric: str, top: int) -> list[dict[str, Any]]:
    values = (
        f"select image_id, {metric} as value, best_caption "
        "from image_terms join staging.stg_images using (image_id)"
    )
    first.register("other", second.sql(values).to_arrow_table())
    return fetch(
        first,
        "select image_id, own.value as a, other.value as b, b - a as difference, "
        "own.best_caption as caption_a, other.best_caption as caption_b "
        f"from ({values}) as own join other using (image_id) where abs(difference) > 1e-12 "
        "order by abs(difference) desc, image_id limit ?",
        [top],
    )

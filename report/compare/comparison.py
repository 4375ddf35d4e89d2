"""Any number of runs on the images that they share: a table, its tests, and the images that differ most."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from capscope.analyses.finding import Finding
from capscope.base.errors import InputError
from capscope.base.wording import listed
from capscope.report.compare import choices, fairness, tables
from capscope.report.compare.scores import Group, Row, Table
from capscope.report.compare.side import Side
from capscope.report.relevance import PLAIN_LABELS, leading_kind, merits
from capscope.warehouse.connection import Snapshot, fetch
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.own_parts import with_own_parts
from capscope.warehouse.picking import pick_runs
from capscope.warehouse.resampling import RESAMPLES, interval

_THREADS = 2


@dataclass(frozen=True)
class Comparison:
    """Its fields are the keys of the command's JSON.

    Attributes:
        a: with `b`, the pair whose images `changed_images` lists. Every difference there is b minus a.
        metrics: of two runs, each finding's paired difference, whose p-value is not corrected.
        runs: each with its labels and its own number of images.
        columns: the table's metrics. One that is not `is_ranked` rests on other truth in one run than in
            another, or was not checked on such texts, and has no best and no difference.
        groups: the table's parts: all the shared images, then those of each value of `split_by`.
        scores: the table's cells, each tested against the baseline or the best, and corrected.
        ties: the pairs of runs that no test tells apart.
    """

    a: str
    b: str
    shared_image_count: int
    resamples: int
    seed: int
    warnings: list[str]
    metrics: list[Row] = field(repr=False)
    changed_by: str
    changed_images: list[Row] = field(repr=False)
    runs: list[Row] = field(repr=False)
    baseline: str | None
    split_by: str | None
    columns: list[Row] = field(repr=False)
    groups: list[Row] = field(repr=False)
    scores: list[Row] = field(repr=False)
    test_count: int
    ties: list[list[str]]

    def table(self, form: str = "markdown") -> str:
        """As csv, markdown or latex."""
        if form.lower() not in tables.WRITERS:
            raise InputError(f"there is no format {form!r}; choose one of {', '.join(tables.WRITERS)}")
        return tables.WRITERS[form.lower()](self)

    def _repr_markdown_(self) -> str:
        return self.table()


def compare_runs(
    warehouse: Warehouse,
    *runs: str,
    by: str | None = None,
    baseline: str | None = None,
    metrics: Sequence[str] = (),
    top: int = 10,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Comparison:
    """Runs are names or patterns. `by` is a measure to order images by, or metadata to split the table by."""
    names = pick_runs(warehouse, runs, baseline)
    if len(names) < 2 and len(runs) < 2:
        raise InputError(
            f"name at least two runs, or a pattern that matches them; this is only {listed(names)}"
        )
    sides = open_sides(warehouse, names * 2 if len(names) == 1 else names)
    return compare_sides(
        sides,
        by=by,
        baseline=baseline,
        metrics=metrics,
        top=top,
        resamples=resamples,
        seed=seed,
        lists_all=len(sides) == 2 and not metrics,
    )


def open_sides(warehouse: Warehouse, names: Sequence[str]) -> list[Side]:
    snapshot = Snapshot.take(warehouse, names)
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(lambda name: Side(with_own_parts(warehouse, snapshot.of(name))), names))


def compare_sides(
    sides: Sequence[Side],
    *,
    by: str | None,
    baseline: str | None,
    metrics: Sequence[str],
    top: int,
    resamples: int = RESAMPLES,
    seed: int = 0,
    lists_all: bool = False,
) -> Comparison:
    """With `lists_all`, `metrics` of the result has every finding, and not only the table's."""
    names, shared = [side.record.run for side in sides], choices.shared_images(sides)
    measure, split_by = (by, None) if by is None or by in choices.common_measures(sides) else (None, by)
    parts, warnings = choices.groups_by(sides, split_by, shared) if split_by else ({}, [])
    known = choices.known_findings(sides)
    chosen = choices.chosen_metrics(sides, metrics)
    with ThreadPoolExecutor(_THREADS) as pool:
        figures = list(pool.map(lambda side: side.figures(shared, known if lists_all else chosen), sides))
    groups = [Group(None, figures, resamples, seed)]
    groups += [
        Group(name, [one.among(places) for one in figures], resamples, seed) for name, places in parts.items()
    ]
    whole = groups[0]
    warnings = [
        *fairness.differences_of_setup(sides, shared),
        *warnings,
        *_add_stored(sides, whole, chosen, known),
    ]

    findings = [known[name] for name in chosen if any(name in own for own in whole.values)]
    if not findings:
        raise InputError(f"the runs have no value of {listed(chosen)} on their shared images")
    table = Table(
        names,
        findings,
        groups,
        None if baseline is None else names.index(baseline),
        fairness.footings(sides, shared),
    )
    table.test(resamples, seed, fairness.defined_differently(sides))
    measure, first, second = _pair_to_show(sides, table, measure)
    return Comparison(
        a=names[first],
        b=names[second],
        shared_image_count=len(shared),
        resamples=resamples,
        seed=seed,
        warnings=warnings,
        metrics=_paired(sides, table, known) if len(sides) == 2 else [],
        changed_by=measure,
        changed_images=_most_changed(sides[first], sides[second], measure, shared)[:top] if top else [],
        runs=[_described(side) for side in sides],
        baseline=baseline,
        split_by=split_by and split_by.removeprefix(choices.METADATA),
        columns=[
            _column(one, is_added=any(one.name in side.added for side in sides))
            | {"is_ranked": table.is_ranked(one.name)}
            for one in findings
        ],
        groups=[{"group": group.name, "image_count": group.image_count} for group in groups],
        scores=table.cells(),
        test_count=len(table.p_values),
        ties=table.ties(),
    )


def _described(side: Side) -> Row:
    return {"run": side.record.run, "labels": side.record.labels, "image_count": len(side.images)}


def _column(finding: Finding, *, is_added: bool) -> Row:
    """Papers print a fraction that measures quality times 100."""
    is_scaled = finding.unit == "score" and finding.better and finding.topic != "Diversity" and not is_added
    described = {key: getattr(finding, key) for key in ("label", "unit", "topic", "better", "meaning")}
    described["label"] = PLAIN_LABELS.get(finding.name, finding.label)
    return {"metric": finding.name, **described, "paper_scale": 100 if is_scaled else 1}


def _add_stored(
    sides: Sequence[Side], whole: Group, chosen: list[str], known: dict[str, Finding]
) -> list[str]:
    """A figure that is no sum over images can be compared only where the run is just the shared images."""
    lost: dict[str, None] = {}
    for side, values in zip(sides, whole.values, strict=True):
        stored = {name: side.stored[name] for name in chosen if name in side.stored and name in side.findings}
        stored = {name: value for name, value in stored.items() if not side.formulas[name].has_interval}
        if len(side.images) == whole.image_count:
            values |= stored
        else:
            lost |= dict.fromkeys(known[name].label for name in stored)
    warning = (
        f"a run that has more than the shared images is given no {listed(lost, 'or')}: that needs a whole run"
    )
    return [warning] * bool(lost)


def _paired(sides: Sequence[Side], table: Table, known: dict[str, Finding]) -> list[Row]:
    query = "select finding from staging.stg_finding_catalogue order by position"
    with sides[0].snapshot.connect(["staging.stg_finding_catalogue"]) as connection:
        order = [row["finding"] for row in fetch(connection, query)]
    whole = table.groups[0]
    rows, (a, b) = [], whole.values
    for name in (name for name in order if name in a and name in b):
        difference, drawn = whole.difference(name, 0, 1) if table.is_ranked(name) else (None, None)
        low, high = interval(drawn)
        rows.append(
            {"metric": name, "a": a[name], "b": b[name], "difference": difference, "low": low, "high": high}
            | {"p_value": _p_value(difference, drawn)}
            | {key: getattr(known[name], key) for key in ("label", "unit", "topic")}
        )
    return rows


def _p_value(difference: float | None, differences: np.ndarray | None) -> float | None:
    """Two-sided: how often resampling alone moves the difference by as much as its size."""
    if (
        difference is None
        or differences is None
        or not len(differences := differences[~np.isnan(differences)])
    ):
        return None
    return float((1 + (np.abs(differences - difference) >= abs(difference)).sum()) / (1 + len(differences)))


def _pair_to_show(sides: Sequence[Side], table: Table, measure: str | None) -> tuple[str, int, int]:
    """Of more than two runs: the baseline or the runner-up, then the best of the others."""
    kind, values = leading_kind({side.kind for side in sides}), table.groups[0].values
    usual = merits("single" if kind == "dense" else kind)
    having = (column for name, column in usual.items() if all(name in side.stored for side in sides))
    measure = measure or next(having, "caption_count")
    if len(sides) == 2:
        return measure, 0, 1
    preferred = sorted(table.findings, key=lambda one: (one.name not in merits(kind), not one.better))
    usable = (
        one for one in preferred if table.is_ranked(one.name) and all(one.name in own for own in values)
    )
    lead = next(usable, None)
    sign = 1 if lead and lead.better == "lower" else -1
    order = sorted(range(len(sides)), key=lambda run: sign * values[run][lead.name] if lead else run)
    best = next(run for run in order if run != table.baseline)
    return measure, order[1] if table.baseline is None else table.baseline, best


def _most_changed(first: Side, second: Side, measure: str, shared: list[str]) -> list[Row]:
    a, b = first.values(measure), second.values(measure)
    if not a or not b:
        raise InputError(f"--by {measure}: the runs do not both have it, as when it needs references")
    changed = [image for image in shared if image in a and image in b and abs(b[image] - a[image]) > 1e-12]
    return [
        {"image_id": image, "a": a[image], "b": b[image], "difference": b[image] - a[image]}
        | {
            "caption_a": first.images[image]["best_caption"],
            "caption_b": second.images[image]["best_caption"],
        }
        for image in sorted(changed, key=lambda image: (-abs(b[image] - a[image]), image))
    ]

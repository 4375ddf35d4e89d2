"""One run, or several on the images that they share: a table, its tests, and the images that differ most."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from capscope.analyses.finding import Finding
from capscope.base.errors import InputError
from capscope.base.wording import listed
from capscope.report.compare import choices, fairness, tables
from capscope.report.compare.scores import Group, Row, Table
from capscope.report.compare.side import Side
from capscope.report.compare.signatures import signatures_of
from capscope.report.compare.verdict import against_baseline, verdicts
from capscope.report.relevance import leading_kind, merits
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.declared_views import by_topic
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.picking import axis_of, pick_series
from capscope.warehouse.resampling import RESAMPLES

_THREADS = 2


@dataclass(frozen=True)
class Comparison:
    """Its fields are the keys of the command's JSON. Of one run, all that needs a second is empty or null.

    Attributes:
        a: with `b`, the pair whose images `changed_images` lists. Every difference there is b minus a.
        metrics: of two runs, each finding's difference. A column's p-value is its cell's, and any other is
            corrected for all the findings.
        runs: each with its labels and its own number of images.
        columns: the table's metrics. One that is not `is_ranked` rests on other truth in one run than in
            another, or was not checked on such texts, and has no best and no difference.
        groups: the table's parts: all the shared images, then those of each value of `split_by`.
        scores: the table's cells, each tested against the baseline or the best, and corrected.
        ties: the pairs of runs that no test tells apart.
        verdicts: for each question, the `metric` that decides it, the runs that are `best`, a `sentence`, and
            a `headline` that says the same in a few words.
        is_worse: whether a run is worse than the baseline beyond chance. None without a baseline, or where
            some run could not be tested at all.
        regressions: the cells of `scores` that make it so.
        has_several_captions: whether an image has more than one, so that a column's `of_captions` matters.
        has_chosen_columns: whether the metrics were asked for, and are not the usual ones.
        axis: the label whose numbers the runs' curve goes by, if they have one.
        signatures: each `signature` that the columns rest on, with its `name`, `metrics` and `runs`.
    """

    a: str
    b: str
    shared_image_count: int
    resamples: int
    seed: int
    warnings: list[str]
    notes: list[str]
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
    verdicts: list[Row]
    is_worse: bool | None
    regressions: list[Row] = field(repr=False)
    has_several_captions: bool = field(repr=False)
    has_chosen_columns: bool = field(repr=False)
    axis: str | None = field(repr=False)
    signatures: list[Row] = field(repr=False)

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
    if not runs:
        raise InputError("name a run, or a pattern that matches some")
    names, axis = pick_series(warehouse, runs, baseline)
    is_control = len(names) == 1 and runs.count(names[0]) > 1  # a run against itself, as asked
    if baseline is not None and len(names) == 1 and not is_control:
        raise InputError(f"--baseline {baseline} is the only run here: name another to set against it")
    sides = open_sides(warehouse, names * 2 if is_control else names)
    comparison, _ = compare_sides(
        sides,
        by=by,
        baseline=baseline,
        metrics=metrics,
        top=top,
        resamples=resamples,
        seed=seed,
        lists_all=len(sides) == 2 and not metrics,
        axis=axis,
    )
    if by and not sides[1:] and not comparison.split_by:
        comparison.warnings.append(f"--by {by} orders images, which `report` shows and this table does not")
    return comparison


def open_sides(warehouse: Warehouse, names: Sequence[str]) -> list[Side]:
    snapshot = Snapshot.take(warehouse, names)
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(Side, map(snapshot.of, names)))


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
    further: Collection[str] = (),
    axis: str | None = None,
) -> tuple[Comparison, Group]:
    """Also returns each run's figures on the table's images, with the `further` findings among them.

    With `lists_all`, `metrics` of the result has every finding, and not only the table's.
    """
    names, (shared, unscored) = [side.record.run for side in sides], choices.scored_images(sides)
    measure, split_by = choices.measure_or_metadata(sides, by)
    parts, warnings = choices.groups_by(sides, split_by, shared) if split_by else ({}, [])
    known = choices.known_findings(sides)
    chosen = choices.chosen_metrics(sides, metrics)
    wanted = _with_companions([*chosen, *further], known)
    with ThreadPoolExecutor(_THREADS) as pool:
        sums = list(pool.map(lambda side: side.sums(shared, known if lists_all else wanted), sides))
        others, lost = zip(*pool.map(lambda side: side.others(shared, wanted), sides), strict=True)
    groups = [whole := Group(None, sums, resamples, seed)]
    groups += [
        Group(name, [one.among(places) for one in sums], resamples, seed) for name, places in parts.items()
    ]
    for figures, more in zip(whole.figures, others, strict=True):
        figures |= more
    warnings = [*unscored, *fairness.differences_of_setup(sides, shared, whole.figures), *warnings]
    if labels := dict.fromkeys(one.label for own in lost for one in own):
        which = "a run that has more than the shared images" if sides[1:] else "a part of a run"
        warnings.append(f"{which} is given no {listed(labels, 'or')}: that needs a whole run")

    findings = [known[name] for name in chosen if any(name in own for own in whole.figures)]
    if not findings:
        where = "on the runs' shared images" if sides[1:] else f"in run {names[0]!r}"
        raise InputError(f"there is no value of {listed(chosen)} {where}")
    table = Table(
        names,
        findings,
        groups,
        None if baseline is None else names.index(baseline),
        fairness.footings(sides, shared),
        known,
    )
    table.test(resamples, seed, fairness.defined_differently(sides), with_further=lists_all)
    found = verdicts(table, sides, leading_kind({side.kind for side in sides}))
    is_worse, regressions = against_baseline(table, sides, resamples)
    measure, first, second = _pair_to_show(sides, table, measure, found)
    changed = _most_changed(sides[first], sides[second], measure, shared) if top and sides[1:] else []
    comparison = Comparison(
        a=names[first],
        b=names[second],
        shared_image_count=len(shared),
        resamples=resamples,
        seed=seed,
        warnings=warnings,
        notes=notes_of(sides, chosen),
        metrics=_differences(table, known if lists_all else chosen) if len(sides) == 2 else [],
        changed_by=measure,
        changed_images=changed[:top],
        runs=[_described(side) for side in sides],
        baseline=baseline,
        split_by=split_by and split_by.removeprefix(choices.METADATA),
        columns=[_column(table, one, is_added=any(one.name in s.added for s in sides)) for one in findings],
        groups=[{"group": group.name, "image_count": group.image_count} for group in groups],
        scores=table.cells(),
        test_count=len(table.p_values),
        ties=table.ties(),
        verdicts=found,
        is_worse=is_worse,
        regressions=regressions,
        has_several_captions=any(side.shape.has_several for side in sides),
        has_chosen_columns=bool(metrics),
        axis=axis or axis_of([side.record.labels for side in sides]),
        signatures=signatures_of(sides, [one.name for one in findings], whole.figures),
    )
    return comparison, whole


def _with_companions(names: Sequence[str], known: dict[str, Finding]) -> set[str]:
    """With the findings that weigh them, explain them, or count what they leave out."""
    own = [known[name] for name in names]
    companions = [name for one in own for name in (one.counterweight, *(one.caveat or ())[:1])]
    return {*names, *companions, *(name for name, one in known.items() if one.warning)}


def notes_of(sides: Sequence[Side], metrics: Collection[str] | None = None) -> list[str]:
    """Those of the analyses that give these metrics, or of all. One that not every run has names its runs."""
    runs_of: dict[str, dict[str, None]] = defaultdict(dict)
    for side in sides:
        for declared in side.snapshot.declarations():
            is_wanted = metrics is None or any(one.name in metrics for one in declared.findings)
            if is_wanted and (note := side.record.notes.get(declared.name)):
                runs_of[note][side.record.run] = None
    count = len({side.record.run for side in sides})
    return [note if len(runs) == count else f"in {listed(runs)}, {note}" for note, runs in runs_of.items()]


def _described(side: Side) -> Row:
    return {"run": side.record.run, "labels": side.record.labels, "image_count": len(side.images)}


def _column(table: Table, finding: Finding, *, is_added: bool) -> Row:
    """Papers print a fraction that measures quality times 100."""
    is_scaled = finding.unit == "score" and finding.better and not is_added
    name, whole, is_ranked = finding.name, table.whole, table.is_ranked(finding.name)
    return {
        "metric": name,
        "label": finding.plain_label or finding.label,
        **{key: getattr(finding, key) for key in ("unit", "topic", "better", "meaning", "of_captions")},
        "paper_scale": finding.paper_scale or (100 if is_scaled else 1),
        "is_ranked": is_ranked,
        "image_count": min(own[name].image_count for own in whole.figures if name in own),
        "has_too_few_images": whole.has_too_few(name),
        "is_traded": is_ranked and table.outweighing(whole, finding, whole.ranking(finding)) is not None,
    }


def _differences(table: Table, names: Collection[str]) -> list[Row]:
    rows, (a, b) = [], table.whole.figures
    p_values = {**table.further_p_values, **table.p_values}
    for one in by_topic(table.known[name] for name in names if name in a and name in b):
        name, is_ranked = one.name, table.is_ranked(one.name)
        difference, low, high = table.whole.difference(name, 0, 1) if is_ranked else (None, None, None)
        rows.append(
            {"metric": name, "a": a[name].value, "b": b[name].value, "difference": difference}
            | {"low": low, "high": high, "p_value": p_values.get((None, name, (0, 1))) if is_ranked else None}
            | {key: getattr(one, key) for key in ("label", "unit", "topic", "of_captions")}
            | {"image_count": min(a[name].image_count, b[name].image_count)}
        )
    return rows


def _pair_to_show(
    sides: Sequence[Side], table: Table, measure: str | None, found: list[Row]
) -> tuple[str, int, int]:
    """Of more than two runs: the baseline or the runner-up, then the best of the others."""
    kind = leading_kind({side.kind for side in sides})
    # The list shows each image's best caption, so it goes by a measure of that.
    usual = merits(table.known.values(), "single" if kind == "dense" else kind)
    having = (one.measure for one in usual if all(one.name in side.stored for side in sides))
    measure = measure or next(having, "caption_count")
    if len(sides) <= 2:
        return measure, 0, len(sides) - 1
    ranked = table.whole.ranking(table.known[found[0]["metric"]]) if found else []
    order = list(dict.fromkeys([*ranked, *range(len(sides))]))
    best = next(run for run in order if run != table.baseline)
    return measure, order[1] if table.baseline is None else table.baseline, best


def _most_changed(first: Side, second: Side, measure: str, shared: list[str]) -> list[Row]:
    a, b = first.values(measure), second.values(measure)
    changed = [image for image in shared if image in a and image in b and abs(b[image] - a[image]) > 1e-12]
    return [
        {"image_id": image, "a": a[image], "b": b[image], "difference": b[image] - a[image]}
        | {
            "caption_a": first.images[image]["best_caption"],
            "caption_b": second.images[image]["best_caption"],
        }
        for image in sorted(changed, key=lambda image: (-abs(b[image] - a[image]), image))
    ]

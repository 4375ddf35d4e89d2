"""What makes a comparison of runs unfair: the metrics that rank no run, and warnings that name the runs."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from capscope.analyses.builtin.judge_kept import NOTE as CHOSEN_BY_IT
from capscope.analyses.inputs import INPUTS
from capscope.base.wording import listed
from capscope.report.compare.side import Side
from capscope.report.compare.signatures import footing
from capscope.warehouse.resampling import Figure

_TRUTHS = [need for need, one in INPUTS.items() if one.compared_by]


def footings(sides: Sequence[Side], shared: list[str]) -> dict[str, list[Hashable]]:
    """By finding, what each run's value rests on. Only runs on one footing can be tested or ranked."""
    found: dict[str, list[Hashable]] = defaultdict(lambda: [None] * len(sides))
    is_unchecked = any(side.has_paragraphs for side in sides)
    for place, side in enumerate(sides):
        truths = {need: hash(tuple(side.images[image][need] for image in shared)) for need in _TRUTHS}
        for declared in side.snapshot.declarations():
            # A measure by which a run's captions were chosen is bound to favour them.
            is_circular = side.record.notes.get(declared.name) == CHOSEN_BY_IT
            for one in declared.findings:
                needs = {*one.needs, *(declared.needs if declared.is_added else ())}
                own = footing(side, declared, one), *(truths[need] for need in _TRUTHS if need in needs)
                stands_alone = is_circular or (is_unchecked and not one.ranks_paragraphs)
                found[one.name][place] = place if stands_alone else own
    return found


def defined_differently(sides: Sequence[Side]) -> set[str]:
    formulas = defaultdict(set)
    for finding in (one for side in sides for one in side.findings.values()):
        formulas[finding.name].add((finding.formula, finding.source))
    return {name for name, each in formulas.items() if len(each) > 1}


def differences_of_setup(
    sides: Sequence[Side], shared: list[str], figures: Sequence[Mapping[str, Figure]]
) -> Iterator[str]:
    yield from (f"run {s.record.run!r} is {s.record.status}" for s in sides if s.record.status != "complete")
    common = len(set.intersection(*({*side.images} for side in sides)))
    if (most := max(len(side.images) for side in sides)) > common:
        fewest = min(sides, key=lambda side: len(side.images))
        yield (
            f"the runs have up to {most:,} images and share {common:,}; "
            f"{fewest.record.run!r} has the fewest, {len(fewest.images):,}"
        )
    for need in _TRUTHS:
        truth = {s.record.run: tuple(s.images[image][need] for image in shared) for s in sides}
        if count := sum(len({*each}) > 1 for each in zip(*truth.values(), strict=True)):
            camps = _camps(truth)
            yield f"{count:,} of the shared images have other {need} in one run than in another: {camps}"
    yield from _left_out(sides, figures)
    for camps, names in _disputes(sides, lambda side: side.record.signatures).items():
        yield f"the runs' signatures differ for {', '.join(names)}: {camps}"
    for camps, names in _disputes(sides, _analyses_by_finding).items():
        yield f"another analysis gives {', '.join(names)} in one run than in another: {camps}"


def _left_out(sides: Sequence[Side], figures: Sequence[Mapping[str, Figure]]) -> Iterator[str]:
    """The warnings of the findings themselves, on the images of the table."""
    runs_of: dict[str, dict[str, None]] = defaultdict(dict)
    for side, own in zip(sides, figures, strict=True):
        values = {name: one.value for name, one in own.items()}
        for warning in (text for one in side.snapshot.declarations() for text in one.warnings(values)):
            runs_of[warning][side.record.run] = None
    for warning, runs in runs_of.items():
        is_of_all = len(runs) == len({side.record.run for side in sides})
        yield warning if is_of_all else f"in {listed(map(repr, runs))}, {warning}"


def _analyses_by_finding(side: Side) -> dict[str, str]:
    return {
        finding.name: f"{one.name} {one.is_added}"
        for one in side.snapshot.declarations()
        for finding in one.findings
    }


def _disputes(sides: Sequence[Side], facts_of: Callable[[Side], dict[str, str]]) -> dict[str, list[str]]:
    facts, disputes = {side.record.run: facts_of(side) for side in sides}, defaultdict(list)
    for name in sorted(set().union(*facts.values())):
        stated = {run: own[name] for run, own in facts.items() if name in own}
        if len({*stated.values()}) > 1:
            disputes[_camps(stated)].append(name)
    return disputes


def _camps(stated: Mapping[str, Hashable]) -> str:
    camps = defaultdict(list)
    for run, fact in stated.items():
        camps[fact].append(repr(run))
    return " against ".join(", ".join(runs) for runs in camps.values())

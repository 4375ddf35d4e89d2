"""What makes a comparison of runs unfair: the metrics that rank no run, and warnings that name the runs."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from capscope.report.compare.side import Side
from capscope.report.relevance import OF_SINGLE_SENTENCES

_TRUTHS = ("references", "objects")
_SHOWN_ELSEWHERE = "images_with_references_only"  # a column's own name says so


def footings(sides: Sequence[Side], shared: list[str]) -> dict[str, list[Hashable]]:
    """By finding, what each run's value rests on. Only runs on one footing can be tested or ranked."""
    found: dict[str, list[Hashable]] = defaultdict(lambda: [None] * len(sides))
    is_unchecked = any(side.has_paragraphs for side in sides)
    for place, side in enumerate(sides):
        truths = {need: hash(tuple(side.images[image][need] for image in shared)) for need in _TRUTHS}
        for declared in side.snapshot.declarations():
            for one in declared.findings:
                needs = {*one.needs, *(declared.needs if declared.is_added else ())}
                signature = side.record.signatures.get(declared.name) or side.record.signatures.get(
                    one.name, ""
                )
                if one.name != "cider":  # each model has its own training captions
                    signature = re.sub(r"\|corpus:\w+", "", signature)
                footing = signature, *(truths[need] for need in _TRUTHS if need in needs)
                found[one.name][place] = (
                    place if is_unchecked and one.name in OF_SINGLE_SENTENCES else footing
                )
    return found


def defined_differently(sides: Sequence[Side]) -> set[str]:
    formulas = defaultdict(set)
    for finding in (one for side in sides for one in side.findings.values()):
        formulas[finding.name].add((finding.formula, finding.source))
    return {name for name, each in formulas.items() if len(each) > 1}


def differences_of_setup(sides: Sequence[Side], shared: list[str]) -> Iterator[str]:
    yield from (f"run {s.record.run!r} is {s.record.status}" for s in sides if s.record.status != "complete")
    if (most := max(len(side.images) for side in sides)) > len(shared) and len(sides) > 2:
        fewest = min(sides, key=lambda side: len(side.images))
        yield (
            f"the runs have up to {most:,} images and share {len(shared):,}; "
            f"{fewest.record.run!r} has the fewest, {len(fewest.images):,}"
        )
    for need in _TRUTHS:
        truth = {s.record.run: tuple(s.images[image][need] for image in shared) for s in sides}
        if count := sum(len({*each}) > 1 for each in zip(*truth.values(), strict=True)):
            camps = _camps(truth)
            yield f"{count:,} of the shared images have other {need} in one run than in another: {camps}"
    if (
        0
        < (scored := sum(any(s.images[image]["references"] for s in sides) for image in shared))
        < len(shared)
    ):
        yield f"only {scored:,} of the {len(shared):,} shared images have references, and count in the scores"
    yield from _left_out(sides)
    for camps, names in _disputes(sides, lambda side: side.record.signatures).items():
        yield f"the runs' signatures differ for {', '.join(names)}: {camps}"
    for camps, names in _disputes(sides, _analyses_by_finding).items():
        yield f"another analysis gives {', '.join(names)} in one run than in another: {camps}"


def _left_out(sides: Sequence[Side]) -> list[str]:
    """The warnings of the findings themselves, each for the run that it hits hardest."""
    most: dict[str, float] = defaultdict(float)
    for side in sides:
        for one in side.findings.values():
            if one.warning and not one.name.startswith(_SHOWN_ELSEWHERE):
                most[one.warning] = max(most[one.warning], side.stored.get(one.name) or 0)
    return [warning.format(value) for warning, value in most.items() if value]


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

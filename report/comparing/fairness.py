"""What makes a comparison of runs unfair, each as a warning that names them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from capscope.report.comparing.side import Side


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
    references = {s.record.run: tuple(s.images[image]["references_hash"] for image in shared) for s in sides}
    if count := sum(len({*each}) > 1 for each in zip(*references.values(), strict=True)):
        camps = _camps(references)
        yield f"{count:,} of the shared images have other references in one run than in another: {camps}"
    if 0 < (scored := sum(map(any, zip(*references.values(), strict=True)))) < len(shared):
        yield f"only {scored:,} of the {len(shared):,} shared images have references, and count in the scores"
    if left_out := max(side.stored.get("images_without_truth") or 0 for side in sides):
        yield f"CHAIR leaves out the images whose objects are not known: {left_out:,.0f}"
    for camps, names in _disputes(sides, lambda side: side.record.signatures).items():
        yield f"the runs' signatures differ for {', '.join(names)}: {camps}"
    for camps, names in _disputes(sides, _analyses_by_finding).items():
        yield f"another analysis gives {', '.join(names)} in one run than in another: {camps}"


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

"""Which of a run's signatures a finding rests on, for a table to print and for runs to be matched by."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from capscope.analyses.declaration import Declaration
from capscope.analyses.finding import Finding
from capscope.analyses.registry import built_in
from capscope.report.compare.scores import Row
from capscope.report.compare.side import Side
from capscope.warehouse.formulas import formulas_of
from capscope.warehouse.resampling import Figure

CLEANING = "cleaning"  # of the text that every metric reads


def footing(side: Side, declared: Declaration, finding: Finding) -> tuple[str, ...]:
    """The parts of its signatures in which two runs must agree for its values to be compared."""
    parts = []
    for source, _, text in _signed(side, declared, finding):
        if "corpus" in source.needs:  # each model has its own training captions
            text = re.sub(r"\|corpus:\w+", "", text)
        parts.append(text if source.is_added else built_in()[source.name].kind.bearing_on(finding.name, text))
    return tuple(parts)


def signatures_of(
    sides: Sequence[Side], metrics: Sequence[str], figures: Sequence[Mapping[str, Figure]]
) -> list[Row]:
    """One row for each `signature` of a `name`, with the `metrics` and the `runs` that have it."""
    users: dict[str, dict[str, list[tuple[str, str]]]] = defaultdict(lambda: defaultdict(list))
    declarers = [
        {f.name: (one, f) for one in side.snapshot.declarations() for f in one.findings} for side in sides
    ]
    for metric in metrics:
        for side, own, declarer in zip(sides, figures, declarers, strict=True):
            for _, name, text in _signed(side, *declarer[metric]) if metric in own else ():
                users[name][text].append((metric, side.record.run))
    for side in (one for one in sides if CLEANING in one.record.signatures):
        users[CLEANING][side.record.signatures[CLEANING]] += [(metric, side.record.run) for metric in metrics]
    return [
        {"name": name, "signature": text}
        | {
            "metrics": [*dict.fromkeys(one for one, _ in pairs)],
            "runs": [*dict.fromkeys(run for _, run in pairs)],
        }
        for name, texts in users.items()
        for text, pairs in texts.items()
    ]


def _signed(side: Side, declared: Declaration, finding: Finding) -> Iterator[tuple[Declaration, str, str]]:
    """Each signature with its analysis and name. A user's finding rests on all that it reads, too."""
    sources, signatures = [declared], side.record.signatures
    if declared.is_added:
        read, others = formulas_of([finding])[finding.name].names, side.snapshot.declarations()
        read -= {"image_id", *(column.name for column in declared.columns)}
        sources += [one for one in others if any(c.shown and c.name in read for c in one.columns)]
        for source in sources:  # which grows by the needs of users' analyses
            sources += [
                one for one in others if source.is_added and one.name in source.needs and one not in sources
            ]
    for source in sources:
        yield from ((source, name, signatures[name]) for name in _names(side, source) if name in signatures)


def _names(side: Side, declared: Declaration) -> Sequence[str]:
    if not declared.is_added:
        return built_in()[declared.name].kind.signed_as or [declared.name]
    if declared.name in side.record.signatures:
        return [declared.name]
    # It gave its signatures names of its own, which the record does not tell from another such analysis's.
    taken = {name for one in built_in().values() for name in one.kind.signed_as}
    taken |= {CLEANING, *built_in(), *(one.name for one in side.snapshot.declarations())}
    return [name for name in side.record.signatures if name not in taken]

"""The verdict on a set of runs, which the terminal, every table and the page all repeat."""

from collections.abc import Iterator, Sequence

from capscope.analyses.finding import QUESTIONS, Finding, Kind
from capscope.analyses.inputs import INPUTS
from capscope.base.wording import format_value, listed
from capscope.report.compare.scores import Row, Table
from capscope.report.compare.side import Side
from capscope.report.compare.significance import LEVEL
from capscope.report.evidence import FEWEST_TESTABLE, span
from capscope.report.relevance import answering

NOT_RANKED = (
    "The runs rest on different references, objects or settings, "
    "or the measure was not checked on such texts."
)


def verdicts(table: Table, sides: Sequence[Side], kind: Kind) -> list[Row]:
    """One for each question that the table can answer, by the best evidence that any of the runs has.

    A weaker measure does not stand in for it, even if more runs or images have that one, since it could
    crown the run that the stronger one would put last.
    """
    directed = [one for one in table.findings if one.better]
    leads = [own[0] for question in QUESTIONS if (own := answering(directed, question, kind))]
    found = []
    for lead in leads or directed[:1]:
        best, sentence = _judged(table, sides, lead)
        found.append(
            {"question": lead.question or None, "metric": lead.name}
            | {"best": [table.runs[run] for run in best], "sentence": sentence}
        )
    return found


def against_baseline(table: Table, sides: Sequence[Side], resamples: int) -> tuple[bool | None, list[Row]]:
    """Whether a run is worse than the baseline beyond chance, or None if the tests could not have shown
    that of every run; and the cells that are. What an unfinished run lacks may be what it is worse at.
    """
    if table.baseline is None:
        return None, []
    signs = {one.name: 1 if one.better == "lower" else -1 for one in table.findings if one.better}
    tested = [cell for cell in table.cells() if cell["metric"] in signs and cell["p_value"] is not None]
    if worse := [
        cell for cell in tested if cell["differs"] and signs[cell["metric"]] * cell["difference"] > 0
    ]:
        return True, worse
    judged = {cell["run"] for cell in tested if cell["image_count"] >= FEWEST_TESTABLE}
    others = {*table.runs} - {table.runs[table.baseline]}
    could_fail = others and others <= judged and 1 / (1 + resamples) <= LEVEL
    are_whole = all(side.record.status == "complete" for side in sides)
    return False if could_fail and are_whole else None, []


def _judged(table: Table, sides: Sequence[Side], finding: Finding) -> tuple[list[int], str]:
    """The runs that are best, which are several if they tie and none if that cannot be said; and why."""
    label, whole = f"“{finding.plain_label or finding.label}”", table.whole
    order = whole.ranking(finding)
    if not table.is_ranked(finding.name):
        return [], f"No run is ranked on {label}. {NOT_RANKED}"
    if whole.has_too_few(finding.name):
        counts = span(whole.figures[run][finding.name].image_count for run in order)
        return [], f"No run is ranked on {label}, which rests on too few images: {counts}."
    if finding.question == "true" and {*finding.needs} == {"references"}:
        unsaid = "a detail that no reference mentions may be true or false"
        return [], f"No run is called truest by {label}: {unsaid}. Only {INPUTS['objects'].cure} tells."
    obstacles = []
    if lacking := [run for run in range(len(sides)) if run not in order]:
        cures = dict.fromkeys(cure for run in lacking for cure in sides[run].lacks(finding))
        needs = f", which needs {listed(cures)}" if cures else ""
        obstacles.append(f"There is no value of {label} for {_names(table, lacking)}{needs}.")
    while (rival := table.outweighing(whole, finding, order)) is not None:
        obstacles.append(_trade(table, finding, order.pop(0), rival, is_first=not obstacles))
    if not obstacles:
        best, standing = _standing(table, finding, order, label)
        return best, f"{table.runs[order[0]]} {'is best: it ' * (len(best) == 1)}{standing}"
    rest = (
        [f"Of the others, {table.runs[order[0]]} {_standing(table, finding, order, label)[1]}"]
        if order[1:]
        else []
    )
    return [], " ".join([f"No run is called best in {label}.", *obstacles, *rest])


def _trade(table: Table, finding: Finding, leader: int, rival: int, *, is_first: bool) -> str:
    other = table.known[finding.counterweight]
    own, theirs = (table.whole.figures[run][other.name].value for run in (leader, rival))
    return (
        f"{table.runs[leader]} {'leads' if is_first else 'comes next'}, but is far behind "
        f"{table.runs[rival]} in “{other.plain_label or other.label}”, "
        f"with {format_value(own, other.unit)} against {format_value(theirs, other.unit)}."
    )


def _standing(table: Table, finding: Finding, order: list[int], label: str) -> tuple[list[int], str]:
    """The best of these runs, and words to follow the name of the first."""
    top, *others = order
    leads = f"has the {'highest' if finding.better == 'higher' else 'lowest'} {label}"
    if table.baseline is not None and table.baseline != top:
        if table.baseline not in order or table.differ(finding.name, top, table.baseline) is None:
            return [], f"{leads}, but that was not tested."
        is_ahead = table.differ(finding.name, top, table.baseline)
        return [top] if is_ahead else [], f"{leads}. {' '.join(_beside_baseline(table, finding, order))}"
    differ = {run: table.differ(finding.name, top, run) for run in others}
    if None in differ.values():
        return [], f"{leads}, but that was not tested."
    if not (tied := [run for run in others if not differ[run]]):
        ahead = f"its lead over {_names(table, others)} is more than chance"
        return [top], f"{leads}, and {ahead}."
    best = [top, *tied] if len(tied) < len(others) else []
    return best, f"{leads}, but {_names(table, tied)} cannot be told apart from it."


def _beside_baseline(table: Table, finding: Finding, order: list[int]) -> Iterator[str]:
    assert table.baseline is not None
    place, name = order.index(table.baseline), table.runs[table.baseline]
    apart = [
        run for run in order if run != table.baseline and table.differ(finding.name, run, table.baseline)
    ]
    for words, side in (("better", order[:place]), ("worse", order[place + 1 :])):
        if runs := [run for run in side if run in apart]:
            yield f"{_names(table, runs)} {'are' if runs[1:] else 'is'} {words} than {name} beyond chance."
    if tied := [run for run in order if run != table.baseline and run not in apart]:
        yield f"{_names(table, tied)} cannot be told apart from {name}."


def _names(table: Table, runs: Sequence[int]) -> str:
    return listed(table.runs[run] for run in runs)

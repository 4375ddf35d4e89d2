"""The verdict on a set of runs, which the terminal, every table and the page all repeat."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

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
    "or the measure chose one run's captions or was not checked on such texts."
)

_MOST_NAMED = 3  # in a headline
_LAST_DIGIT = {"score": 0.001, "count": 0.1, "%": 0.1}  # of a table


class Verdict(NamedTuple):
    """`best` has several runs if they tie ahead of others, and none if no test puts any ahead.

    `headline` says what `sentence` does, without the metric or the reasons.
    """

    best: list[int]
    headline: str
    sentence: str


def verdicts(table: Table, sides: Sequence[Side], kind: Kind) -> list[Row]:
    """One for each question that the table can answer, by the best evidence that any of the runs has.

    A weaker measure does not stand in for it, even if more runs or images have that one, since it could
    crown the run that the stronger one would put last.
    """
    if len({*table.runs}) < 2:
        return []
    directed = [one for one in table.findings if one.better]
    leads = [own[0] for question in QUESTIONS if (own := answering(directed, question, kind))]
    found = []
    for lead in leads or directed[:1]:
        best, headline, sentence = _judged(table, sides, lead)
        found.append(
            {"question": lead.question or None, "metric": lead.name}
            | {"best": [table.runs[run] for run in best], "headline": headline, "sentence": sentence}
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


def _judged(table: Table, sides: Sequence[Side], finding: Finding) -> Verdict:
    label, whole = _quoted(finding), table.whole
    order = whole.ranking(finding)
    if not table.is_ranked(finding.name):
        return Verdict([], "These runs cannot be ranked.", f"No run is ranked on {label}. {NOT_RANKED}")
    if whole.has_too_few(finding.name):
        counts = span(whole.figures[run][finding.name].image_count for run in order)
        sentence = f"No run is ranked on {label}, which rests on too few images: {counts}."
        return Verdict([], "Too few images to tell.", sentence)
    if finding.question == "true" and {*finding.needs} == {"references"}:
        unsaid = "a detail that no reference mentions may be true or false"
        sentence = f"No run is called truest by {label}: {unsaid}. Only {INPUTS['objects'].cure} tells."
        return Verdict([], "References alone cannot tell.", sentence)
    obstacles = []  # each in a few words, and in a sentence
    if lacking := [run for run in range(len(sides)) if run not in order]:
        cures = dict.fromkeys(cure for run in lacking for cure in sides[run].lacks(finding))
        needs = f", which needs {listed(cures)}" if cures else ""
        briefly = f"{_few_names(table, lacking)} {'were' if lacking[1:] else 'was'} not measured"
        obstacles.append((briefly, f"There is no value of {label} for {_names(table, lacking)}{needs}."))
    while (rival := table.outweighing(whole, finding, order)) is not None:
        obstacles.append(_trade(table, finding, order.pop(0), rival, is_first=not obstacles))
    if not obstacles:
        return _standing(table, finding, order)
    sentences = [f"No run is called best in {label}.", *(sentence for _, sentence in obstacles)]
    if order[1:]:
        sentences.append(f"Of the others, {_standing(table, finding, order, may_crown=False).sentence}")
    return Verdict([], f"No run is best: {obstacles[0][0]}.", " ".join(sentences))


def _trade(table: Table, finding: Finding, leader: int, rival: int, *, is_first: bool) -> tuple[str, str]:
    name, other = table.runs[leader], table.known[finding.counterweight]
    own, theirs = (table.whole.figures[run][other.name].value for run in (leader, rival))
    counts_errors = finding.question == "true" and finding.better == "lower"
    # Of a pair that weigh each other, the one that leads its question is the one that silence wins.
    price = "says much less" if counts_errors or finding.priority < other.priority else "at a high price"
    return f"{name} {'invents least' if counts_errors else 'leads'}, but {price}", (
        f"{name} {'leads' if is_first else 'comes next'}, but is far behind {table.runs[rival]} in "
        f"{_quoted(other)}, with {format_value(own, other.unit)} against {format_value(theirs, other.unit)}."
    )


def _standing(table: Table, finding: Finding, order: list[int], *, may_crown: bool = True) -> Verdict:
    """Of at least two runs, the best first. It claims no more than was tested."""
    top, *others = order
    name, leads = table.runs[top], f"has the {'highest' if finding.better == 'higher' else 'lowest'}"
    leads += f" {_quoted(finding)}"
    differ = {run: table.differ(finding.name, top, run) for run in others}
    if None not in differ.values():
        if not (tied := [run for run in others if not differ[run]]):
            ahead = f"its lead over {_names(table, others)} is more than chance"
            hair = _if_unseen(table, finding, top, others[0])
            return Verdict(
                [top],
                f"{name} is best{hair}.",
                f"{name} {'is best: it ' * may_crown}{leads}, and {ahead}{hair}.",
            )
        is_ahead = len(tied) < len(others)
        headline = f"{_few_names(table, [top, *tied])} {'lead, and ' * is_ahead}cannot be told apart."
        sentence = f"{name} {leads}, but {_names(table, tied)} cannot be told apart from it."
        return Verdict([top, *tied] * is_ahead, headline, sentence)
    if table.baseline is None or differ.get(table.baseline) is None:
        untested = "but that was not tested."
        return Verdict([], f"{name} leads, {untested}", f"{name} {leads}, {untested}")
    # Runs are tested against the baseline alone, so none is known to be ahead of the rest.
    baseline, rest = table.runs[table.baseline], [run for run in others if run != table.baseline]
    if differ[table.baseline]:
        headline, own = f"{name} leads, and beats {baseline}.", f"and is better than {baseline} beyond chance"
    else:
        headline, own = f"{name} leads, but not beyond chance.", f"but cannot be told apart from {baseline}"
    sentences = f"{name} {leads}, {own}.", *_beside_baseline(table, finding, order, rest)
    return Verdict([], headline, " ".join(sentences))


def _if_unseen(table: Table, finding: Finding, first: int, second: int) -> str:
    """Runs that say nearly the same can differ beyond chance by less than a table shows."""
    gap = abs(table.whole.difference(finding.name, first, second)[0])
    return f", but only by {gap:.1g}" if gap < _LAST_DIGIT[finding.unit] else ""


def _beside_baseline(table: Table, finding: Finding, order: list[int], runs: list[int]) -> Iterator[str]:
    assert table.baseline is not None
    place, name = order.index(table.baseline), table.runs[table.baseline]
    differ = {run: table.differ(finding.name, run, table.baseline) for run in runs}
    for words, side in (("better", order[:place]), ("worse", order[place + 1 :])):
        if apart := [run for run in side if differ.get(run)]:
            yield f"{_names(table, apart)} {'are' if apart[1:] else 'is'} {words} than {name} beyond chance."
    if tied := [run for run in runs if differ[run] is False]:
        yield f"{_names(table, tied)} cannot be told apart from {name}."


def _quoted(finding: Finding) -> str:
    return f"“{finding.plain_label or finding.label}”"


def _names(table: Table, runs: Sequence[int]) -> str:
    return listed(table.runs[run] for run in runs)


def _few_names(table: Table, runs: Sequence[int]) -> str:
    return listed((table.runs[run] for run in runs), most=_MOST_NAMED)

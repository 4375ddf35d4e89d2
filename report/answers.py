"""Findings as plain sentences, for the end of a run in the terminal and the top of the report."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from capscope.analyses.finding import QUESTIONS, Finding, Kind
from capscope.analyses.inputs import INPUTS, skipped_name
from capscope.base.wording import counted, format_value, listed
from capscope.report.evidence import is_small_part, rests_on, span
from capscope.report.relevance import Shape, answering, suits
from capscope.warehouse.resampling import Figure

Row = Mapping[str, Any]
ByRun = Mapping[str, Figure]
_ROUGH_BELOW = 100
_NEEDS = (
    "--references",
    "--judge with --images, or else --references or --objects",
    "--training-captions",
    "captions",
)


class Statement(NamedTuple):
    """`basis` says what its figure rests on. One that `is_main` is said in the terminal, and never folded."""

    text: str
    basis: str = ""
    is_main: bool = False
    is_verdict: bool = False

    def __str__(self) -> str:
        return f"{self.text.removesuffix('.')} ({self.basis})." if self.basis else self.text


class Answer(NamedTuple):
    """`lead` is the first statement's finding. Without any statement, `needs` says what is lacking."""

    title: str
    lead: Finding | None
    statements: list[Statement]
    needs: str


def answers_of_run(rows: Iterable[Row], findings: Mapping[str, Finding], shape: Shape) -> list[Answer]:
    """From its rows of the view `findings`."""
    figures = {
        row["finding"]: Figure(row["value"], row["image_count"]) for row in rows if row["value"] is not None
    }
    return answers({"": figures}, findings, shape)


def answers(
    runs: Mapping[str, Mapping[str, Figure]],
    findings: Mapping[str, Finding],
    shape: Shape,
    verdicts: Sequence[Row] = (),
) -> list[Answer]:
    """Of one run, or of several on the same images, with the verdicts of their comparison."""
    figures = {name: {run: own[name] for run, own in runs.items() if name in own} for name in findings}
    measured = {name: one for name, one in findings.items() if figures[name]}
    found = []
    for question, needs in zip(QUESTIONS, _NEEDS, strict=True):
        verdict = next((one for one in verdicts if one["question"] == question), None)
        said = spoken(measured, question, shape.kind)
        scant = [
            one for one in said if is_small_part(fewest_images(figures[one.name], shape), shape.image_count)
        ]
        said = [one for one in said if one not in scant]
        said.sort(key=lambda one: not verdict or one.name != verdict["metric"])
        main = {said[0].name, said[0].counterweight} if said else set()
        statements = [_statement(one, figures[one.name], runs, shape, one.name in main) for one in said]
        # A verdict on a figure of too few images says so itself.
        closing = [_too_few(one, figures[one.name], shape) for one in scant[:1]]
        closing = [] if verdict and verdict["metric"] in {one.name for one in scant} else closing
        closing += [Statement(verdict["sentence"], is_main=True, is_verdict=True)] if verdict else []
        statements = sorted([*statements, *closing], key=lambda one: not one.is_main)
        found.append(Answer(f"How {question}", next(iter(said), None), statements, needs))
    return found


def spoken(findings: Mapping[str, Finding], question: str, kind: Kind) -> list[Finding]:
    """Those with a sentence, each followed by its counterweight: what is false beside what is true."""
    names = []
    for one in answering(findings.values(), question, kind):
        names += [one.name, one.counterweight] if one.sentence and suits(one, kind) else []
    own = (findings[name] for name in dict.fromkeys(names) if name in findings)
    return [one for one in own if one.sentence and one.question == question]


def skipped_notes(skipped: Mapping[str, str]) -> list[str]:
    """The reason for a missing input names that input itself."""
    inputs = {*map(skipped_name, INPUTS)}
    return [f"skipped{'' if name in inputs else f' {name}'}: {reason}" for name, reason in skipped.items()]


def skipped_for(kind: Kind, skipped: Mapping[str, str], findings: Iterable[Finding]) -> dict[str, str]:
    """Without what only findings of other kinds of run would have needed."""
    needed: dict[str, bool] = {}
    for finding in findings:
        needed |= {need: needed.get(need, False) or kind in finding.kinds for need in finding.needs}
    inputs = {*map(skipped_name, INPUTS)}
    return {name: reason for name, reason in skipped.items() if name in inputs or needed.get(name, True)}


def doubts(scored_count: int) -> Iterator[str]:
    if 0 < scored_count < _ROUGH_BELOW:
        yield (
            f"with only {counted(scored_count, 'image')} scored, the figures are rough, and not comparable "
            "with published ones"
        )


def fewest_images(figures: ByRun, shape: Shape) -> int:
    counts = [one.image_count for one in figures.values() if one.image_count is not None]
    return min(counts, default=shape.image_count)


def _statement(
    finding: Finding, figures: ByRun, runs: Collection[str], shape: Shape, is_main: bool
) -> Statement:
    """Of several runs, it names the lowest and the highest."""
    ends, lacking = both_extremes(finding, figures), [run for run in runs if run not in figures]
    value = " to ".join(
        f"{text} ({run})" if len(ends) > 1 or len(figures) == 1 < len(runs) else text
        for text, run in ends.items()
    )
    published = finding.published if shape.kind == "dense" else None
    thesis = f", against {published[1]} in the thesis" if published else ""
    text = finding.sentence.replace("{thesis}", thesis).replace("{%}", "{}").replace("{}", value)
    basis = [rests_on((one.image_count for one in figures.values()), finding.of_captions, shape)]
    basis += [f"not measured for {listed(lacking)}"] if lacking else []
    return Statement(text, "; ".join(filter(None, basis)), is_main)


def _too_few(finding: Finding, figures: ByRun, shape: Shape) -> Statement:
    counts = span(one.image_count for one in figures.values())
    text = f"Only {counts} of the {shape.image_count:,} images can be judged by “{finding.label}”"
    return Statement(f"{text}: too few to go by.", is_main=True)


def both_extremes(finding: Finding, figures: ByRun) -> dict[str, str]:
    """The lowest and the highest value as text, each with its run."""
    ends = (pick(figures, key=lambda run: figures[run].value) for pick in (min, max))
    return {worded(finding, figures[run].value): run for run in ends}


def worded(finding: Finding, value: float) -> str:
    if finding.is_said_in_percent:
        return format_value(100 * value, "%")
    is_fraction = finding.unit == "count" and value != round(value)
    return f"{value:.1f}" if is_fraction else format_value(value, finding.unit)

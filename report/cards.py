"""The cards of the report's first screen: one figure, one sentence and a bar for each run."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from capscope.analyses.finding import Finding
from capscope.report.answers import Answer, ByRun, Statement, both_extremes, fewest_images, worded
from capscope.report.compare.side import Side
from capscope.report.evidence import is_too_few, rests_on
from capscope.report.reader import Row
from capscope.report.relevance import Shape
from capscope.warehouse.resampling import Figure

_MOST_BARS = 8
_DEFECTS, _NOTABLE_PERCENT = "defective_percent", 1


class Bar(NamedTuple):
    """`place` is the run's, or None for a published value. The lengths are shares of the axis."""

    name: str
    place: int | None
    text: str
    interval: str
    length: float
    low: float | None
    high: float | None


class Card(NamedTuple):
    """Without a `figure`, `sentence` says why there is none. `unshown` counts the runs that have no bar."""

    title: str
    finding: str
    figure: str
    label: str
    sentence: str
    basis: str
    bars: list[Bar]
    unshown: int
    more: list[Statement]
    has_whole: bool = False  # the axis ends at 100 %, or at 1


def answer_card(
    answer: Answer, runs: Mapping[str, Mapping[str, Figure]], shape: Shape, verdict: Row | None
) -> Card:
    if not (lead := answer.lead):
        return Card(answer.title, "", "", "", answer.statements[0].text, "", [], 0, answer.statements[1:])
    figures = {run: own[lead.name] for run, own in runs.items() if lead.name in own}
    best = verdict["best"] if verdict and verdict["metric"] == lead.name else []
    card = _card(answer.title, lead, figures, list(runs), shape, best)
    return card._replace(basis=answer.statements[0].basis, more=answer.statements)


def defects_card(sides: Sequence[Side], shared: Shape) -> Card | None:
    """Of all of each run's images: the shared ones lack just those that `curate` dropped."""
    figures = {side.record.run: side.stored[_DEFECTS] for side in sides if _DEFECTS in side.stored}
    is_notable = any(one.value >= _NOTABLE_PERCENT for one in figures.values())
    if not figures or not (is_notable or any(side.record.sources for side in sides)):
        return None
    finding = next(side.findings[_DEFECTS] for side in sides if _DEFECTS in side.stored)
    counts = [one.image_count for one in figures.values()]
    shape = shared._replace(image_count=max(counts))
    card = _card("How broken", finding, figures, [side.record.run for side in sides], shape, [])
    basis = rests_on(counts, finding.of_captions, shape)
    return card._replace(
        basis=f"each run's own: {basis}" if {*counts} - {shared.image_count} and sides[1:] else basis
    )


def _card(
    title: str, finding: Finding, figures: ByRun, runs: list[str], shape: Shape, best: list[str]
) -> Card:
    label = finding.short_label or finding.plain_label or finding.label
    if is_too_few(fewest_images(figures, shape), shape.image_count):
        return Card(title, finding.name, "", "", "There are too few images to go by.", "", [], 0, [])
    figure = "–".join(both_extremes(finding, figures)).replace(" %–", "–")
    if len(best) == 1:
        figure, label = worded(finding, figures[best[0]].value), f"{label}: {best[0]}"
    if finding.published and shape.kind == "dense" and not runs[1:] and finding.unit == "%":
        figures = {"this run": figures[runs[0]], "the thesis": Figure(finding.published[0], 0)}
        runs = ["this run"]
    bars = _bars(finding, figures, runs)
    shown = bars if len(bars) <= _MOST_BARS else _extremes(bars)
    sentence, has_whole = finding.gist or finding.meaning, bool(_whole(finding, len(figures)))
    return Card(
        title, finding.name, figure, label, sentence, "", shown, len(bars) - len(shown), [], has_whole
    )


def _bars(finding: Finding, figures: ByRun, runs: list[str]) -> list[Bar]:
    """The axis starts at 0. That of a share ends at the whole, so that a small one looks it."""
    ends = [end for one in figures.values() for end in (one.value, one.low, one.high) if end is not None]
    whole = _whole(finding, len(figures))
    if min(ends) < 0 or (not whole and len(figures) == 1):  # a bar has no sign, and one alone needs a scale
        return []
    axis = max(whole, *ends) if whole else 1.15 * max(ends) or 1
    return [
        Bar(
            run,
            runs.index(run) if run in runs else None,
            worded(finding, value),
            ""
            if low is None or high is None or low == high
            else f"{worded(finding, low)} to {worded(finding, high)}",
            value / axis,
            None if low is None else low / axis,
            None if high is None else high / axis,
        )
        for run, (value, _, low, high) in figures.items()
    ]


def _whole(finding: Finding, bar_count: int) -> int:
    """Scores of several runs fill the axis, or their differences could not be seen."""
    if finding.unit == "%":
        return 100
    return int(finding.is_said_in_percent or (finding.unit == "score" and bar_count == 1))


def _extremes(bars: list[Bar]) -> list[Bar]:
    ordered = sorted(bars, key=lambda bar: bar.length)
    kept = [*ordered[: _MOST_BARS // 2], *ordered[-_MOST_BARS // 2 :]]
    return [bar for bar in bars if bar in kept]

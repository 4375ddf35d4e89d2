"""One chart of several runs: how much is false, against how much that is true was said."""

from collections.abc import Mapping
from textwrap import fill
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from capscope.analyses.finding import Finding
from capscope.base.wording import both_ends, on_one_line
from capscope.report.answers import fewest_images, spoken
from capscope.report.compare.comparison import Comparison
from capscope.report.evidence import is_too_few, rests_on
from capscope.report.relevance import Shape
from capscope.report.style import GREY, RUN_COLOURS, short_names
from capscope.warehouse.resampling import Figure as Estimate

Runs = Mapping[str, Mapping[str, Estimate]]
_SIZE = (3.5, 3.1)
_LONGEST_NAME = 20
_LINE_HEIGHT = 0.075  # of a run's name, as a share of the axis


class TradeOff(NamedTuple):
    """`is_of_truth` is False where only the references judge, which leave much that is true unsaid."""

    false: Finding
    true: Finding
    runs: Runs
    basis: str

    @property
    def is_of_truth(self) -> bool:
        return {*self.false.needs} != {"references"}


def trade_off(
    comparison: Comparison, runs: Runs, findings: Mapping[str, Finding], shape: Shape
) -> TradeOff | None:
    """By the best evidence on which at least two runs can be set side by side."""
    ranked = {column["metric"] for column in comparison.columns if column["is_ranked"]}
    for false in spoken(findings, "true", shape.kind):
        if false.name not in ranked or not (true := findings.get(false.counterweight)):
            continue
        both = {run: own[false.name] for run, own in runs.items() if {false.name, true.name} <= own.keys()}
        if len(both) > 1 and not is_too_few(fewest_images(both, shape), shape.image_count):
            basis = rests_on((one.image_count for one in both.values()), false.of_captions, shape)
            return TradeOff(false, true, runs, basis)
    return None


def trade_off_figure(trade: TradeOff) -> Figure:
    figure = Figure(figsize=_SIZE)
    axes, points, names = figure.subplots(), [], short_names(list(trade.runs))
    for place, (run, own) in enumerate(trade.runs.items()):
        if trade.false.name in own and trade.true.name in own:
            (x, across), (y, down) = (_scaled(one, own[one.name]) for one in (trade.true, trade.false))
            colour = RUN_COLOURS[place % len(RUN_COLOURS)]
            axes.errorbar(x, y, down, across, "o", color=colour, markersize=5, linewidth=1.1, clip_on=False)
            points.append((names[run], x, y, colour))
    for axis, finding, width in ((axes.xaxis, trade.true, 44), (axes.yaxis, trade.false, 38)):
        words = finding.short_label or finding.label
        axis.set_label_text(fill(f"% {words}" if _is_share(finding) else words, width))
    axes.set(xlim=(0, 1.08 * max(axes.get_xlim()[1], 1e-3)), ylim=(0, 1.08 * max(axes.get_ylim()[1], 1e-3)))
    height, arrow = (0.03, "↘") if trade.false.better == "lower" else (0.92, "↗")
    axes.text(1, height, f"better {arrow}", transform=axes.transAxes, ha="right", color=GREY, size=8.5)
    axes.grid()
    _name_points(axes, points)
    return figure


def _is_share(finding: Finding) -> bool:
    return finding.unit == "%" or finding.is_said_in_percent


def _scaled(finding: Finding, estimate: Estimate) -> tuple[float, list[list[float]] | None]:
    value, _, low, high = estimate
    scale = 100 if finding.is_said_in_percent else 1
    if low is None or high is None:
        return scale * value, None
    return scale * value, [[scale * max(0, value - low)], [scale * max(0, high - value)]]


def _name_points(axes: Axes, points: list[tuple[str, float, float, str]]) -> None:
    """Each name gets a line of its own, so that those of close runs stay apart."""
    width, height = axes.get_xlim()[1], axes.get_ylim()[1]
    step, lowest = min(_LINE_HEIGHT, 0.95 / len(points)), 0.0
    for above, (run, x, y, colour) in reversed(list(enumerate(sorted(points, key=lambda one: -one[2])))):
        line = min(max(y / height + 0.03, lowest), 1 - (above + 0.7) * step)
        lowest, is_left = line + step, x > width / 2
        where = (x + width * (-0.025 if is_left else 0.025), line * height)
        is_moved = abs(line - y / height) > step
        axes.annotate(
            both_ends(on_one_line(run), _LONGEST_NAME),
            (x, y),
            where,
            arrowprops={"arrowstyle": "-", "color": colour, "linewidth": 0.4} if is_moved else None,
            ha="right" if is_left else "left",
            color=colour,
            weight="bold",
            size=9 if step == _LINE_HEIGHT else max(5, 9 * step / _LINE_HEIGHT),
            in_layout=False,
        )

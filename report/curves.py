"""Each metric against a label of the runs, such as the step of training."""

import textwrap
from collections import defaultdict
from itertools import cycle

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import EngFormatter, MaxNLocator

from capscope.report.compare import grid
from capscope.report.compare.comparison import Comparison
from capscope.report.compare.scores import Row
from capscope.report.evidence import rests_on
from capscope.report.relevance import Shape
from capscope.report.style import BLUE, GREEN, GREY, ORANGE, PURPLE, label
from capscope.warehouse.picking import number_in

_LOOKS = [(colour, marker) for marker in "os^D" for colour in (BLUE, ORANGE, GREEN, PURPLE, GREY)]
_WIDTH_INCHES, _PLOT_INCHES, _LINE_INCHES = 3.4, 2.0, 0.18
_TITLE_POINTS, _LABEL_POINTS = 225, 170  # the widest that a line may be
_LONGEST_TEXT = 300
Lines = dict[str, list[tuple[float, str]]]  # by a line's name, its runs with their places on the axis


def curve_figures(comparison: Comparison) -> dict[str, Figure]:
    """Runs that differ in another label, such as the model, get a line each. One off the axis gets none."""
    if comparison.axis is None:
        return {}
    lines, figures = _lines(comparison.runs, comparison.axis), {}
    shape = Shape("single", comparison.shared_image_count, comparison.has_several_captions)
    for column in comparison.columns:
        cells = {
            c["run"]: c for c in comparison.scores if (c["metric"], c["group"]) == (column["metric"], None)
        }
        if any(run in cells for members in lines.values() for _, run in members):
            titles = [grid.heading(column), rests_on([column["image_count"]], column["of_captions"], shape)]
            figures[f"curve-{column['metric']}"] = _figure(titles, comparison.axis, lines, cells)
    return figures


def _lines(runs: list[Row], axis: str) -> Lines:
    """A line is named by the labels that part the runs at one place, and not by one that follows the axis."""
    places = {
        run["run"]: place for run in runs if (place := number_in(run["labels"].get(axis, ""))) is not None
    }
    labels = {run["run"]: run["labels"] for run in runs if run["run"] in places}

    def kinds(names: list[str]) -> int:
        return len({tuple(own.get(name) for name in names) for own in labels.values()})

    parting: list[str] = []
    for name in sorted(
        {name for own in labels.values() for name in own}, key=lambda one: (kinds([one]), one)
    ):
        parting += [name] * (kinds([axis, *parting, name]) > kinds([axis, *parting]))
    lines = defaultdict(list)
    for run in sorted(places, key=places.__getitem__):
        name = ", ".join(f"{key}={labels[run][key]}" for key in sorted(parting) if key in labels[run])
        lines[name or "others"].append((places[run], run))
    return lines


def _figure(titles: list[str], axis: str, lines: Lines, cells: dict[str, Row]) -> Figure:
    title_font, legend_font = FontProperties(size=10.5, weight="bold"), FontProperties(size=8)
    title = "\n".join(_wrapped(text, title_font, _TITLE_POINTS) for text in titles)
    axis = _wrapped(axis, FontProperties(), _LABEL_POINTS)
    names = [_wrapped(name, legend_font, _LABEL_POINTS) for name in lines] if len(lines) > 1 else []
    text_lines = sum(text.count("\n") + 1 for text in (title, axis, *names))
    figure = Figure(figsize=(_WIDTH_INCHES, _PLOT_INCHES + _LINE_INCHES * text_lines))
    figure.suptitle(title, x=0.03, horizontalalignment="left", fontsize=10.5, fontweight="bold")
    axes = figure.subplots()
    for members, (colour, marker) in zip(lines.values(), cycle(_LOOKS)):
        steps = [place for place, run in members if run in cells]
        own = [cells[run] for _, run in members if run in cells]
        axes.plot(steps, [cell["value"] for cell in own], marker=marker, color=colour, markersize=3.5)
        if own and all(cell["low"] is not None for cell in own):
            low, high = ([cell[end] for cell in own] for end in ("low", "high"))
            axes.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
    places = [place for members in lines.values() for place, _ in members]
    axes.set_xlabel(axis)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=all(place.is_integer() for place in places)))
    if max(places) >= 10_000:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(axis="y")
    if names:
        figure.legend(axes.lines, names, loc="outside lower left", prop=legend_font)
    return figure


def _wrapped(text: str, font: FontProperties, points: float) -> str:
    """By the width of its letters, since a count of them would let capitals run off the figure."""
    text = label(text, _LONGEST_TEXT)
    for length in range(min(len(text), 60), 1, -1):
        lines = textwrap.wrap(text, length)
        if all(text_to_path.get_text_width_height_descent(line, font, False)[0] <= points for line in lines):
            return "\n".join(lines)
    return text

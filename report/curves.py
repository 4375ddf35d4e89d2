"""Each metric against a label of the runs, such as the step of training."""

from collections import defaultdict

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from capscope.report.compare import grid
from capscope.report.compare.comparison import Comparison
from capscope.report.evidence import rests_on
from capscope.report.relevance import Shape
from capscope.report.style import BLUE, GREEN, GREY, ORANGE, PURPLE, label
from capscope.warehouse.picking import axis_of

_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, GREY)


def curve_figures(comparison: Comparison) -> dict[str, Figure]:
    """Runs that differ in another label, such as the model, get a line each; one without gets none."""
    runs = [run for run in comparison.runs if run["labels"]]
    if not runs or not (axis := axis_of([run["labels"] for run in runs])):
        return {}
    name, places = axis
    lines = defaultdict(list)
    for place, run in sorted(zip(places, runs, strict=True), key=lambda pair: pair[0]):
        others = ", ".join(f"{key}={value}" for key, value in sorted(run["labels"].items()) if key != name)
        lines[others if len({*places}) < len(places) else ""].append((place, run["run"]))
    cells = {(cell["metric"], cell["run"]): cell for cell in comparison.scores if cell["group"] is None}
    shape, figures = Shape("single", comparison.shared_image_count, comparison.has_several_captions), {}
    for column in comparison.columns:
        if not any((column["metric"], run["run"]) in cells for run in runs):
            continue
        figure = figures[f"curve-{column['metric']}"] = Figure(figsize=(3.4, 2.5))
        axes = figure.subplots()
        for number, (others, members) in enumerate(lines.items()):
            points = [
                (place, cells[key]) for place, run in members if (key := (column["metric"], run)) in cells
            ]
            colour, steps = _COLOURS[number % len(_COLOURS)], [place for place, _ in points]
            values = [cell["value"] for _, cell in points]
            axes.plot(steps, values, "o-", color=colour, markersize=3.5, label=label(others, 30))
            if points and all(cell["low"] is not None for _, cell in points):
                low, high = ([cell[end] for _, cell in points] for end in ("low", "high"))
                axes.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
        basis = rests_on([column["image_count"]], column["of_captions"], shape)
        axes.set(title=f"{label(grid.heading(column), 34)}\n{label(basis, 40)}", xlabel=label(name, 30))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=all(place.is_integer() for place in places)))
        if max(places) >= 10_000:
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(axis="y")
        if len(lines) > 1:
            axes.legend(fontsize=8)
    return figures

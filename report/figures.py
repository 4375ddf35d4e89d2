"""The runs' figures, for the report, for a paper and for the Prefect UI."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from matplotlib.figure import Figure

from capscope.base.storage import replacing
from capscope.report import charts
from capscope.report.compare.comparison import Comparison
from capscope.report.curves import curve_figures
from capscope.report.example import Example
from capscope.report.panels import main_chart
from capscope.report.reader import Row, RunReader, open_run
from capscope.report.style import data_url, encoded, styled
from capscope.report.trade_off import TradeOff, trade_off_figure
from capscope.warehouse.layout import Warehouse

_SCREEN_DPI, _PRINT_DPI = 110, 300


class Drawing(Protocol):
    """A figure for paper, and the same in pieces that are narrow enough for a phone."""

    def sheet(self) -> Figure: ...

    def pieces(self) -> list[Figure]: ...


class _Small(NamedTuple):
    figure: Figure

    def sheet(self) -> Figure:
        return self.figure

    def pieces(self) -> list[Figure]:
        return [self.figure]


def main_figure_png(warehouse: Warehouse, run: str) -> bytes | None:
    """The four-panel figure, or None if the run has nothing to plot."""
    with open_run(warehouse, run) as reader, styled():
        chart = main_chart(reader)
        return encoded(chart.sheet(), "png", _SCREEN_DPI) if chart else None


def drawings_of_run(
    reader: RunReader, example: Example | None, facts: dict[str, list[Row]]
) -> dict[str, Drawing]:
    """Those that a single run has data for, by name."""
    drawings: dict[str, Drawing | None] = {
        "main": main_chart(reader),
        "example": example,
        "selection": charts.selection_chart(reader),
        "roc": charts.roc_chart(reader),
        "tuples": charts.facts_chart(facts),
        "mirroring": charts.mirror_chart(reader),
    }
    return {name: one for name, one in drawings.items() if one}


def drawings_of_runs(
    comparison: Comparison, trade: TradeOff | None, dense: Mapping[int, RunReader]
) -> dict[str, Drawing]:
    """Each metric's curve over a label such as the step, and the four panels of some runs, by their place."""
    with styled():
        small = curve_figures(comparison) | ({"truth": trade_off_figure(trade)} if trade else {})
    drawings: dict[str, Drawing] = {name: _Small(figure) for name, figure in small.items()}
    return drawings | {f"main-{at + 1}": one for at, reader in dense.items() if (one := main_chart(reader))}


def as_images(drawing: Drawing) -> list[str]:
    with styled():
        pieces = [encoded(one, "svg", _SCREEN_DPI, transparent=True) for one in drawing.pieces()]
    return [data_url("image/svg+xml", one) for one in pieces]


def save_figures(drawings: Mapping[str, Drawing], folder: Path, form: str) -> list[Path]:
    paths = {folder / f"{name}.{form}": drawing for name, drawing in drawings.items()}
    for path, drawing in paths.items():
        with replacing(path) as temporary, styled():
            temporary.write_bytes(encoded(drawing.sheet(), form, _PRINT_DPI))
    return list(paths)

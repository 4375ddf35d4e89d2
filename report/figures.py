"""A run's figures, for the report, for a paper and for the Prefect UI."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from capscope.base.storage import replacing
from capscope.report import charts, panels
from capscope.report.compare.comparison import Comparison
from capscope.report.curves import curve_figures
from capscope.report.example import example_figure
from capscope.report.photos import Photos
from capscope.report.reader import RunReader, open_run
from capscope.report.style import encoded, styled
from capscope.warehouse.layout import Warehouse

_SCREEN_DPI, _PRINT_DPI = 110, 300


def main_figure_png(warehouse: Warehouse, run: str) -> bytes | None:
    """The four-panel figure, or None if the run has nothing to plot."""
    with open_run(warehouse, run) as reader, styled():
        figure = panels.main_figure(reader)
        return encoded(figure, "png", _SCREEN_DPI) if figure else None


def draw_figures(reader: RunReader, photos: Photos) -> dict[str, Figure]:
    """Those that a single run has data for, by name."""
    with styled():
        figures = {
            "main": panels.main_figure(reader),
            "example": example_figure(reader, photos),
            "selection": charts.selection_figure(reader),
            "roc": charts.roc_figure(reader),
            "tuples": charts.tuples_figure(reader),
            "mirroring": charts.mirror_figure(reader),
        }
    return {name: figure for name, figure in figures.items() if figure}


def draw_comparison(comparison: Comparison, dense: Mapping[int, RunReader]) -> dict[str, Figure]:
    """Each metric's curve over a label such as the step, and the four panels of some runs, by their place."""
    with styled():
        figures = {f"main-{place + 1}": panels.main_figure(reader) for place, reader in dense.items()}
        return curve_figures(comparison) | {name: figure for name, figure in figures.items() if figure}


def as_svg(figure: Figure) -> bytes:
    with styled():
        return encoded(figure, "svg", _SCREEN_DPI)


def save_figures(figures: dict[str, Figure], folder: Path, form: str) -> list[Path]:
    paths = {folder / f"{name}.{form}": figure for name, figure in figures.items()}
    for path, figure in paths.items():
        with replacing(path) as temporary, styled():
            temporary.write_bytes(encoded(figure, form, _PRINT_DPI))
    return list(paths)

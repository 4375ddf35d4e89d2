"""How the figures look, and how they become files."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from textwrap import fill
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from capscope.base.wording import on_one_line

# The page's colours too. They stay apart under the common kinds of colour blindness.
INK, GREY, BLUE, ORANGE, GREEN, PURPLE = "#1c2430", "#8a94a3", "#2563b8", "#d9730d", "#13866b", "#8a4fb5"
RUN_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, "#c2417a", "#0e9bb5", "#7c9a12", "#8c5a3c", "#5b6675", "#c9a100")
_SHORT_NAME = 18
_PANEL_WIDTH = 4.1  # inches; at a phone's width its text is still 11 pixels high

_SETTINGS: dict[str, Any] = {
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,  # a caption may hold dollar signs
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titlepad": 9,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "grid.color": "#e6e9ee",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.08,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",  # the viewer's fonts cover more scripts than matplotlib's
    "svg.hashsalt": "capscope",
}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Chart(NamedTuple):
    """Panels, each with its title. On paper they are one figure. The page lays them out to fit its width."""

    panels: Mapping[str, Callable[[Axes], None]]
    height: float
    columns: int = 2

    def sheet(self) -> Figure:
        columns = min(len(self.panels), self.columns)
        rows = -(-len(self.panels) // columns)
        figure = Figure(figsize=(5.2 * columns, self.height * rows))
        for number, (title, draw) in enumerate(self.panels.items(), 1):
            draw(axes := figure.add_subplot(rows, columns, number))
            axes.set_title(title)
        return figure

    def pieces(self) -> list[Figure]:
        figures = [Figure(figsize=(_PANEL_WIDTH, 0.9 * self.height)) for _ in self.panels]
        for figure, (title, draw) in zip(figures, self.panels.items(), strict=True):
            draw(axes := figure.add_subplot())
            axes.set_title(fill(title, 36))
        return figures


@contextmanager
def styled() -> Iterator[None]:
    """Figures are drawn and encoded inside this, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def encoded(figure: Figure, form: str, dpi: int, *, transparent: bool = False) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=form, dpi=dpi, transparent=transparent, metadata=_UNDATED.get(form))
    return content.getvalue()


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def short_names(names: list[str]) -> dict[str, str]:
    """Long names without the words that all of them start and end with, since they differ in between."""
    parts = [re.split(r"(?<=[-_/ =.])", name) for name in names]
    if len({*names}) < 2 or max(map(len, names)) <= _SHORT_NAME:
        return {name: name for name in names}
    spare = min(map(len, parts)) - 1
    start = next((at for at in range(spare) if len({own[at] for own in parts}) > 1), spare)
    end = next((at for at in range(spare - start) if len({own[-1 - at] for own in parts}) > 1), spare - start)
    return {
        name: "…" * bool(start) + "".join(own[start : len(own) - end]).rstrip("-_/ =.") + "…" * bool(end)
        for name, own in zip(names, parts, strict=True)
    }


def wrapped(text: str, width: int, lines: int = 4) -> str:
    """Users' text on several lines. Only one that no figure has room for is cut."""
    return fill(label(text, width * lines), width)


def label(text: str, length: int) -> str:
    """Users' text on one short line, without the control codes that XML forbids."""
    line = on_one_line(text[: length + 1])
    return line if len(line) <= length else line[: length - 1] + "…"

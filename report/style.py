"""How the figures look, and how they become files."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

# The page's colours too. They stay apart under the common kinds of colour blindness.
INK, GREY, BLUE, ORANGE, GREEN, PURPLE = "#1c2430", "#8a94a3", "#2563b8", "#d9730d", "#13866b", "#8a4fb5"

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


@contextmanager
def styled() -> Iterator[None]:
    """Figures are drawn and encoded inside this, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def encoded(figure: Figure, form: str, dpi: int) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=form, dpi=dpi, metadata=_UNDATED.get(form))
    return content.getvalue()


def label(text: str, length: int) -> str:
    """Users' text on one short line, without the control codes that XML forbids."""
    line = "".join(character if character.isprintable() else " " for character in text[: length + 1])
    return line if len(line) <= length else line[: length - 1] + "…"

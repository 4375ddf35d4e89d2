"""The thesis's four-panel figure. Without references or training captions, some of its panels."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.ticker import LogLocator, NullLocator

from capscope.report.reader import Row, RunReader
from capscope.report.style import BLUE, GREY, ORANGE, Chart

_MSO_BIN, _SPICE_BIN = 0.05, 0.01
_SHADES = ListedColormap(colormaps["Blues"](np.linspace(0.18, 1, 64)))
_KINDS = {False: ("memorised", BLUE), True: ("creative", ORANGE), None: ("all", GREY)}


def main_chart(reader: RunReader) -> Chart | None:
    panels = _panels(reader)
    if len(panels) > 1:
        panels = {f"({letter}) {title}": panels[title] for letter, title in zip("abcd", panels, strict=False)}
    return Chart(panels, 3.5) if panels else None


def _panels(reader: RunReader) -> dict[str, Callable[[Axes], None]]:
    panels: dict[str, Callable[[Axes], None]] = {}
    if joint := reader.query("joint_histograms"):
        for measure, name, width in [
            ("mso", "MSO against references", _MSO_BIN),
            ("spice", "SPICE", _SPICE_BIN),
        ]:
            cells = [row for row in joint if row["measure"] == measure]
            panels[f"Memorisation and {name}"] = partial(_joint, cells, name, width)
    overlaps = reader.view("mso_histogram")
    for against in ("training", "references"):
        if bins := [row for row in overlaps if row["against"] == against]:
            panels[f"Overlap with {against}"] = partial(_overlap_histogram, bins, against)
            break
    if bins := reader.view("spice_histogram"):
        panels["SPICE of single captions"] = partial(_spice_histograms, bins)
    return panels


def _joint(cells: list[Row], name: str, width: float, axes: Axes) -> None:
    counts = np.zeros((round(1 / _MSO_BIN) + 1, max(10, *(cell["bin"] for cell in cells)) + 1))
    for cell in cells:
        counts[cell["training_bin"], cell["bin"]] = cell["caption_count"]
    mesh = axes.pcolormesh(
        np.arange(counts.shape[1] + 1) * width,
        np.arange(counts.shape[0] + 1) * _MSO_BIN,
        np.ma.masked_equal(counts, 0),
        cmap=_SHADES,
        norm=LogNorm(1, max(10, counts.max())),
    )
    bar = axes.figure.colorbar(mesh, label="captions", ticks=LogLocator(), format="{x:,.0f}", pad=0.02)
    bar.ax.yaxis.set_minor_locator(NullLocator())
    bar.outline.set_visible(False)
    axes.set(xlabel=name, ylabel="MSO against training")


def _overlap_histogram(bins: list[Row], against: str, axes: Axes) -> None:
    starts, shares = ([row[column] for row in bins] for column in ("bin_start", "share"))
    axes.bar(starts, shares, _MSO_BIN, align="edge", color=BLUE, edgecolor="white")
    axes.set(xlabel=f"MSO against {against}", xlim=(0, 1 + _MSO_BIN))
    _as_shares(axes)


def _spice_histograms(bins: list[Row], axes: Axes) -> None:
    size = max(10, *(round(row["bin_start"] / _SPICE_BIN) for row in bins)) + 1
    for is_creative, (name, colour) in _KINDS.items():
        if rows := [row for row in bins if row["is_creative"] is is_creative]:
            shares = np.zeros(size)
            for row in rows:
                shares[round(row["bin_start"] / _SPICE_BIN)] = row["share"]
            edges = np.arange(size + 1) * _SPICE_BIN
            count = sum(row["caption_count"] for row in rows)
            axes.stairs(shares, edges, color=colour, fill=True, alpha=0.18)
            axes.stairs(shares, edges, color=colour, linewidth=1.4, label=f"{name} ({count:,})")
    axes.set(xlabel="SPICE")
    axes.legend()
    _as_shares(axes)


def _as_shares(axes: Axes) -> None:
    axes.set_ylabel("share of captions")
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g} %")
    axes.grid(axis="y")

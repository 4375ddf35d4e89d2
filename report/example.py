"""The thesis's figure of one image: each caption's delta, the distinct set C* and the references."""

from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from capscope.report.photos import Photos, Scene
from capscope.report.privacy import file_name
from capscope.report.reader import Row, RunReader
from capscope.report.style import GREEN, GREY, INK, Chart, wrapped

_LINES = 6


class Example(NamedTuple):
    """`distinct` has the captions of C*, the most useful first."""

    image: Row
    distinct: list[Row]
    scene: Scene

    def sheet(self) -> Figure:
        figure = Figure(figsize=(10.4, 6))
        grid = figure.add_gridspec(2, height_ratios=[3, 2])
        above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
        if self.scene.frame:
            picture, deltas = above.subplots(1, 2, width_ratios=[2, 3])
            _draw_scene(self.scene, self.distinct[:_LINES], picture)
        else:
            deltas = above.subplots()
        _draw_deltas(self.image, deltas)
        name = wrapped(file_name(self.image["image_id"]), 48, 2)
        deltas.set_title(f"Image {name}: f(C) = {self.image['spice_all']:.3f}")
        left, right = below.subplots(1, 2)
        lines = [f"{one['delta']:+.4f}  #{one['rank']}  {one['text']}" for one in self.distinct]
        _write_list(left, f"Distinct set: f(C*) = {self.image['spice_distinct']:.3f}", lines)
        _write_list(right, "References", self.image["reference_texts"])
        return figure

    def pieces(self) -> list[Figure]:
        """The page writes the lists itself."""
        scene = {"": partial(_draw_scene, self.scene, self.distinct[:_LINES])} if self.scene.frame else {}
        return Chart(scene | {"What each caption adds": partial(_draw_deltas, self.image)}, 3.3).pieces()


def example_of(reader: RunReader, photos: Photos) -> Example | None:
    if not (chosen := reader.query("example_image", _LINES)):
        return None
    [image] = reader.images([chosen[0]["image_id"]])
    distinct = [caption for caption in image["captions"] if caption["distinct"]]
    return Example(image, sorted(distinct, key=lambda caption: -caption["delta"]), photos.scene(image))


def _draw_scene(scene: Scene, captions: list[Row], axes: Axes) -> None:
    assert scene.frame
    width, height = scene.frame
    if scene.photo:
        axes.imshow(scene.photo, extent=(0, width, height, 0))
    else:
        axes.add_patch(Rectangle((0, 0), width, height, color="#e6e9ee"))
    for caption in captions:
        if caption["box"]:
            x, y, w, h = caption["box"]
            for colour, thickness in (("white", 3), (GREEN, 1.6)):
                axes.add_patch(Rectangle((x, y), w, h, fill=False, color=colour, linewidth=thickness))
            corner = min(max(x, 0), width), min(max(y, 0), height)
            tag = {"facecolor": GREEN, "edgecolor": "none", "pad": 1.5}
            axes.text(*corner, f"#{caption['rank']}", color="white", size=8, va="top", bbox=tag)
    axes.set(xlim=(0, width), ylim=(height, 0), aspect="equal", anchor="NW")
    axes.set_axis_off()


def _draw_deltas(image: Row, axes: Axes) -> None:
    captions = image["captions"]
    ranks, deltas = ([caption[key] for caption in captions] for key in ("rank", "delta"))
    colours = [GREEN if caption["distinct"] else GREY for caption in captions]
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.vlines(ranks, 0, deltas, colours, linewidth=1.2)
    axes.scatter(ranks, deltas, 12, colours, zorder=3)
    axes.set(xlabel="caption, by rank", ylabel="Δ")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y")


def _write_list(axes: Axes, title: str, lines: list[str]) -> None:
    shown = [wrapped(line.strip(), 78, 2) for line in lines[:_LINES]] or ["empty"]
    if len(lines) > _LINES:
        shown.append(f"and {len(lines) - _LINES:,} more")
    axes.set_title(title)
    axes.text(0, 1, "\n".join(shown), va="top", linespacing=1.4, size=9, in_layout=False)
    axes.set_axis_off()

"""The thesis's figure of one image: each caption's delta, the distinct set C* and the references."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from capscope.report.photos import Photos, Scene
from capscope.report.reader import Row, RunReader
from capscope.report.style import GREEN, GREY, INK, label

_LINES = 6


def example_figure(reader: RunReader, photos: Photos) -> Figure | None:
    chosen = reader.query("example_image", _LINES)
    if not chosen:
        return None
    [image] = reader.images([chosen[0]["image_id"]])
    distinct = [caption for caption in image["captions"] if caption["distinct"]]
    distinct.sort(key=lambda caption: -caption["delta"])
    scene = photos.scene(image)

    figure = Figure(figsize=(10.4, 5.4))
    grid = figure.add_gridspec(2, height_ratios=[2, 1])
    above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    if scene.frame:
        picture, deltas = above.subplots(1, 2, width_ratios=[2, 3])
        _draw_scene(picture, scene, distinct[:_LINES])
    else:
        deltas = above.subplots()
    _draw_deltas(deltas, image)
    left, right = below.subplots(1, 2, width_ratios=[2, 3])
    lines = [f"{one['delta']:+.4f}  #{one['rank']}  {one['text']}" for one in distinct]
    _write_list(left, f"Distinct set: f(C*) = {image['spice_distinct']:.3f}", lines, 52)
    _write_list(right, "References", image["reference_texts"], 80)
    return figure


def _draw_scene(axes: Axes, scene: Scene, captions: list[Row]) -> None:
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


def _draw_deltas(axes: Axes, image: Row) -> None:
    captions = image["captions"]
    ranks, deltas = ([caption[key] for caption in captions] for key in ("rank", "delta"))
    colours = [GREEN if caption["distinct"] else GREY for caption in captions]
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.vlines(ranks, 0, deltas, colours, linewidth=1.2)
    axes.scatter(ranks, deltas, 12, colours, zorder=3)
    axes.set_title(f"Image {label(image['image_id'], 32)}: f(C) = {image['spice_all']:.3f}")
    axes.set(xlabel="caption, by rank", ylabel="Δ")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y")


def _write_list(axes: Axes, title: str, lines: list[str], length: int) -> None:
    shown = [label(line.strip(), length) for line in lines[:_LINES]] or ["empty"]
    if len(lines) > _LINES:
        shown.append(f"and {len(lines) - _LINES:,} more")
    axes.set_title(title)
    axes.text(0, 1, "\n".join(shown), va="top", linespacing=1.55, size=9, in_layout=False)
    axes.set_axis_off()

"""Draws a training run's losses and validation measures."""

from pathlib import Path

from matplotlib.figure import Figure

from capscope.base.storage import replacing
from capscope.models.training.loop import History


def curves_path(checkpoint: Path) -> Path:
    return checkpoint.with_suffix(".curves.png")


def draw_curves(history: History, path: Path) -> None:
    panels = {"Training losses": history.losses}
    if any(history.validation.values()):
        panels["Validation"] = history.validation
    figure = Figure(figsize=(6 * len(panels), 4), layout="constrained")
    for place, (title, points) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), place, title=title, xlabel="epoch")
        for name in next(iter(points.values())):
            values = [point[name] for point in points.values()]
            axes.plot(list(points), values, marker=".", label=name.replace("_", " "))
        axes.axvline(history.best_epoch, color="grey", linestyle=":", label="kept")
        axes.legend(fontsize="small")
    figure.axes[0].set_yscale("log")
    with replacing(path) as temporary:
        figure.savefig(temporary, format="png", dpi=110)

"""The figures that go past the thesis: selection, the predictors, unsupported and missed facts, mirroring."""

from functools import partial

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from capscope.report.facts import KINDS
from capscope.report.reader import Row, RunReader
from capscope.report.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, Chart, wrapped

PREDICTORS = {"svm": "SVM on box and score", "context": "Predictor that sees C"}
_METHODS = {
    "oracle": ("oracle (sees references)", GREEN, "--"),
    "selected": ("selector", BLUE, "-"),
    "deduplicated_top_k": ("top k, repeats skipped", PURPLE, "-"),
    "top_k": ("top k", ORANGE, "-"),
    "random": ("random", GREY, "-"),
}
_WITH_LEGEND = 4.6


def selection_chart(reader: RunReader) -> Chart | None:
    largest = reader.overview["most_captions"]
    points = [row for row in reader.view("selection_curve") if row["subset_size"] <= largest]
    if largest < 2 or not points:
        return None
    pooled = reader.findings.get("spice_all_mean", {}).get("value")
    return Chart({"": partial(_selection, points, pooled)}, _WITH_LEGEND)


def _selection(points: list[Row], pooled: float | None, axes: Axes) -> None:
    for method, (name, colour, dashes) in _METHODS.items():
        curve = [(row["subset_size"], row["spice"]) for row in points if row["method"] == method]
        width = 2.4 if method == "selected" else 1.3
        axes.plot(*zip(*curve, strict=True), dashes, color=colour, linewidth=width, label=name)
    if pooled is not None:
        axes.axhline(pooled, color=INK, linestyle=":", linewidth=1.1, label="all captions, f(C)")
    axes.set(xlabel="captions kept of each image", ylabel="mean pooled SPICE", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    axes.figure.legend(loc="outside lower center", ncols=2, columnspacing=1, handlelength=1.5)


def roc_chart(reader: RunReader) -> Chart | None:
    if not (points := reader.view("predictor_roc")):
        return None
    areas = {row["predictor"]: _area(row) for row in reader.view("predictors") if row["roc_auc"] is not None}
    return Chart({"": partial(_roc, points, areas)}, _WITH_LEGEND)


def _roc(points: list[Row], areas: dict[str, str], axes: Axes) -> None:
    for (predictor, name), colour in zip(PREDICTORS.items(), (ORANGE, BLUE), strict=True):
        rows = [row for row in points if row["predictor"] == predictor]
        if curve := sorted((row["false_positive_rate"], row["true_positive_rate"]) for row in rows):
            legend = f"{name}, {areas[predictor]}"
            axes.plot(*zip(*curve, strict=True), color=colour, linewidth=1.8, label=legend)
    axes.plot([0, 1], [0, 1], ":", color=INK, linewidth=1.1, label="chance")
    axes.set(xlabel="false positive rate", ylabel="true positive rate", xlim=(0, 1), ylim=(0, 1.01))
    axes.grid()
    axes.figure.legend(loc="outside lower center", fontsize=9, handlelength=1.2)


def _area(row: Row) -> str:
    """An earlier release stored neither its interval nor its positives."""
    text = f"AUC {row['roc_auc']:.3f}"
    if row["positive_count"] is None:
        return text
    ends = f"{row['roc_auc_low']:.2f} to {row['roc_auc_high']:.2f}"
    return f"{text} ({ends})\n{row['positive_count']:,} distinct captions of {row['image_count']:,} images"


def facts_chart(facts: dict[str, list[Row]]) -> Chart | None:
    panels = {}
    for (verdict, every), colour in zip(facts.items(), (ORANGE, BLUE), strict=True):
        for kind in KINDS:
            rows = [row for row in every if row["kind"] == kind]
            names, counts = ([row[key] for row in rows] for key in ("fact", "image_count"))
            panels[f"{verdict.capitalize()} {kind}s"] = partial(
                _ranking, names, counts, [f"{count:,}" for count in counts], colour, 10
            )
    return Chart(panels, 3.6, columns=3) if any(facts.values()) else None


def mirror_chart(reader: RunReader) -> Chart | None:
    if not (bins := reader.query("mirror_histogram")):
        return None
    objects = reader.query("mirrored_objects")
    names = [f"{row['object']} ({row['image_count']:,})" for row in objects]
    changes = [row["tuple_change"] for row in objects]
    by_object = partial(_ranking, names, changes, [f"{100 * one:.0f} %" for one in changes], PURPLE, 15)
    return Chart({"By image": partial(_mirrored, bins), "By object (images that name it)": by_object}, 4)


def _mirrored(bins: list[Row], axes: Axes) -> None:
    starts, counts = ([row[column] for row in bins] for column in ("bin_start", "image_count"))
    axes.bar(starts, counts, 10, align="edge", color=BLUE, edgecolor="white")
    axes.set(xlabel="tuples changed by mirroring", ylabel="images", xlim=(0, 100))
    axes.xaxis.set_major_formatter("{x:g} %")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def _ranking(
    names: list[str], values: list[float], texts: list[str], colour: str, slots: int, axes: Axes
) -> None:
    axes.bar_label(axes.barh(range(len(names)), values, 0.68, color=colour), texts, padding=3, fontsize=8.5)
    axes.set_yticks(range(len(names)), [wrapped(name, 32, 2) for name in names], linespacing=0.9)
    axes.set(xticks=[], xlim=(0, 1.25 * (max(values, default=0) or 1)), ylim=(slots - 0.5, -0.5))
    axes.tick_params(left=False)
    axes.spines["bottom"].set_visible(False)
    if not names:
        axes.text(0.05, 0, "none", color=GREY, va="center")

"""The figures that go past the thesis: selection, the predictors, wrong and missed tuples, mirroring."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from capscope.report.reader import Row, RunReader
from capscope.report.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, label

PREDICTORS = {"svm": "SVM on box and score", "context": "Predictor that sees C"}
_METHODS = {
    "oracle": ("oracle (sees references)", GREEN, "--"),
    "selected": ("selector", BLUE, "-"),
    "deduplicated_top_k": ("top k, repeats skipped", PURPLE, "-"),
    "top_k": ("top k", ORANGE, "-"),
    "random": ("random", GREY, "-"),
}
_HALF_WIDTH = (5.2, 4.6)


def selection_figure(reader: RunReader) -> Figure | None:
    largest = reader.overview["most_captions"]
    points = [row for row in reader.view("selection_curve") if row["subset_size"] <= largest]
    if largest < 2 or not points:
        return None
    figure = Figure(figsize=_HALF_WIDTH)
    axes = figure.subplots()
    for method, (name, colour, dashes) in _METHODS.items():
        curve = [(row["subset_size"], row["spice"]) for row in points if row["method"] == method]
        width = 2.4 if method == "selected" else 1.3
        axes.plot(*zip(*curve, strict=True), dashes, color=colour, linewidth=width, label=name)
    values = {name: row["value"] for name, row in reader.findings.items()}
    if (pooled := values.get("spice_all_mean")) is not None:
        axes.axhline(pooled, color=INK, linestyle=":", linewidth=1.1, label="all captions, f(C)")
    axes.set(xlabel="captions kept of each image", ylabel="mean pooled SPICE", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def roc_figure(reader: RunReader) -> Figure | None:
    points = reader.view("predictor_roc")
    if not points:
        return None
    areas = {row["predictor"]: _area(row) for row in reader.view("predictors") if row["roc_auc"] is not None}
    figure = Figure(figsize=_HALF_WIDTH)
    axes = figure.subplots()
    for (predictor, name), colour in zip(PREDICTORS.items(), (ORANGE, BLUE), strict=True):
        rows = [row for row in points if row["predictor"] == predictor]
        if curve := sorted((row["false_positive_rate"], row["true_positive_rate"]) for row in rows):
            legend = f"{name}, {areas[predictor]}"
            axes.plot(*zip(*curve, strict=True), color=colour, linewidth=1.8, label=legend)
    axes.plot([0, 1], [0, 1], ":", color=INK, linewidth=1.1, label="chance")
    axes.set(xlabel="false positive rate", ylabel="true positive rate", xlim=(0, 1), ylim=(0, 1.01))
    axes.grid()
    figure.legend(loc="outside lower center")
    return figure


def _area(row: Row) -> str:
    """An earlier release stored neither its interval nor its positives."""
    text = f"AUC {row['roc_auc']:.3f}"
    if row["positive_count"] is None:
        return text
    ends = f"{row['roc_auc_low']:.2f} to {row['roc_auc_high']:.2f}"
    return f"{text}\n({ends}; {row['positive_count']:,} distinct captions of {row['image_count']:,} images)"


def tuples_figure(reader: RunReader) -> Figure | None:
    errors = reader.query("tuple_errors")
    if not errors:
        return None
    figure = Figure(figsize=(10.4, 6))
    verdicts = [("wrong", "Unsupported", ORANGE), ("missed", "Missed", BLUE)]
    for row_of_axes, (verdict, name, colour) in zip(figure.subplots(2, 3), verdicts, strict=True):
        for axes, kind in zip(row_of_axes, ("object", "attribute", "relation"), strict=True):
            rows = [row for row in errors if (row["verdict"], row["kind"]) == (verdict, kind)]
            counts = [row["image_count"] for row in rows]
            names = [label(" · ".join(row["tuple"]), 30) for row in rows]
            _ranking(axes, names, counts, [f"{count:,}" for count in counts], colour, slots=10)
            axes.set_title(f"{name} {kind}s", loc="left")
    return figure


def mirror_figure(reader: RunReader) -> Figure | None:
    bins = reader.query("mirror_histogram")
    if not bins:
        return None
    figure = Figure(figsize=(10.4, 4))
    by_image, by_object = figure.subplots(1, 2)
    starts, counts = ([row[column] for row in bins] for column in ("bin_start", "image_count"))
    by_image.bar(starts, counts, 10, align="edge", color=BLUE, edgecolor="white")
    by_image.set(title="By image", xlabel="tuples changed by mirroring", ylabel="images", xlim=(0, 100))
    by_image.xaxis.set_major_formatter("{x:g} %")
    by_image.yaxis.set_major_locator(MaxNLocator(integer=True))
    objects = reader.query("mirrored_objects")
    names = [f"{label(row['object'], 24)} ({row['image_count']:,})" for row in objects]
    changes = [row["tuple_change"] for row in objects]
    _ranking(by_object, names, changes, [f"{100 * change:.0f} %" for change in changes], PURPLE, slots=15)
    by_object.set_title("By object (images that name it)")
    return figure


def _ranking(
    axes: Axes, names: list[str], values: list[float], texts: list[str], colour: str, *, slots: int
) -> None:
    axes.bar_label(axes.barh(range(len(names)), values, 0.68, color=colour), texts, padding=3, fontsize=8.5)
    axes.set_yticks(range(len(names)), names)
    axes.set(xticks=[], xlim=(0, 1.25 * (max(values, default=0) or 1)), ylim=(slots - 0.5, -0.5))
    axes.tick_params(left=False)
    axes.spines["bottom"].set_visible(False)
    if not names:
        axes.text(0.05, 0, "none", color=GREY, va="center")

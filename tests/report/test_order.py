"""The order of runs and of the parts of `--by`, the axis of their curves, and what `--by` offers."""

import re
import warnings
from dataclasses import replace

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from capscope import api
from capscope.report.curves import curve_figures
from capscope.report.style import styled
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.picking import axis_of, pick_runs, pick_series
from capscope.warehouse.runs import RunRecord
from support.command import Capscope

LABELS = {
    "ckpt-10": {"epoch": "1", "iter": "3e3", "lr": "0.1"},
    "ckpt-2": {"epoch": "3", "iter": "500", "lr": "0.1"},
    "ckpt-9": {"epoch": "2", "iter": "20000", "lr": "0.1"},
    "last": {"iter": "final"},
    "plain-10": {},
    "plain-2": {},
}
BY_ITER = ["ckpt-2", "ckpt-10", "ckpt-9"]


@pytest.mark.parametrize(
    ("words", "baseline", "names", "axis"),
    [
        (["iter=*"], None, [*BY_ITER, "last"], "iter"),
        (["epoch=*"], None, ["ckpt-10", "ckpt-9", "ckpt-2"], "epoch"),
        (["lr=0.1"], None, BY_ITER, "iter"),
        (["ckpt-*"], "ckpt-9", BY_ITER, "iter"),
        (["plain-*"], None, ["plain-2", "plain-10"], None),
        (["ckpt-9", "ckpt-2", "ckpt-10"], None, BY_ITER, "iter"),
        (["ckpt-9", "ckpt-2"], None, ["ckpt-9", "ckpt-2"], "iter"),
        (["ckpt-2"], "ckpt-9", ["ckpt-9", "ckpt-2"], "iter"),
        (["ckpt-9", "ckpt-2"], "ckpt-10", BY_ITER, "iter"),
        (["ckpt-9", "ckpt-2"], "plain-2", ["plain-2", "ckpt-2", "ckpt-9"], "iter"),
        (["plain-10", "last", "plain-2"], None, ["plain-10", "last", "plain-2"], None),
    ],
)
def test_runs_follow_the_label_that_was_named_and_a_pair_stays_as_named(
    tmp_path, words, baseline, names, axis
):
    warehouse = Warehouse.create(tmp_path / "warehouse")
    for name, labels in LABELS.items():
        RunRecord(name, "model", "0", {}, {"labels": labels}, "0", "complete").save(warehouse)
    assert pick_series(warehouse, words, baseline) == (names, axis)
    assert pick_runs(warehouse, ["ckpt-9", "ckpt-2", "ckpt-10"])[0] == "ckpt-9"  # whom `curate` prefers


def test_unasked_the_axis_is_the_label_that_tells_the_runs_apart():
    labels = [{"a": str(n // 2 * 1000), "loss": str(90.5 / n), "step": str(n)} for n in range(1, 5)]
    assert axis_of(labels) == axis_of([dict(reversed(own.items())) for own in labels]) == "step"


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("order") / "warehouse"
    sizes = ["2", "1e3", "-1.5", "large", "0.25", "-10", "0.5", "10"]
    rows = [
        {
            "image_id": n,
            "caption": f"a dog and {n} cats",
            "size": sizes[n % 8],
            "caption_count": n % 2,
            "url": n,
        }
        for n in range(56)
    ]
    for name in BY_ITER[:2]:
        own = {"name": name, "labels": LABELS[name], "warehouse": warehouse, "executor": "inline"}
        with warnings.catch_warnings(action="ignore"):
            api.import_run(rows, {n: ["a brown dog"] for n in range(56)}, **own)
    return warehouse


def test_numbers_in_metadata_are_in_order(steps):
    found = api.compare("ckpt-2", by="size", metrics="cider", warehouse=steps)
    assert [one["group"] for one in found.groups[1:]] == [
        "-10",
        "-1.5",
        "0.25",
        "0.5",
        "2",
        "10",
        "1e3",
        "large",
    ]


def test_all_that_by_offers_works(steps):
    options = {"metrics": "cider", "resamples": 10, "warehouse": steps}
    with pytest.raises(api.InputError) as refusal:
        api.compare("ckpt-*", by="colour", **options)
    metadata, measures = (
        one.split(", ") for one in re.search(r"\((.*)\), or one of (.*)", str(refusal.value)).groups()
    )
    assert metadata == ["metadata:caption_count", "size"]
    assert "spice" in measures and not {"levenshtein", "image_match"} & {*measures}
    assert api.compare("ckpt-*", by=metadata[0], **options).split_by == "caption_count"
    for measure in measures[::6]:
        assert api.compare("ckpt-*", by=measure, **options).changed_by == measure
    alone = api.compare("ckpt-2", by="spice", **options)
    assert (alone.changed_by, alone.split_by) == ("spice", None) and "orders images" in alone.warnings[-1]


def test_the_report_takes_a_measure_and_draws_over_the_named_label(steps, tmp_path):
    flags = "--by", "spice", "--sample", "0", "--out", tmp_path / "page.html"
    Capscope(steps)("report", "epoch=*", *flags, "--figures", tmp_path, "--figure-format", "svg")
    curve = (tmp_path / "curve-cider.svg").read_text()
    assert ">epoch<" in curve and ">iter<" not in curve
    assert api.compare("epoch=*", metrics="cider", warehouse=steps).a == "ckpt-10"


def test_a_curve_cuts_no_text_and_has_a_line_for_each_model(steps):
    found = api.compare("ckpt-2", metrics="cider", warehouse=steps)
    axis, title = "updates_of_the_language_model_since_the_warm_up", "WIDE WORDS " * 7 + "AT THE END"
    models = [f"org/vision-language-model-with-a-long-name-{size}-instruct" for size in ("2b", "7b")]
    runs = [
        {
            "run": f"{model}{step}",
            "labels": {axis: str(step), "epoch": str(step // 100), "model": model, "loss": str(loss)},
        }
        for loss, (model, step) in enumerate((model, step) for model in models for step in (300, 100, 200))
    ]
    scores = [found.scores[0] | {"run": run["run"]} for run in runs]
    found = replace(found, axis=axis, runs=runs, scores=scores, columns=[found.columns[0] | {"label": title}])
    with styled():
        [figure] = curve_figures(found).values()
        FigureCanvasAgg(figure).draw()
    [axes] = figure.axes
    assert [[*line.get_xdata()] for line in axes.lines] == [[100, 200, 300]] * 2
    texts = [*figure.texts, axes.xaxis.label, *figure.legends[0].get_texts()]
    expected = [f"{title} 56 images", axis, *(f"model={model}" for model in models)]
    assert ["".join(text.get_text().split()) for text in texts] == ["".join(one.split()) for one in expected]
    for box in (text.get_window_extent() for text in texts):
        assert figure.bbox.contains(box.x0, box.y0) and figure.bbox.contains(box.x1, box.y1)

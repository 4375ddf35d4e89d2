"""The main job on real input, with the SQL's figures checked against plain Python."""

import json
import shutil

import numpy as np
import pytest
from scipy import stats

from capscope.analyses.builtin import predictors
from capscope.base.fetching import SILENT
from capscope.flows.inputs import read_inputs
from capscope.flows.origins.choice import stored_request
from capscope.flows.planning import plan_run
from capscope.flows.requests import RerunRequest
from capscope.metrics.spice.parser import parse_captions
from capscope.metrics.spice.scoring import References
from capscope.tasks.analysing import analyse_run
from capscope.tasks.findings import store_findings
from capscope.warehouse import open_run
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.tables import FIGURES
from support.command import INLINE, Capscope
from support.records import reopened


@pytest.fixture(scope="module")
def real(data, tmp_path_factory):
    command = Capscope(tmp_path_factory.mktemp("real") / "warehouse")
    outputs = data / "densecap-outputs"
    command.summary = command(
        "import",
        outputs / "train2014_50.results.json",
        *("--references", outputs / "train2014_references.json"),
        *("--images", outputs / "images"),
        *("--training-captions", data / "visual-genome" / "phrases.txt"),
        *("--name", "real"),
        *INLINE,
    ).stdout
    return command


def test_every_figure_of_the_thesis_has_a_value(real):
    assert "scored 45 of 50" in real.summary
    rows = real.json("sql", "select * from findings where published_value is not null")
    assert all(row["value"] is not None for row in rows)
    published = {91.94, 7.32, 0.69, 0.05, 95, 0.98, 150, 719, 0.14, 35.59, 1.29, 50, 15, 0.77}
    assert published | {10.24, 4, 107, 1.011, 0.891, 0.008, 0.88} <= {row["published_value"] for row in rows}
    assert all(row["low"] <= row["value"] <= row["high"] for row in rows if row["low"] is not None)


@pytest.mark.parametrize(
    ("finding", "value"),
    [
        ("mso_training_mean", "mso_training"),
        ("distance_1_percent", "100 * (levenshtein = 1)::int"),
        ("mso_reference_above_half_percent", "100 * (mso_reference > 0.5)::int"),
    ],
)
def test_an_interval_is_that_of_drawing_whole_images(real, finding, value):
    """SciPy draws other resamples, so the ends agree to a tenth of the width."""
    rows = real.rows(
        f"select sum({value}), count({value}) from caption_analysis group by image_id order by all"
    )
    totals = np.array([[float(one or 0) for one in row.values()] for row in rows]).T
    low, high = stats.bootstrap(
        totals,
        lambda sums, counts, axis: sums.sum(axis) / counts.sum(axis),
        paired=True,
        method="percentile",
        rng=0,
    ).confidence_interval
    [stored] = real.rows("select low, high from findings where finding = ?", finding)
    assert high > low
    assert stored == pytest.approx({"low": low, "high": high}, abs=(high - low) / 10)


def test_the_findings_follow_from_the_captions(real):
    found = {row["finding"]: row["value"] for row in real.rows("select * from findings")}
    captions = real.rows("select * from caption_analysis")
    scored = [row for row in captions if row["spice"] is not None]
    spice, mso, is_creative = (
        np.array([row[key] for row in scored]) for key in ("spice", "mso_reference", "is_creative")
    )
    images = real.rows("select * from image_analysis where spice_all is not null")
    whole, distinct = (np.array([row[key] for row in images]) for key in ("spice_all", "spice_distinct"))
    gap = stats.ks_2samp(spice[is_creative], spice[~is_creative]).statistic
    effective_size = is_creative.sum() * (~is_creative).sum() / len(spice)
    expected = {
        "captions_per_image": len(captions) / 50,
        "words_used": len({word for row in captions for word in row["caption"].split()}),
        "distance_1_percent": 100 * np.mean([row["levenshtein"] == 1 for row in captions]),
        "mso_training_mean": np.mean([row["mso_training"] for row in captions]),
        "mso_reference_above_half_percent": 100 * np.mean(mso > 0.5),
        "spice_0_with_overlap_percent": 100 * np.mean((spice == 0) & (mso > 0)),
        "spice_mso_correlation": np.corrcoef(spice, mso)[0, 1],
        "spice_creative_minus_memorised": spice[is_creative].mean() - spice[~is_creative].mean(),
        "spice_creative_ks_statistic": gap,
        "spice_creative_ks_p_value": stats.kstwobign.sf(gap * effective_size**0.5),
        "distinct_size_mean": sum(row["is_distinct"] for row in scored) / 45,
        "distinct_size_median": np.median([row["distinct_count"] for row in images]),
        "distinct_ratio_mean": np.mean(distinct[whole > 0] / whole[whole > 0]),
        "distinct_ratio_of_means": distinct.sum() / whole.sum(),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-6)
    for view in ("distance_histogram", "caption_count_histogram"):
        weight = " * image_count" if view.startswith("caption") else ""
        assert real.column(f"select sum(caption_count{weight}) from {view}") == [len(captions)]
    assert real.column("select sum(caption_count) from spice_histogram") == [len(scored)]


def test_a_large_run_is_summarised_in_batches_with_the_same_findings(real, tmp_path, monkeypatch):
    copy = Capscope(shutil.copytree(real.warehouse, tmp_path / "copy"))
    warehouse = Warehouse.open(copy.warehouse)
    plan = plan_run(read_inputs(stored_request(RerunRequest(name="real", warehouse=warehouse.root)), SILENT))
    monkeypatch.setattr(open_run, "CAPTIONS_PER_BATCH", 1600)
    monkeypatch.setattr(predictors, "CAPTIONS_SEEN", 1500)
    [counts] = open_run.OpenRun.named(warehouse, "real").in_batches("select count(*) as size from captions")
    assert len(counts) == 3
    assert [sum(counts["size"].to_pylist())] == real.column("select caption_count from runs")

    reopened(warehouse, "real")
    write_run_table(warehouse, "real", FIGURES, [])
    store_findings(open_run.OpenRun.named(warehouse, "real"))
    figures = "select value, low, high from findings order by finding"
    assert copy.rows(figures) == [pytest.approx(row) for row in real.rows(figures)]

    analyse_run(plan, plan.stages["predictors"], open_run.OpenRun.named(warehouse, "real"))
    available = "select predictor, rows_available from predictors order by all"
    assert copy.rows(available) == real.rows(available)
    assert all(1500 <= used < 1700 for used in copy.column("select rows_used from predictors"))


def test_stored_deltas_equal_two_evaluations(real):
    for image_id in real.column(
        "select image_id from image_analysis where distinct_count > 1 order by 1 limit 3"
    ):
        rows = real.rows("select caption, spice_delta from caption_analysis where image_id = ?", image_id)
        texts = real.column("select caption from reference_captions where image_id = ?", image_id)
        references = References(sum(parse_captions(texts), ()))
        tuples = parse_captions([row["caption"] for row in rows])
        whole = references.counts(sum(tuples, ())).f
        for number, row in enumerate(rows):
            assert (
                row["spice_delta"]
                == whole - references.counts(sum(tuples[:number] + tuples[number + 1 :], ())).f
            )


def test_standard_scores_in_the_warehouse_equal_the_score_command(real, data):
    outputs = data / "densecap-outputs"
    direct = real.json(
        "score", outputs / "train2014_50.results.json", "--references", outputs / "train2014_references.json"
    )
    [stored] = real.rows("select * exclude (run, meteor_no_paraphrase) from run_scores")
    assert stored == pytest.approx({name: direct["scores"][name] for name in stored}, rel=1e-6, abs=1e-9)
    by_id = {str(image["image_id"]): image for image in direct["images"]}
    for row in real.rows("select image_id, bleu_2, meteor, cider, spice from image_scores"):
        image = by_id[row.pop("image_id")]
        assert row == pytest.approx({name: image[name] for name in row})


def test_boxes_land_in_source_pixels(real, data):
    first = json.loads((data / "densecap-outputs" / "train2014_50.results.json").read_text())["results"][0]
    [row] = real.rows(
        "from captions join image_analysis using (image_id, file_name) where file_name = ? and rank = 1",
        first["img_name"],
    )
    scale = max(row["width"], row["height"]) / 720
    x, y, w, h = first["boxes"][0]
    assert [row[key] for key in "xywh"] == pytest.approx(
        [(x - 1) * scale, (y - 1) * scale, w * scale, h * scale], abs=1
    )


def test_the_original_checkpoint_runs_on_coco(offline, data):
    """The presets' test runs it on Pascal 50S."""
    inputs = ["--images", data / "coco/images", "--references", data / "coco/captions_test.json"]
    model = data / "densecap-golden" / "tiny.t7"
    summary = offline.json("run", *inputs, "--model", model, "--limit", 4, *INLINE)
    assert (summary["status"], summary["scored_count"]) == ("complete", 4)
    assert offline.column("select min(reference_count) from image_analysis") == [5]


def test_a_predictors_area_has_its_interval_and_its_positives(real):
    [positives] = real.column("select count(*) from caption_analysis where is_distinct")
    areas = real.rows("from findings where finding like '%roc_auc'")
    assert len(areas) == 2 and all(one["low"] < one["value"] < one["high"] for one in areas)
    assert {(one["image_count"], one["caveat"]) for one in areas} == {
        (45, f"It rests on {positives} distinct captions.")
    }

import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from capscope.metrics import predictor
from capscope.metrics.predictor import Skipped, evaluate_grouped, evaluate_svm

pytestmark = pytest.mark.filterwarnings("error")


def draw(rows, images=20):
    random = np.random.default_rng(0)
    features = random.normal(size=(rows, 5)) * [200, 200, 200, 200, 2]
    return features, np.array([f"image-{row % images}" for row in range(rows)], object)


def test_a_rule_on_the_score_is_found():
    features, images = draw(300)
    labels = features[:, 4] > 2
    result = evaluate_svm(features, labels, images)
    assert result.majority_baseline == pytest.approx(1 - labels.mean())
    assert result.accuracy > result.majority_baseline + 0.08
    assert result.balanced_accuracy > 0.9
    assert result.roc_auc > 0.97
    assert (result.rows_available, result.rows_used, result.is_sampled) == (300, 300, False)


def test_grouped_folds_give_no_credit_for_recognising_an_image():
    random = np.random.default_rng(0)
    images = np.repeat(np.arange(100), 10)
    features, labels = random.normal(size=(100, 5))[images], images % 2 == 0
    assert evaluate_grouped(SVC(C=100, gamma=2), features, labels, np.arange(1000)).roc_auc > 0.99
    assert evaluate_grouped(SVC(C=100, gamma=2), features, labels, images).roc_auc < 0.65


def test_the_curve_is_short_and_has_the_reported_area():
    features, images = draw(3000)
    labels = features[:, 4] + np.random.default_rng(1).normal(size=3000) * 3 > 0
    result = evaluate_grouped(LogisticRegression(), features, labels, images)
    false_rates, true_rates = zip(*result.roc_curve, strict=True)
    assert len(result.roc_curve) == 100
    assert (result.roc_curve[0], result.roc_curve[-1]) == ((0, 0), (1, 1))
    assert np.trapezoid(true_rates, false_rates) == pytest.approx(result.roc_auc, abs=0.005)


@pytest.mark.parametrize(("threshold", "baseline"), [(1.683, 0.8), (-1.683, 0.8), (5, 0.95)])
def test_many_rows_are_sampled_by_the_seed(monkeypatch, threshold, baseline):
    monkeypatch.setattr(predictor, "MAX_ROWS", 200)
    features, images = draw(5000)
    labels = features[:, 4] > threshold
    result = evaluate_svm(features, labels, images, seed=1)
    assert (result.rows_available, result.rows_used, result.is_sampled) == (5000, 200, True)
    assert result.majority_baseline == pytest.approx(baseline, abs=0.02)


def test_the_seed_fixes_the_result():
    features, images = draw(1000)
    labels = np.arange(1000) % 3 == 0
    results = [evaluate_grouped(SVC(), features, labels, images, max_rows=200, seed=s) for s in (1, 1, 2)]
    assert results[0] == results[1] != results[2]


@pytest.mark.parametrize(
    ("labels", "image_count", "reason"),
    [
        (np.arange(100) < 9, 20, "too few distinct captions: 9"),
        (np.arange(100) >= 0, 20, "too few non-distinct captions: 0"),
        (np.arange(100) < 50, 4, "too few images with distinct captions: 4"),
    ],
)
def test_too_little_data_is_skipped_with_the_reason(labels, image_count, reason):
    features, images = draw(100, image_count)
    assert evaluate_svm(features, labels, images).reason.startswith(reason)


def test_the_least_data_that_is_not_skipped():
    features, images = draw(20, images=10)
    assert evaluate_svm(features, np.arange(20) % 2 == 0, images).rows_used == 20


@pytest.mark.parametrize("rows", [0, 100])
def test_captions_without_boxes_are_skipped(rows):
    result = evaluate_svm(np.full((rows, 5), np.nan), np.arange(rows) % 2, np.arange(rows))
    assert result == Skipped("no scored caption has both a box and a score")


def test_a_skipped_predictor_loads_neither_scikit_learn_nor_scipy():
    script = """
import sys, numpy as np
from capscope.metrics.predictor import evaluate_svm
from capscope.metrics.selection.predictor import evaluate_context_predictor
for evaluate in (evaluate_svm, evaluate_context_predictor):
    assert evaluate(np.ones((50, 5)), np.ones(50, bool), np.arange(50)).reason
print(sorted({"sklearn", "scipy"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_real_boxes_with_rare_positives(data):
    results = json.loads((data / "densecap-outputs/train2014_50.results.json").read_text())["results"]
    rows = [
        ([x, y, x + w, y + h, score], rank == 0, image["img_name"])
        for image in results[:45]
        for rank, ((x, y, w, h), score) in enumerate(zip(image["boxes"], image["scores"], strict=True))
    ]
    result = evaluate_svm(*map(np.array, zip(*rows, strict=True)))
    assert (result.rows_available, result.rows_used) == (len(rows), predictor.MAX_ROWS)
    assert result.majority_baseline == pytest.approx(1 - 45 / len(rows), abs=0.001)
    assert result.roc_auc > 0.9  # an image's first caption has its highest score


def test_the_area_has_an_interval_that_narrows_with_more_positives():
    def evaluated(size):
        random = np.random.default_rng(0)
        labels = np.arange(size) % 10 == 0
        features = (labels + random.normal(size=size))[:, None]
        return evaluate_grouped(LogisticRegression(), features, labels, np.arange(size) // 10)

    few, many = evaluated(200), evaluated(5000)
    assert (few.positive_count, few.image_count, many.positive_count) == (20, 20, 500)
    for found, width in ((few, 0.22), (many, 0.044)):  # Hanley and McNeil's, for an area of 0.76
        low, high = found.roc_auc_interval
        assert low < found.roc_auc < high and high - low == pytest.approx(width, rel=0.3)

"""Reading labels, and fitting a threshold."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from capscope.base.errors import InputError
from capscope.formats.truth_labels import read_labels
from capscope.models.judging.calibration import BOXES, PHOTOS, SHIPPED, Calibration
from capscope.models.judging.choice import DEFAULT_JUDGE
from capscope.models.judging.fitting import Judged, auroc, fit, threshold_of
from support.judges import BELIEF, COLOURS, DOUBT

LABELLED = st.lists(st.tuples(st.integers(0, 20), st.booleans()), max_size=60).map(
    lambda rows: tuple(
        map(np.array, zip(*[(n / 20, label) for n, label in [*rows, (7, True), (9, False)]], strict=True))
    )
)


@given(LABELLED)
def test_auroc_is_scikit_learns(labelled):
    assert auroc(*labelled) == pytest.approx(roc_auc_score(labelled[1], labelled[0]))


@given(LABELLED, st.sampled_from([0, 0.05, 0.1, 0.5]))
def test_a_threshold_marks_no_more_true_texts_than_allowed(labelled, share):
    chances, is_true = labelled
    assert (chances[is_true] < threshold_of(chances, is_true, share)).mean() <= share


def test_the_marks_are_measured_on_photos_that_the_threshold_has_not_seen():
    """Each photo alone is told apart perfectly, by a threshold that fails on the other."""
    judged = [
        Judged(photo, label, low + 0.1 * label)
        for photo, low in (("a", 0.1), ("b", 0.7))
        for label in (True, False)
    ]
    _, figures = fit(judged * 5, 0.1)
    assert [figures[name]["value"] for name in ("recall", "true_flagged")] == [0.5, 0.5]


@pytest.mark.parametrize(
    "content",
    [
        '[{"image": "red.png", "item": "A bus, red.", "label": 1}, '
        '{"image": "blue", "item": "A cat.", "label": 0}]',
        '{"file_name": "red.png", "text": "A bus, red.", "label": true}\n\n'
        '{"file_name": "blue.png", "text": "A cat.", "label": false}',
        'image,text,label\nred.png,"A bus, red.",1\nblue.png,A cat.,0\n',
        "\ufeffMy labels\r\n\r\nLabel;Sentence;Image ID\r\n"
        "TRUE;A bus, red.;red\r\n;;\r\n no ;A cat.;blue\r\n",
        "photo\tclaim\tis_true\tfalse_spans\nred.png\tA bus, red.\t1.0\nblue.png\tA cat.\t0.0\t\n",
    ],
)
def test_labels_are_read_as_users_save_them(judging, content):
    (file := judging.folder / "labels.txt").write_text(content)
    found = [(one.photo.stem, one.text, one.is_true) for one in read_labels(file, [judging.photos])]
    assert found == [("red", "A bus, red.", True), ("blue", "A cat.", False)]


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ({"image": "red", "text": "A bus.", "label": 0.5}, "the label is 0.5"),
        ({"image": "red", "text": "A bus.", "label": None}, "write 1 for true"),
        ({"image": "red", "text": "", "label": 1}, "no word"),
        ({"image": "pink", "text": "A bus.", "label": 1}, "no photo 'pink'.*--images"),
        ({"image": "red", "text": "A bus."}, "expected an image with a text"),
        ({"image": "red", "text": "A bus.", "caption": "A cat.", "label": 1}, "could each be the text"),
        ({"image": "red", "text": "A bus.", "false_spans": [[2, 60]]}, "within the text's 6 characters"),
        ({"image": "red", "text": "A bus.", "label": 1, "box": [1, 2]}, "width and height"),
    ],
)
def test_a_row_that_cannot_be_used_is_named(judging, row, named):
    with pytest.raises(InputError, match=named):
        read_labels(judging.write("labels.json", [row]), [judging.photos])


def test_a_judge_is_measured_on_sentences_with_spans_and_its_threshold_fitted(judging):
    text = "A bus waits. A giraffe eats. The mood is calm. A unicorn flies. A dog runs. A cat sits."
    rows = [{"image": name, "item": text, "false_spans": [[15, 22], [49, 56], [66, 69]]} for name in COLOURS]
    flags = [
        "--labels",
        judging.write("labels.json", rows),
        *judging.flags,
        "--out",
        judging.folder / "out.json",
    ]
    found = json.loads(judging("train", "judge", *flags, "--format", "json").stdout)
    assert found["threshold"] == pytest.approx((BELIEF + DOUBT) / 2)
    assert [found[name] for name in ("precision", "recall", "true_flagged")] == pytest.approx(
        [1, 2 / 3, 0], abs=1e-3
    )
    assert found["fits"][PHOTOS]["counts"] == {
        "judged": 15,
        "false": 9,
        "photos": 3,
        "opinion": 3,
        "no_answer": 0,
    }
    assert "precision 100 %, recall 67 %" in Calibration.load(judging.folder / "out.json").trust()


def test_too_few_labels_and_another_judges_threshold_are_refused(judging):
    few = judging.write("few.json", [{"image": "red", "true": "A bus.", "false": "A giraffe."}])
    assert "5 true and 5 false" in judging("train", "judge", "--labels", few, *judging.flags, status=2).stderr
    with pytest.raises(InputError, match="is for --judge openai:seer"):
        judging.imported({"red": "A bus."}, judge="openai:other", judge_calibration=judging.calibration())
    with pytest.raises(InputError, match="no judge's calibration"):
        judging.imported({"red": "A bus."}, judge_calibration=few)


def test_the_shipped_thresholds_are_the_default_judges_and_stand_in_the_docs():
    shipped, page = Calibration.load(SHIPPED), (SHIPPED.parents[3] / "docs/judge.md").read_text()
    assert (shipped.judge, shipped.options, [*shipped.fits]) == (DEFAULT_JUDGE, {}, [PHOTOS, BOXES])
    for own in shipped.fits.values():
        figures = (
            f"{100 * own.figures[name]['value']:.0f} %" for name in ("precision", "recall", "true_flagged")
        )
        assert f"{own.threshold:.3f}" in page and all(one in page for one in figures)

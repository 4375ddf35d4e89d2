import random
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.formats.records import Caption
from capscope.metrics.predictor import Skipped
from capscope.metrics.selection.features import caption_features
from capscope.metrics.selection.predictor import evaluate_context_predictor
from capscope.metrics.selection.selector import Selection
from capscope.metrics.selection.signature import CURVE_SIZES
from capscope.metrics.selection.subsets import compare_subsets
from capscope.metrics.spice.parser import parse_captions
from capscope.metrics.spice.scoring import References

PHRASES = [
    "a dog",
    "the dog",
    "a red sofa",
    "a couch",
    "a dog on a sofa",
    "a wheel",
    "a red bike",
    "a lamp",
    "",
]
TEXTS = st.lists(st.sampled_from(PHRASES), max_size=30)


def pooled(texts):
    return References(chain(*parse_captions(texts)))


def test_the_oracle_keeps_one_copy_of_a_fact_that_the_distinct_set_loses():
    texts = ["a lamp", "a dog", "the dog", "a sofa", "a couch"]
    tuples, references = parse_captions(texts), pooled(["a dog", "a couch", "a window"])
    assert max(references.deltas(tuples)) == 0
    subsets = compare_subsets(texts, tuples, references, Selection([3, 0, 1], 2))
    assert subsets.oracle == [1, 3]
    assert subsets.scores["oracle"] == (2, 4 / 5)
    assert subsets.scores["selected"] == subsets.scores["top_k"] == (2, 2 / 5)
    assert subsets.scores["deduplicated"] == (4, 4 / 6)
    assert subsets.curves["top_k"][:4] == [0, 2 / 5, 2 / 5, 4 / 6]
    assert subsets.curves["deduplicated_top_k"][:4] == [0, 2 / 5, 4 / 6, 4 / 6]


def test_the_oracle_goes_past_twenty_captions_while_they_help():
    tuples = [[(f"thing{number}",)] for number in range(30)]
    subsets = compare_subsets([""] * 30, tuples, References(chain(*tuples[5:])), Selection([0], 1))
    assert subsets.oracle == list(range(5, 30))


@given(texts=TEXTS, written=TEXTS)
def test_every_figure_is_the_spice_of_its_subset(shipped, texts, written):
    tuples, references = parse_captions(texts), pooled(written)
    selection = shipped.select([Caption(text) for text in texts], tuples)
    subsets = compare_subsets(texts, tuples, references, selection)

    def spice(positions):
        return references.counts(chain(*(tuples[position] for position in positions))).f

    assert subsets.scores["selected"] == (selection.count, spice(selection.order[: selection.count]))
    assert subsets.scores["oracle"] == (len(subsets.oracle), spice(subsets.oracle))
    assert subsets.scores["top_k"] == (selection.count, spice(range(selection.count)))
    assert subsets.scores["random"][0] == selection.count
    assert subsets.curves["selected"] == [spice(selection.order[:size]) for size in CURVE_SIZES]
    assert subsets.curves["top_k"] == [spice(range(len(texts))[:size]) for size in CURVE_SIZES]
    assert subsets == compare_subsets(texts, tuples, references, selection)


def test_random_subsets_differ_between_images():
    tuples, references = [[("dog",)], [("lamp",)]], References([("dog",)])
    scores = [
        compare_subsets([f"dog {number}", "lamp"], tuples, references, Selection([0], 1)).scores["random"][1]
        for number in range(100)
    ]
    assert 35 < sum(scores) < 65


def test_context_predicts_the_distinct_set_and_not_shuffled_labels():
    draw, features, labels = random.Random(0), [], []
    for _ in range(80):
        texts = draw.choices(PHRASES, k=6)
        tuples = parse_captions(texts)
        features.append(caption_features([Caption(text) for text in texts], tuples, (640, 480)))
        labels += [delta > 0 for delta in pooled(["a dog on a red sofa"]).deltas(tuples)]
    rows, images = np.vstack(features), np.repeat(np.arange(80), 6)
    assert evaluate_context_predictor(rows, np.array(labels), images).roc_auc > 0.9
    draw.shuffle(labels)
    assert evaluate_context_predictor(rows, np.array(labels), images).roc_auc == pytest.approx(0.5, abs=0.12)
    assert isinstance(evaluate_context_predictor(rows, np.zeros(480), images), Skipped)

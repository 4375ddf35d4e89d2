import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from capscope.base.errors import InputError
from capscope.formats.records import Box, Caption
from capscope.metrics.selection.coverage import Coverage
from capscope.metrics.selection.evaluation import evaluate_selector
from capscope.metrics.selection.features import FEATURES, caption_features
from capscope.metrics.selection.fitting import fit_selector
from capscope.metrics.selection.selector import Selector
from capscope.metrics.selection.signature import selector_signature
from capscope.metrics.spice.parser import parse_captions

TERMS = st.sampled_from(["man", "sofa", "couch", "red", "on", "wheel", "bike", "zorblat"])
TUPLES = st.lists(st.lists(TERMS, min_size=1, max_size=3).map(tuple), max_size=4)
NUMBERS = st.sampled_from([0.0, -3.0, 0.5, 40.0, 1e300, math.inf, math.nan])
CAPTIONS = st.builds(Caption, st.just(""), st.none() | st.builds(Box, *[NUMBERS] * 4), st.none() | NUMBERS)


def chosen(selector, texts):
    order, count = selector.select([Caption(text) for text in texts], parse_captions(texts))
    return [texts[position] for position in order[:count]]


@pytest.fixture(scope="module")
def by_area(world):
    return fit_selector(world(200, lambda thing, side: side > 100, boxes=True))


@pytest.mark.filterwarnings("error")
@given(image=st.lists(st.tuples(CAPTIONS, TUPLES), max_size=40))
def test_any_image_gives_a_subset_without_copies_and_finite_features(shipped, image):
    captions, tuples = [caption for caption, _ in image], [own for _, own in image]
    order, count = shipped.select(captions, tuples)
    assert min(1, len(image)) <= count <= len(order)
    assert len({frozenset(tuples[position]) for position in order}) == len(order)
    assert len(order) >= min(20, len({frozenset(own) for own in tuples if own}))
    features = caption_features(captions, tuples, None)
    assert features.shape == (len(image), len(FEATURES))
    assert np.isfinite(features).all()


def test_the_subject_is_kept_once_and_the_clutter_is_dropped(shipped):
    texts = [
        "a cat on a sofa",
        "the ear of a cat",
        "a cat on a couch",
        "a shadow on the wall",
        "a cat on a sofa",
    ]
    kept = chosen(shipped, texts)
    assert kept in (["a cat on a sofa"], ["a cat on a couch"])


def test_a_late_caption_that_suits_the_scene_beats_an_early_one_that_does_not(shipped):
    texts = ["a man holding a tennis racket", "white socks", "a man playing tennis", *["a white line"] * 60]
    kept = chosen(shipped, [*texts, "a tennis court", "a toilet in a bathroom"])
    assert "a tennis court" in kept
    assert not {"white socks", "a toilet in a bathroom"} & set(kept)


def test_unknown_words_are_judged_by_support_and_rank(shipped):
    tuples = [[("glorp",)], *[[("zorblat",)]] * 4, *[[(f"thing{number}",)] for number in range(295)]]
    order, count = shipped.select([Caption("")] * 300, tuples)
    assert order[:3] == [1, 0, 5]
    assert count <= 20


def test_inputs_that_fitting_never_saw_have_no_effect(shipped):
    tuples = parse_captions(["a dog", "a red kite", "grass"])
    rich = [Caption("", Box(0, 0, side, side), score) for side, score in [(5, 9.0), (90, 1.0), (30, -2.0)]]
    coverage = Coverage(tuples)
    assert shipped.chances(rich, coverage) == pytest.approx(shipped.chances([Caption("")] * 3, coverage))


def test_a_selector_learns_which_words_references_use(world):
    named = {"dog", "pizza", "kite", "zebra", "boat"}
    selector = fit_selector(world(60, lambda thing, side: thing in named))
    assert sorted(chosen(selector, ["a cat", "a horse", "a kite", "a laptop", "a dog"])) == [
        "a dog",
        "a kite",
    ]


def test_a_selector_learns_from_boxes_in_any_unit(world, by_area):
    for captions, tuples, *_ in world(10, lambda *_: True, seed=1, boxes=True):
        small = [caption._replace(box=Box(*np.array(caption.box) / 640)) for caption in captions]
        order, count = by_area.select(small, tuples)
        assert sorted(captions[position].box.w for position in order[:count]) == [200, 220]


def test_the_evaluation_pairs_its_intervals(world, by_area):
    images = world(40, lambda thing, side: side > 100, seed=1, boxes=True)
    result = evaluate_selector(by_area, images)
    selected, best = result.methods["selected"], result.methods["best_top_k"]
    # Two of three reference tuples are found: with two captions F is 4/5, and with all six 4/9.
    assert selected.spice == pytest.approx([4 / 5] * 3)
    assert selected.ratio == pytest.approx([9 / 5] * 3)
    assert best.captions.value == result.best_k
    assert best.spice.value >= result.methods["top_k"].spice.value
    assert result.methods["random"].lead.low == pytest.approx(4 / 5 - result.methods["random"].spice.high)
    assert 0 < result.methods["random"].spice.low < result.methods["random"].spice.high
    assert result == evaluate_selector(by_area, images)


def test_fitting_repeats_and_survives_a_file(world, tmp_path):
    images = world(20, lambda thing, side: thing < "h")
    for name, seed in [("a", 0), ("b", 0), ("c", 1)]:
        selector = fit_selector(images, seed=seed)
        selector.save(tmp_path / name)
    assert selector_signature(tmp_path / "a") == selector_signature(tmp_path / "b")
    assert selector_signature(tmp_path / "a") != selector_signature(tmp_path / "c")
    image = images[0].captions, Coverage(images[0].tuples)
    assert Selector.load(tmp_path / "c").chances(*image) == pytest.approx(selector.chances(*image), abs=1e-2)


@pytest.mark.parametrize(("count", "message"), [(19, "takes 20 images"), (30, "nothing to learn")])
def test_fitting_refuses_data_that_teaches_nothing(world, count, message):
    with pytest.raises(InputError, match=message):
        fit_selector(world(count, lambda *_: False))


@pytest.mark.parametrize("read", [selector_signature, Selector.load])
def test_a_file_that_is_no_selector_is_refused(read, shipped, tmp_path):
    shipped.save(tmp_path / "cut")
    (tmp_path / "cut").write_bytes((tmp_path / "cut").read_bytes()[:-100])
    (tmp_path / "text").write_text("{}")
    save_file({"weight": np.zeros(3)}, tmp_path / "other")
    for name in ("cut", "text", "other", "missing", ""):
        with pytest.raises(InputError, match="capscope train selector"):
            read(tmp_path / name)


@pytest.mark.parametrize("damage", [lambda array: array[:-1], lambda array: array * np.nan])
def test_damaged_weights_are_refused(shipped, tmp_path, damage):
    shipped.save(tmp_path / "selector")
    tensors = load_file(tmp_path / "selector")
    save_file(tensors | {"hidden": damage(tensors["hidden"])}, tmp_path / "selector")
    with pytest.raises(InputError, match="damaged"):
        Selector.load(tmp_path / "selector")


def test_the_signature_needs_no_numpy():
    code = (
        "import sys; from capscope.metrics.selection.signature import selector_signature; "
        "print(selector_signature(), 'numpy' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split() == [selector_signature(), "False"]

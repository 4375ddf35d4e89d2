"""`api.score` and `api.Scorer`."""

import json
import pickle
import random
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pycocoevalcap.cider.cider import Cider

from capscope import api

pytestmark = pytest.mark.filterwarnings("ignore::capscope.api.ScoringWarning")
REFERENCES = {1: ["a brown dog runs", "a dog"], 2: ["a red kite flies"], 3: ["two cats on a couch"]}
IDS, SAID = [2, 1, 2, 1], ["a red kite", "a cat", "<s>a red kite flies</s><pad>", "a brown dog runs"]
FRAME = pd.DataFrame({"image_id": IDS, "caption": SAID, "score": [1, 2, 3, 4]})


def rouge(caption, image_id):
    return api.score({image_id: caption}, REFERENCES, metrics="rouge").scores["rouge_l"]


@pytest.mark.parametrize(
    ("candidates", "image_ids"),
    [
        (FRAME, None),
        (pa.table(FRAME), None),
        (FRAME.to_dict("records"), None),
        (FRAME.set_index("image_id")["caption"], None),
        (SAID, np.array(IDS)),
        (FRAME["caption"], FRAME["image_id"]),
        (pa.array(SAID), pa.array(IDS)),
    ],
)
def test_samples_are_scored_in_the_order_given(candidates, image_ids):
    expected = list(map(rouge, SAID, IDS))
    result = api.Scorer(REFERENCES, metrics="rouge").score(candidates, image_ids=image_ids)
    assert result.per_sample("rouge_l") == expected
    assert expected[2:] == [1, 1]
    assert [one["rouge_l"] for one in result.images.values()] == [expected[::2], expected[1::2]]
    assert result.scores["rouge_l"] == pytest.approx(np.mean(expected))


def test_lists_run_side_by_side_and_a_table_may_hold_both():
    samples, references = [SAID[1::2], SAID[::2]], [REFERENCES[1], REFERENCES[2]]
    by_id = api.score(dict(zip((1, 2), samples, strict=True)), REFERENCES, metrics="bleu,cider")
    frame = pd.DataFrame({"image_id": [1, 2], "said": samples, "references": references})
    for result in (
        api.score(samples, references, metrics="bleu,cider"),
        api.score(frame, metrics="bleu,cider", columns={"caption": "said"}),
    ):
        assert (result.scores, result.samples) == (by_id.scores, by_id.samples)


def test_a_file_gives_each_images_best_caption_as_the_command_does(tmp_path):
    FRAME.to_csv(path := tmp_path / "said.csv", index=False)
    for result in (
        api.score(path, REFERENCES, metrics="rouge"),
        api.score(FRAME, REFERENCES, metrics="rouge", best_only=True),
    ):
        assert result.images == {"2": {"rouge_l": 1}, "1": {"rouge_l": 1}}
        assert any("best-scored caption" in warning for warning in result.warnings)


def test_a_sample_that_spells_a_list_stays_one_sample():
    said = {1: ['["a dog", "a cat"]', '{"caption": "a dog"}', '["a dog", "a c', ""]}
    assert api.score(said, REFERENCES, metrics="rouge").per_sample("rouge_l") == [1, 1, 0, 0]


def test_cider_is_pycocoevalcaps_given_the_same_corpus_and_whatever_the_batch():
    draw, words = random.Random(0), "a the dog cat runs sits on grass red kite sky big".split()

    def texts(count, vocabulary):
        return [" ".join(draw.choices(vocabulary, k=draw.randint(1, 9))) for _ in range(count)]

    references = {image: texts(draw.randint(1, 5), words) for image in range(30)}
    samples = {image: [*texts(4, [*words, "new", "newer"]), ""] for image in references}
    rounds = [
        Cider().compute_score(references, {i: [own[n]] for i, own in samples.items()}) for n in range(5)
    ]
    expected = np.transpose([each for _, each in rounds])
    scorer = api.Scorer(references, metrics="cider")
    for batch in (list(references), [17, 3], [29]):
        found = scorer.score({image: samples[image] for image in batch}).per_sample("cider")
        assert found == pytest.approx(expected[batch].ravel(), abs=1e-12)
    helped = api.score({3: samples[3]}, references, metrics="cider", cider_corpus=list(references.values()))
    assert helped.images[3]["cider"] == pytest.approx(expected[3], abs=1e-12)


class Letters(api.Analysis):
    name = "letters"
    columns = [api.Column("letter_count", int, "How often a caption has the letter.")]
    letter: str = api.option("a", "The letter.")

    def compute(self, items, context):
        return [{"letter_count": item.text.count(self.letter)} for item in items]


def surplus(caption, references):
    return len(caption.split()) - len(references[0].split())


def test_every_kind_of_metric_scores_each_sample_and_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = [Letters(letter="e"), Path(__file__).parents[2] / "examples/colour_words.py", surplus]
    metrics = ["spice", "chair,claims,diversity", *own, {"odd": lambda caption, _: np.float32("nan")}]
    scorer = api.Scorer(
        REFERENCES, metrics=metrics, objects={1: ["dog"], 2: ["kite"]}, training_captions=["a cat"]
    )
    result = scorer.score(SAID, image_ids=IDS)
    assert result.per_sample("chair_s") == [0, 1, 0, 0]
    assert result.per_sample("claim_precision") == [1, 0, 1, 1]
    assert result.per_sample("novel_sentences_percent") == [100, 0, 100, 100]
    assert result.per_sample("letter_count") == [2, 0, 3, 0]
    assert result.per_sample("colours") == [["red"], [], ["red"], ["brown"]]
    assert result.per_sample("surplus") == [-1, -2, 0, 0]
    assert result.per_sample("spice")[1:] == [0, 1, 1]
    assert result.scores["div_1"] == pytest.approx((4 / 7 + 5 / 6) / 2)
    assert (result.scores["letter_count_mean"], result.scores["odd"]) == (1.25, None)
    assert any("values of odd" in warning for warning in result.warnings)
    assert list(tmp_path.iterdir()) == []


def test_a_scorer_neither_grows_nor_repeats_its_warnings():
    scorer, sizes = api.Scorer(REFERENCES, metrics="bleu,cider,spice"), set()
    with warnings.catch_warnings(record=True, action="always") as raised:
        for step in range(1, 6):
            result = scorer.score({1: [f"a dog {step}</s>"] * step, 2: "a kite"})
            assert any("cleaning changed" in warning for warning in result.warnings)
            sizes.add(len(pickle.dumps(scorer)))
    assert (len(raised), len(sizes)) == (2, 1)


def test_an_image_without_references_keeps_its_place():
    with pytest.warns(api.ScoringWarning, match="1 of 2 images have no references"):
        result = api.score({9: "a cat", 1: "a dog"}, REFERENCES, metrics="rouge")
    assert (result.per_sample("rouge_l"), list(result.images)) == ([None, 1], [1])


def test_ids_are_matched_as_in_files(tmp_path):
    (path := tmp_path / "references.json").write_text(json.dumps(REFERENCES))
    result = api.Scorer(path, metrics="rouge").score({"COCO_val2014_000000000001.jpg": "a dog"})
    assert result.images == {"COCO_val2014_000000000001.jpg": {"rouge_l": 1}}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.score(["a dog"], REFERENCES), "pass image_ids"),
        (lambda: api.score(["a dog"], [["a dog"], ["a cat"]]), "for 1 images and references for 2"),
        (lambda: api.score(SAID, REFERENCES, image_ids=[1]), "4 candidates and 1 image_ids"),
        (lambda: api.score(pd.Series(SAID[:2], [1, 0]), [["a"], ["b"]]), "may or may not be positions"),
        (
            lambda: api.score(pd.DataFrame({"prediction": ["a"], "references": [["a"]]}), REFERENCES),
            "no image id",
        ),
        (lambda: api.score({"a dog"}, [["a dog"]]), "not set"),
        (lambda: api.score({1: ["a dog", None]}, REFERENCES), "must be text, not NoneType"),
        (
            lambda: api.score(FRAME.assign(caption=[*SAID[1:], None]), REFERENCES),
            "every sample must be a text",
        ),
        (lambda: api.score({1: "a dog"}), "name some with references="),
        (lambda: api.Scorer(REFERENCES).score({9: "a dog"}), "no references of image 9"),
        (lambda: api.Scorer(REFERENCES, metrics="image_match"), "needs images="),
        (lambda: api.Scorer(REFERENCES, metrics=lambda *_: 1), "a lambda has no name"),
        (lambda: api.score({1: "a"}, REFERENCES, metrics={"own": lambda *_: "1"}), "no number"),
        (lambda: api.score({1: "a"}, REFERENCES, metrics=["cider", {"cider": surplus}]), "two metrics"),
        (lambda: api.score({1: "a"}, REFERENCES, metrics="cider").per_sample("CIDEr"), "they have cider"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(api.InputError, match=message):
        call()

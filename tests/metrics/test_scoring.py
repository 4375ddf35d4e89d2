import pandas
import pytest

from capscope.base.errors import InputError
from capscope.formats.datasets import sample_references
from capscope.formats.records import Caption, ImageEntry
from capscope.metrics.scoring import ScoringWarning, score
from capscope.metrics.standard import signatures
from capscope.metrics.standard.scorer import metric_names

pytestmark = pytest.mark.filterwarnings("ignore:CIDEr weighs")
QUICK = "bleu,rouge,cider,meteor_no_paraphrase,spice"
ADDITIVE = "bleu,rouge,meteor_no_paraphrase,spice"
CANDIDATES = {30: "A brown dog on the grass.", "b": "a red car on a street", 4: "a plate of food"}
REFERENCES = {
    4: ["Pizza on a white plate.", "a plate of pizza"],
    "30": ["a brown dog on the grass"],
    "b": ["a blue car on a street", "a car", "cars parked outside"],
    "unused": ["a cat"],
}


def test_scores_are_joined_by_id_whatever_the_order_and_type():
    result = score(CANDIDATES, REFERENCES, metrics=QUICK)
    backwards = score(dict(reversed(CANDIDATES.items())), REFERENCES, metrics=QUICK)
    assert list(result.images) == [30, "b", 4]
    for name in ("bleu_4", "rouge_l", "meteor_no_paraphrase", "spice"):
        assert result.images[30][name] == pytest.approx(1)
        assert result.images[4][name] < 0.9
    for image_id, scores in result.images.items():
        assert backwards.images[image_id] == pytest.approx(scores)


def test_a_subset_or_resample_is_rescored_as_if_scored_afresh():
    result = score(CANDIDATES, REFERENCES, metrics=ADDITIVE)
    drawn = ["b", 4, "b"]
    candidates, references = ({n: side[i] for n, i in enumerate(drawn)} for side in (CANDIDATES, REFERENCES))
    assert result.rescore(drawn) == pytest.approx(score(candidates, references, metrics=ADDITIVE).scores)
    for ids in ([], ["unused"]):
        with pytest.raises(InputError):
            result.rescore(ids)


def test_spice_has_sub_scores_and_on_request_tuples():
    result = score({1: "a red car"}, {1: ["a blue car"]}, metrics="spice", tuples=True)
    image = result.images[1]
    assert image["tuples"] == {"matched": [("car",)], "wrong": [("car", "red")], "missed": [("car", "blue")]}
    defined = {"spice": 0.5, "spice_object": 1, "spice_attribute": 0, "spice_color": 0}
    assert result.scores == defined | dict.fromkeys(["spice_relation", "spice_count", "spice_size"])


def test_one_image_has_no_cider_without_a_corpus():
    with pytest.warns(ScoringWarning, match="always 0"):
        alone = score({30: CANDIDATES[30]}, REFERENCES, metrics="cider")
    helped = score({30: CANDIDATES[30]}, REFERENCES, metrics="cider", cider_corpus=REFERENCES)
    assert (alone.scores["cider"], helped.scores["cider"]) == pytest.approx((0, 10))
    assert "df:references-1" in alone.signature
    assert "df:corpus-" in helped.signature


def test_references_are_sampled_as_in_the_warehouse():
    references = [f"a dog with {count} spots" + " too" * count for count in range(50)]
    drawn = sample_references(ImageEntry("7", references=tuple(map(Caption, references))), 5)
    result = score({7: "a dog"}, {7: references}, metrics="bleu", max_references=5)
    assert result.scores == score({7: "a dog"}, {7: [one.text for one in drawn]}, metrics="bleu").scores
    assert result.scores != score({7: "a dog"}, {7: references}, metrics="bleu").scores
    assert result.signature.startswith("nrefs:5|maxrefs:5|")


def test_meteor_without_its_table_is_named_differently(monkeypatch):
    monkeypatch.delenv(signatures.PARAPHRASES_VARIABLE, raising=False)
    monkeypatch.setattr(signatures, "find_spec", lambda name: None)
    with pytest.warns(ScoringWarning, match="the meteor extra"):
        result = score(CANDIDATES, REFERENCES, metrics="meteor")
    assert list(result.scores) == list(result.images[4]) == ["meteor_no_paraphrase"]


def test_images_without_references_are_left_out_with_a_warning():
    with pytest.warns(ScoringWarning, match="2 of 5 images have no references"):
        result = score(CANDIDATES | {8: "a", 9: "b"}, REFERENCES | {9: []}, metrics="rouge")
    assert list(result.images) == list(CANDIDATES)


@pytest.mark.parametrize(
    "text", ["a brown\ndog on\r\nthe grass\n", "\ufeffa brown dog on the grass", ["a brown dog on the grass"]]
)
def test_line_breaks_marks_and_a_list_of_one_change_nothing(text):
    clean = score(CANDIDATES, REFERENCES, metrics=QUICK)
    assert score(CANDIDATES | {30: text}, REFERENCES, metrics=QUICK).scores == pytest.approx(clean.scores)


@pytest.mark.parametrize(
    "text", ["a dog ||| on grass", "a 3×4 café dog 狗 😀", "a brown dog is running. " * 60]
)
def test_awkward_captions_match_themselves(text):
    scores = score({1: text}, {1: [text]}, metrics=ADDITIVE).scores
    assert [scores[name] for name in ("bleu_4", "rouge_l", "spice")] == pytest.approx([1, 1, 1])
    assert scores["meteor_no_paraphrase"] > 0.5


def test_an_empty_caption_is_kept_and_scores_nothing():
    result = score(CANDIDATES | {4: ""}, REFERENCES, metrics=QUICK)
    assert not any(result.images[4].values())
    assert result.scores["rouge_l"] == pytest.approx(result.rescore([30, "b"])["rouge_l"] * 2 / 3)


def test_metrics_are_named_as_people_type_them():
    assert metric_names("BLEU-4, Rouge,CIDEr-D METEOR") == {"bleu_4", "rouge_l", "cider", "meteor"}
    assert metric_names(["Bleu", "ROUGE_L"]) == {"bleu_1", "bleu_2", "bleu_3", "bleu_4", "rouge_l"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"candidates": {}}, "no captions"),
        ({"candidates": ["a dog"]}, "mappings"),
        ({"candidates": {5: "a dog"}}, "no image has references"),
        ({"candidates": {4: None}}, "image '4' must be text, not NoneType"),
        ({"candidates": {4: ["a", "b"]}}, "2 candidates"),
        ({"candidates": {4: "a", "4": "b"}}, "same image"),
        ({"candidates": {4: "a " * 30_000}}, "limit of 50,000"),
        ({"references": {4: [["a dog"]]}}, "reference of image '4' must be text, not list"),
        ({"metrics": "blue"}, "no metric 'blue'"),
        ({"metrics": ""}, "at least one metric"),
        ({"max_references": 0}, "at least 1"),
        ({"cider_corpus": []}, "no captions"),
        ({"cider_corpus": "train.json"}, "train.json: no such file"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        score(**{"candidates": CANDIDATES, "references": REFERENCES, "metrics": "cider"} | arguments)


@pytest.mark.parametrize("form", ["path", "frame", "series"])
def test_paths_and_pandas_give_the_same_scores(form, tmp_path):
    def given(rows):
        frame = pandas.DataFrame(rows, columns=["image_id", "caption"])
        frame.to_csv(path := tmp_path / f"{len(rows)}.csv", index=False)
        return {"path": str(path), "frame": frame, "series": frame.set_index("image_id")["caption"]}[form]

    references = given([(image, text) for image, texts in REFERENCES.items() for text in texts])
    found = score(given(list(CANDIDATES.items())), references, metrics=QUICK)
    assert found.scores == pytest.approx(score(CANDIDATES, REFERENCES, metrics=QUICK).scores)

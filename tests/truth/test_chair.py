import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.formats.errors import InputError
from capscope.formats.objects import read_objects
from capscope.formats.records import ImageEntry
from capscope.metrics.chair.mentions import find_mentions
from capscope.metrics.chair.vocabulary import word_list

SAID = {"1": "A man and two dogs sit on a sofa. A dog sleeps.", "2": "A cat.", "3": "A zebra."}
REFERENCES = {"1": ["A woman."], "2": ["A kitten."], "3": ["A horse."]}
INSTANCES = {
    "annotations": [{"image_id": 1, "category_id": 63, "segmentation": [[1, 2]]}],
    "images": [{"id": 1}, {"id": 2}],
    "categories": [{"id": 63, "name": "couch"}],
}


def objects(text, **options):
    return [one.object for one in find_mentions(text, **options).found]


@pytest.mark.parametrize(
    ("text", "original", "corrected"),
    [
        ("Two men board a bus.", ["person"], ["person", "bus"]),
        ("An orange cat eats an orange.", ["orange", "cat", "orange"], ["cat", "orange"]),
        ("There is no dog, but a horse.", ["dog", "horse"], ["horse"]),
        ("There are no animals, such as dogs or cats, on the couch.", ["dog", "cat", "couch"], ["couch"]),
        ("There are animals, such as dogs.", ["dog"], ["dog"]),
        ("The dog is nowhere to be seen, and zero people.", ["dog", "person"], []),
        ("Dogs: none. Cats: two. Horse: no saddle.", ["dog", "cat", "horse"], ["cat", "horse"]),
        ("A hint of orange. The light is an intense orange.", ["orange", "orange"], []),
        ("The sky glows orange.", ["orange"], []),
        ("They are bright, with orange being the main colour.", ["orange"], []),
        ('A large orange "Road Work" sign.', ["orange"], []),
        ("A baby elephant eats a hot dog.", ["elephant", "hot dog"], ["elephant", "hot dog"]),
        ("A toilet with its seat up.", ["toilet"], ["toilet"]),
    ],
)
def test_the_two_variants(text, original, corrected):
    assert (objects(text), objects(text, is_corrected=True)) == (original, corrected)


@given(st.lists(st.sampled_from(["Dog", "hot", "İ", "teddy", "bears", "'s", " ", " ", ".", "-", "\n", "no"])))
def test_a_mention_is_where_it_says(pieces):
    text = "".join(pieces)
    for is_corrected in (False, True):
        found = find_mentions(text, is_corrected=is_corrected).found
        assert all(text[one.start : one.end] == one.word for one in found)
        assert sorted(one.start for one in found) == [one.start for one in found]


@pytest.mark.parametrize("model", ["llava15", "minigpt4"])
def test_it_equals_the_original(data, offline, model):
    file = data / "chair" / f"halc_{model}_500.json.gz"
    original = json.loads(gzip.decompress(file.read_bytes()))
    for one in original["sentences"]:
        assert objects(one["caption"]) == one["mscoco_generated_words"]
    truth = ["--objects", data / "chair" / "truth_val2014_3927.json"]
    scores = offline.json("score", file, *truth, "--metrics", "chair", "--raw")["scores"]
    expected = [original["overall_metrics"][name] for name in ("CHAIRs", "CHAIRi")]
    assert [scores["chair_s"], scores["chair_i"]] == pytest.approx(expected)


def test_score_and_import_agree_and_leave_out_an_image_without_truth(offline, write):
    inputs = [write("said.json", SAID), "--references", write("references.json", REFERENCES)]
    inputs += ["--objects", write("instances.json", INSTANCES)]
    expected = {"chair_s": 1 / 2, "chair_i": 2 / 5, "object_recall": 1, "images_without_truth": 1}
    scores = offline.json("score", *inputs, "--metrics", "chair")["scores"]
    summary = offline.json("import", *inputs, "--analysis", "chair_corrected")
    findings = {row["finding"]: row["value"] for row in summary["findings"]}
    for found in (scores, findings):
        assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert findings["chair_i_corrected"] == pytest.approx(2 / 5)
    assert any("objects are not known: 1" in warning for warning in summary["warnings"])
    assert offline.rows("select word, char_start from mentions where is_hallucinated order by 2") == [
        {"word": "dogs", "char_start": 14},
        {"word": "dog", "char_start": 36},
    ]
    assert offline.column("select is_hallucinated from mentions where image_id = '3'") == [None]
    assert offline.column("select hallucinated_count from sentences where image_id = '1'") == [1, 1]


def test_references_alone_give_another_name_and_a_warning(offline, write):
    inputs = [write("said.json", SAID), "--references", write("references.json", REFERENCES)]
    done = offline("score", *inputs, "--metrics", "chair", "--format", "json")
    scores = json.loads(done.stdout)["scores"]
    assert "chair_s" not in scores
    assert scores["chair_s_references_only"] == pytest.approx(2 / 3)
    assert "without --objects" in done.stderr


def test_objects_may_be_a_mapping_by_file_name(write):
    found = read_objects(
        write("o.json", {"COCO_val2014_000000000042.jpg": ["Dining_Table", "sofa"]}), word_list()
    )
    assert found.of(ImageEntry("42")) == ["couch", "dining table"]
    assert found.of(ImageEntry("43")) is None


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ({"1": ["unicorn"]}, "unicorn"),
        ({"1": "dog"}, "not a list"),
        ([1], "expected COCO's instances"),
        ({}, "no images"),
        ({"annotations": [{"image_id": 1, "caption": "A dog."}]}, "category_id"),
    ],
)
def test_other_files_of_objects_are_refused(write, content, named):
    with pytest.raises(InputError, match=named):
        read_objects(write("objects.json", content), word_list())

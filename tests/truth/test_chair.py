import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope import api
from capscope.base.errors import InputError
from capscope.formats.objects import read_objects
from capscope.formats.records import ImageEntry
from capscope.metrics.chair.mentions import find_mentions
from capscope.metrics.chair.vocabulary import own_vocabulary, word_list
from support.rows import saved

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


def test_a_stray_full_stop_makes_no_new_object(write):
    found = read_objects(write("o.json", {"1": ["dog.", "bus"], "2": ["pizza"]}), word_list())
    assert (found.of(ImageEntry("1")), found.words) == (["bus", "dog"], ())


def test_objects_may_be_a_mapping_by_file_name(write):
    found = read_objects(
        write("o.json", {"COCO_val2014_000000000042.jpg": ["Dining_Table", "ｓｏｆａ"]}), word_list()
    )
    assert found.of(ImageEntry("42")) == ["couch", "dining table"]
    assert found.of(ImageEntry("43")) is None


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ({"1": "A dog runs in a park."}, "it has texts such as"),
        ({"1": [18, 64]}, "18 is not text"),
        ({"1": "18, 64"}, "it has numbers"),
        ([{"id": 1, "objects": ["dog"]}, {"id": 2}], "record 2"),
        ([1], "expected COCO's instances"),
        ({}, "no images"),
        ({"annotations": [{"image_id": 1, "caption": "A dog."}]}, "category_id"),
    ],
)
def test_other_files_of_objects_are_refused(write, content, named):
    with pytest.raises(InputError, match=named):
        read_objects(write("objects.json", content), word_list())


SHOWN = {"1": ["dining table", "dog"], "2": []}


def each(make):
    return [make(key, names) for key, names in SHOWN.items()]


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        (
            "jsonl",
            each(lambda key, names: {"id": key, "instances": [{"category": n, "bbox": [1]} for n in names]}),
        ),
        ("json", each(lambda key, names: {"image_id": key, "objects": [{"names": [n, "x"]} for n in names]})),
        ("json", {"images": each(lambda key, names: {"id": key, "labels": names})}),
        ("json", dict(each(lambda key, names: (key, {"objects": names})))),
        (
            "json",
            {
                "images": each(lambda key, _: {"id": f"n{key}", "file_name": f"{key}.jpg"}),
                "annotations": [{"image_id": "n1", "category": name} for name in SHOWN["1"]],
            },
        ),
        ("json", dict(each(lambda key, names: (key, [{"name": name} for name in names])))),
        ("json", [*each(lambda key, names: {"id": key, "truth": names}), {"id": 3, "truth": "yes"}]),
        ("parquet", each(lambda key, names: {"file_name": f"{key}.jpg", "objects": {"category": names}})),
        ("parquet", [*each(lambda key, names: {"id": key, "objects": names}), {"id": "3", "objects": None}]),
        ("csv", each(lambda key, names: {"image": f"{key}.jpg", "objects": names})),
        ("tsv", each(lambda key, names: {"id": key, "tags": ", ".join(names)})),
        (
            "csv",
            [{"image_id": key, "category": name} for key, names in SHOWN.items() for name in names or [""]],
        ),
    ],
)
def test_objects_may_be_records(write, kind, content):
    found = read_objects(saved(write, content, kind), word_list())
    assert ([found.of(ImageEntry(key)) for key in "123"], found.words) == ([*SHOWN.values(), None], ())


@pytest.mark.parametrize(
    ("names", "text", "expected"),
    [
        (("bus", "cloud"), "Two buses, a car and clouds.", ["bus", "cloud"]),
        (("tree", "trees", "leaves"), "A leaf on the trees.", ["leaves", "tree"]),
        (
            ("dog", "phone", "t-shirt"),
            "A puppy, a hot dog, a cell phone, T-shirts.",
            ["dog", "phone", "t-shirt"],
        ),
        (("ice", "ice cream cone"), "Ice cream cones on ice.", ["ice cream cone", "ice"]),
        (("glass", "glasses"), "Glasses by a glass.", ["glasses", "glass"]),
    ],
)
def test_a_files_own_words_replace_cocos(names, text, expected):
    assert objects(text, own=own_vocabulary(names)) == expected


def test_own_words_count_alike_everywhere_and_key_the_run(offline, write, tmp_path):
    said = {"1": "A dog on the grass, under clouds.", "2": "A bus, and no grass."}
    listed = [
        {"id": 1, "truth": ["dog", "grass"], "hallu": ["cloud"]},
        {"id": 2, "truth": ["bus"], "hallu": []},
    ]
    inputs = [write("said.json", said), "--objects", write("objects.json", listed)]
    scored, summary = offline.json("score", *inputs, "--metrics", "chair"), offline.json("import", *inputs)
    assert (scored["scores"]["chair_i"], "|words:4-" in scored["signature"]) == (pytest.approx(2 / 5), True)
    findings = {row["finding"]: row["value"] for row in summary["findings"]}
    assert (findings["chair_i"], findings["chair_i_corrected"]) == pytest.approx((2 / 5, 1 / 4))
    assert any("outside COCO's 80" in warning for warning in summary["warnings"])
    for absent, expected in [(["cloud"], 2 / 5), ([], 1 / 4)]:  # each image's own objects stay the same
        listed[0]["hallu"] = absent
        with pytest.warns(UserWarning):
            result = api.import_run(said, objects=listed, warehouse=tmp_path / "w", executor="inline")
        assert result.findings["chair_i"] == pytest.approx(expected)

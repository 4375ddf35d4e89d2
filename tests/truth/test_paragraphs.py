import json
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.claims import held_out_agreement
from capscope.formats.sentences import sentence_spans, split_sentences
from capscope.metrics.claims.extraction import find_claims
from capscope.metrics.spice.parser import load_parser, parse_captions

PARAGRAPH = "A brown dog lies on a couch. There is no cat. A man is here. A brown dog lies on a couch."


def claims(text):
    return set(chain(*find_claims([text], load_parser())[0]))


@pytest.mark.parametrize(
    "sentences",
    [
        ["Mr. Smith walks on St. Mark's Ave. in the rain.", "He is 1.8 m tall!"],
        ['A sign says "Stop."', "A car waits"],
        ["a dog runs .", "a cat sits ."],
    ],
)
def test_sentences(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


@given(st.text('aB .!?\n"-)'))
def test_sentences_hold_every_letter_once(text):
    spans = sentence_spans(text)
    assert [place for start, end in spans for place in range(start, end) if text[place].isalpha()] == [
        place for place, character in enumerate(text) if character.isalpha()
    ]


@pytest.mark.parametrize(
    ("text", "present", "absent"),
    [
        ("There is no dog in the kitchen.", [], [("dog",)]),
        ("The table is not wooden.", [("table",)], [("table", "wooden"), ("table", "wood")]),
        ("A man without a hat rides a horse.", [("man", "ride", "horse")], [("hat",)]),
        ("A woman stands by a car. She holds an umbrella.", [("woman", "hold", "umbrella")], [("she",)]),
        ("The image shows a red bus.", [("bus", "red")], [("image",)]),
        ("In addition to the pizza, there is a cup.", [("pizza",), ("cup",)], [("addition",)]),
        ("Two cars are parked, one closer to the door.", [("car",)], [("closer",)]),
    ],
)
def test_claims_are_what_is_asserted_of_the_scene(text, present, absent):
    assert set(present) <= claims(text)
    assert not set(absent) & claims(text)


def test_a_mood_is_no_claim_and_spice_stays_as_published(offline, tmp_path):
    (tmp_path / "texts.txt").write_text("The image conveys a sense of calm.\nThere is no dog.\n")
    lines = offline("parse", tmp_path / "texts.txt", "--claims").stdout.splitlines()
    assert [json.loads(line)["tuples"] for line in lines] == [[], []]
    assert ("dog",) in parse_captions(["There is no dog."])[0]


def test_claims_agree_with_peoples_graphs_on_paragraphs_kept_aside(data):
    figures = held_out_agreement(data)
    assert figures["claims"][2] > 57
    assert figures["SPICE's tuples"][2] == pytest.approx(29.1, abs=0.2)


def test_each_sentence_gets_the_thesiss_analyses(offline, write, tmp_path):
    (tmp_path / "training.txt").write_text("a brown dog lies on a couch\na man is there\n")
    references = write("references.json", {"1": ["A brown dog lies on a couch."], "2": ["A cat."]})
    said = write("said.json", {"1": PARAGRAPH, "2": "A cat."})
    summary = offline.json(
        "import", said, "--references", references, "--training-captions", tmp_path / "training.txt"
    )
    rows = offline.rows("from sentences where image_id = '1' order by sentence_number")
    assert [PARAGRAPH[row["char_start"] : row["char_end"]] for row in rows] == split_sentences(PARAGRAPH)
    assert [row["levenshtein"] for row in rows] == [0, 4, 1, 0]
    assert [row["is_repeated"] for row in rows] == [False, False, False, True]
    assert rows[0]["spice"] == 1 and rows[0]["spice_delta"] == 0 > rows[2]["spice_delta"]
    assert offline.column("select sentence from sentences where image_id = '2'") == ["A cat."]
    [image] = offline.rows("from image_analysis where image_id = '1'")
    assert (image["claim_recall"], image["unsupported_claims"]) == (1, [["man"]])
    findings = {row["finding"]: row["value"] for row in summary["findings"]}
    assert findings["repeated_sentences_percent"] == 20
    assert findings["sentence_distance_0_percent"] == findings["novel_sentences_percent"] - 20 == 40


def test_a_sets_diversity(offline, write):
    said = {"1": ["a b c d e", "a b c d e"], "2": ["f g h i", "f g h i"]}
    findings = {
        row["finding"]: row["value"] for row in offline.json("import", write("s.json", said))["findings"]
    }
    assert findings["div_1"] == 0.5
    assert findings["div_2"] == pytest.approx((4 / 10 + 3 / 8) / 2)
    assert findings["mbleu_4"] == pytest.approx(1)
    assert (findings["length_mean"], findings["length_std"], findings["types"]) == (4.5, 0.5, 9)


def test_nics_diversity_is_the_published_one(data, offline):
    scores = offline.json("score", data / "other-outputs" / "nic_val2014.json.gz", "--metrics=diversity")[
        "scores"
    ]
    published = {"length_mean": (10.1, 1), "length_std": (1.28, 2), "types": (953, 0)}
    for name, (value, digits) in (published | {"ttr_1": (0.21, 2), "ttr_2": (0.43, 2)}).items():
        assert round(scores[name], digits) == value

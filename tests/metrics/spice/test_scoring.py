import gzip
import json
from itertools import chain

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from capscope.metrics.spice.parser import parse_captions
from capscope.metrics.spice.scoring import Counts, References

# Chains of synonyms, in which a word bridges others that are not alike.
NOUNS = st.sampled_from(
    [
        "car",
        "auto",
        "machine",
        "gondola",
        "plane",
        "airplane",
        "sheet",
        "canvas",
        "sail",
        "dog",
        "frank",
        "zzz",
    ]
)
LABELS = st.sampled_from(["big", "large", "great", "bad", "on", "hold", "have", "take", "carry", "red"])
TUPLES = st.one_of(st.tuples(NOUNS), st.tuples(NOUNS, LABELS), st.tuples(NOUNS, LABELS, NOUNS))
GRAPHS = st.lists(TUPLES, max_size=25)


def deltas_by_definition(references, captions):
    whole = references.counts(chain(*captions)).f
    return [
        whole - references.counts(chain(*captions[:i], *captions[i + 1 :])).f for i in range(len(captions))
    ]


def test_detail_of_a_worked_example():
    references = References([("cat", "black"), ("cat", "sit on", "sofa"), ("cat", "on", "couch"), ("lamp",)])
    detail = references.detail([("cat", "white"), ("cat", "two"), ("cat", "on", "sofa")])
    assert detail.matched == [("cat",), ("cat", "on", "sofa"), ("sofa",)]
    assert detail.wrong == [("cat", "two"), ("cat", "white")]
    assert detail.missed == [("cat", "black"), ("cat", "sit on", "sofa"), ("lamp",)]
    assert detail.counts == Counts(3, 2, 3)
    assert detail.counts.f == pytest.approx(6 / 11)
    assert detail.categories == {
        "object": Counts(2, 0, 1),
        "attribute": Counts(0, 2, 1),
        "relation": Counts(1, 0, 1),
        "color": Counts(0, 1, 1),
        "count": None,
        "size": None,
    }


def test_supports_goes_term_by_term():
    references = References([("couch", "large"), ("cat", "on", "couch")])
    assert all(map(references.supports, [("sofa",), ("sofa", "big"), ("cat", "on", "sofa")]))
    assert not any(map(references.supports, [("dog",), ("cat", "big"), ("sofa", "on", "cat"), ("cat", "on")]))


def test_a_word_that_only_shares_a_sense_with_a_colour_is_no_colour():
    assert References([("car", "park")]).detail([]).categories["color"] is None


def test_empty_sides_score_zero():
    assert References([]).counts([]).f == References([]).counts([("cat",)]).f == 0.0
    assert References([("cat",)]).counts([]) == Counts(0, 0, 1)
    assert References([("cat",)]).deltas([]) == []


def test_two_matches_of_one_reference_tuple_score_no_more_than_one():
    assert References([("plane",)]).counts([("airplane",), ("sheet",)]) == Counts(2, 0, 0)


def test_both_copies_of_a_repeated_caption_have_delta_zero():
    deltas = References([("cat",), ("bed",)]).deltas([[("cat",)], [("cat",)], [("bed",)], [("dog",)], []])
    assert deltas[0] == deltas[1] == deltas[4] == 0.0
    assert deltas[2] > 0 > deltas[3]


@given(GRAPHS, GRAPHS, st.randoms())
def test_counts_are_a_function_of_the_sets(reference, candidate, random):
    shuffled = [random.sample(graph * 2, 2 * len(graph)) for graph in (reference, candidate)]
    detail = References(reference).detail(candidate)
    assert References(shuffled[0]).detail(shuffled[1]) == detail
    assert References(reference).counts(candidate) == detail.counts
    assert 0 <= detail.counts.f <= 1


@given(st.lists(TUPLES, min_size=1))
def test_a_graph_matches_itself(graph):
    assert References(graph).counts(graph).f == 1


@settings(max_examples=300)
@given(GRAPHS, st.lists(st.lists(TUPLES, max_size=4), max_size=10))
def test_deltas_equal_two_independent_evaluations(reference, captions):
    assert References(reference).deltas(captions) == deltas_by_definition(References(reference), captions)


def test_deltas_equal_two_independent_evaluations_on_real_captions(data):
    folder = data / "densecap-outputs"
    results = json.loads((folder / "train2014_50.results.json").read_text())["results"][:8]
    written = json.loads((folder / "train2014_references.json").read_text())["annotations"][:50]
    references = References(chain(*parse_captions([row["caption"] for row in written])))
    for result in results:
        captions = parse_captions(result["captions"])
        deltas = references.deltas(captions)
        assert deltas == deltas_by_definition(references, captions)
        assert any(deltas)


def test_counts_agree_with_the_official_tool(data):
    with gzip.open(data / "spice" / "official_matching.jsonl.gz") as file:
        cases = [json.loads(line) for line in file]
    agreed = sum(
        References(map(tuple, case["reference"])).counts(map(tuple, case["candidate"]))
        == (case["tp"], case["fp"], case["fn"])
        for case in cases
    )
    print(f"same tp, fp and fn: {agreed} of {len(cases)}")
    assert agreed >= 0.95 * len(cases)

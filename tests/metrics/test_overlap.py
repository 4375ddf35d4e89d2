import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.metrics.overlap import content_words, nearest_references, sets_overlap

captions = st.lists(st.sampled_from(["a", "the", "on", "cat", "dog", "bed", "red"]), max_size=6).map(" ".join)


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("cat laying on a bed", "a cat laying in a bed", 1),
        ("car parked on the side of the road", "white car is parked on the side of a road", 0.8),
        ("man and woman sitting on couch", "man sitting on a couch", 0.75),
        ("wooden table top", "a cat sits on top of a wooden table", 0.6),
    ],
)
def test_the_thesis_examples(a, b, expected):
    assert sets_overlap(a, b) == sets_overlap(b, a) == expected


def test_words_are_normalised():
    assert content_words("The T-shirt is RED, red.") == {"tshirt", "red"}


def test_captions_without_content_words_overlap_by_zero():
    assert sets_overlap("on the", "on the") == sets_overlap("", "") == 0


def test_the_first_nearest_reference_is_given_as_written():
    references = ["A dog.", "A Cat!", "the cat"]
    assert nearest_references(["cat", "bird"], references) == [(1, "A Cat!"), (0, None)]


@given(st.lists(captions, max_size=5), st.lists(captions, max_size=5))
def test_mso_equals_its_definition(queries, references):
    for query, (mso, nearest) in zip(queries, nearest_references(queries, references), strict=True):
        own, *others = [set(text.split()) - {"a", "the", "on"} for text in [query, *references]]
        overlaps = [len(own & other) / max(len(own | other), 1) for other in others]
        assert mso == max(overlaps, default=0)
        assert nearest == (references[overlaps.index(mso)] if mso else None)

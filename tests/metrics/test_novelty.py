import json
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from capscope.base.errors import InputError
from capscope.formats.text import normalise
from capscope.metrics.novelty.index import CorpusIndex, Novelty, build_index
from capscope.metrics.overlap import content_words, sets_overlap

KNOWN = ["a", "the", "on", "cat", "Dog", "bed.", "red", "big", "20°", "big\tcat", "red\n", "- on", " the"]


def sentences(vocabulary, shortest=0):
    return st.lists(st.sampled_from(vocabulary), min_size=shortest, max_size=8).map(" ".join)


@pytest.fixture(scope="module")
def index_of(tmp_path_factory):
    def build(corpus):
        folder = tmp_path_factory.mktemp("corpus") / "index"
        build_index(iter(corpus), folder)
        return CorpusIndex(folder)

    return build


def assert_equals_brute_force(index, corpus, queries):
    counts = Counter(filter(None, map(normalise, corpus)))
    code_points = {}

    def spell(caption):
        return "".join(code_points.setdefault(word, chr(len(code_points))) for word in caption.split())

    spelled, sets = [spell(phrase) for phrase in counts], {content_words(phrase) for phrase in counts}
    for query, found in zip(queries, index.query(queries), strict=True):
        own = content_words(query)
        distance = process.extractOne(spell(normalise(query)), spelled, scorer=Levenshtein.distance)[1]
        mso = max((len(own & other) / len(own | other) for other in sets if own & other), default=0)
        assert (found.levenshtein, found.mso, found.frequency) == (distance, mso, counts[normalise(query)])
        assert found.nearest_caption in counts
        assert Levenshtein.distance(spell(normalise(query)), spell(found.nearest_caption)) == distance
        if mso:
            assert found.nearest_by_overlap in counts
            assert sets_overlap(query, found.nearest_by_overlap) == mso
        else:
            assert found.nearest_by_overlap is None


def test_the_thesis_examples(index_of):
    index = index_of(["the boy is holding a bat", "a design on the wall", "a cat laying in a bed"])
    baby, design, cat = index.query(
        ["the boy is holding a baby", "a decorative design on the wall", "cat laying on a bed"]
    )
    assert baby[:2] == (1, "the boy is holding a bat")
    assert design[:2] == (1, "a design on the wall")
    assert (cat.mso, cat.nearest_by_overlap) == (1, "a cat laying in a bed")


def test_sizes_and_frequency_count_normalised_phrases(index_of):
    index = index_of(["A cat.", "a  CAT", "the cat", "the cat", "the cat", "", "..."])
    assert (index.size, index.distinct_size, index.vocabulary_size) == (5, 2, 3)
    assert index.query(["a cat!"]) == [Novelty(0, "a cat", 1, "a cat", 2)]


def test_of_equal_phrases_the_more_frequent_is_nearest(index_of):
    (found,) = index_of(["red cat", "big cat", "big cat"]).query(["old cat"])
    assert found.nearest_caption == found.nearest_by_overlap == "big cat"


def test_queries_with_nothing_to_match(index_of):
    index = index_of(["on the", "of a the"])
    assert index.query([]) == []
    assert index.query(["", "zebra yak gnu", "on the"]) == [
        Novelty(2, "on the", 0, None, 0),
        Novelty(3, "on the", 0, None, 0),
        Novelty(0, "on the", 0, None, 1),
    ]


@given(
    st.lists(sentences(KNOWN, shortest=1), min_size=1, max_size=30),
    st.lists(sentences([*KNOWN, "yak", "gnu"]), min_size=1, max_size=10),
)
def test_small_corpora_equal_brute_force(index_of, corpus, queries):
    assert_equals_brute_force(index_of(corpus), corpus, queries + corpus[:2])


@settings(max_examples=25)
@given(st.lists(st.text("aΣσİé°.— \t\n\xa0\0\ud800", max_size=8), max_size=10))
def test_the_corpus_is_normalised_like_the_queries(index_of, texts):
    corpus = ["a", *texts]
    counts = Counter(filter(None, map(normalise, corpus)))
    index = index_of(corpus)
    assert (index.size, index.distinct_size) == (counts.total(), len(counts))
    assert [found.frequency for found in index.query(corpus)] == [counts[normalise(c)] for c in corpus]


@pytest.mark.parametrize(("vocabulary_size", "longest"), [(300, 12), (300, 200), (3, 200)])
def test_many_words_and_long_captions_equal_brute_force_in_any_batch(index_of, vocabulary_size, longest):
    """More words than a sketch has bits, and captions longer than a machine word."""
    draw = random.Random(0)
    vocabulary = [f"w{number}" for number in range(vocabulary_size)]
    weights = [1 / rank for rank in range(1, vocabulary_size + 1)]
    lengths = [draw.randint(1, longest) for _ in range(600)] + [63, 64, 65, 128, 129, 300]
    captions = [" ".join(draw.choices(vocabulary, weights, k=length)) for length in lengths]
    corpus = captions[:500] + captions[495:500]
    queries = captions[490:] + [f"yak {caption}" for caption in corpus[:20]]
    index = index_of(corpus)
    assert_equals_brute_force(index, corpus, queries)
    assert index.query(queries) == [index.query([query])[0] for query in queries]


def test_real_captions_equal_brute_force(index_of, data):
    corpus = (data / "visual-genome/phrases.txt").read_text(encoding="utf-8").splitlines()[::3]
    with (data / "densecap-outputs/val2014_top10.jsonl").open() as lines:
        generated = sorted({caption for line in lines for caption in json.loads(line)["captions"]})
    annotations = json.loads((data / "coco/captions_test.json").read_text())["annotations"]
    references = [annotation["caption"] for annotation in annotations[:100:5]]
    queries = [*random.Random(0).sample(generated, 60), *references, " ".join(references)]
    assert_equals_brute_force(index_of(corpus), corpus, queries)


@pytest.mark.parametrize("corpus", [[], ["", " ", "?!"]])
def test_an_empty_corpus_is_refused(tmp_path, corpus):
    with pytest.raises(InputError, match="no words"):
        build_index(corpus, tmp_path / "index")
    assert not list(tmp_path.iterdir())


def test_an_index_can_be_built_twice_but_is_never_overwritten(tmp_path):
    folder = tmp_path / "index"
    build_index(["a cat"], folder)
    build_index(["a cat"], folder)
    with pytest.raises(InputError, match="already holds"):
        build_index(["a dog"], folder)
    assert list(tmp_path.iterdir()) == [folder]
    assert CorpusIndex(folder).query(["a cat"])[0].frequency == 1


def test_typography_does_not_make_a_caption_novel(tmp_path):
    build_index(["a dog's bowl", "the\xa0cat’s cafe\u0301"], tmp_path / "typography")
    found = CorpusIndex(tmp_path / "typography").query(["A dog’s bowl", "the cat's café"])
    assert [(one.levenshtein, one.mso, one.frequency) for one in found] == [(0, 1, 1)] * 2

import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.base.errors import InputError
from capscope.metrics.standard import signatures
from capscope.metrics.standard.meteor import Meteor
from capscope.metrics.standard.signatures import PARAPHRASES_VARIABLE, find_paraphrases

ENTRIES = b"0.5\npuppy\nyoung dog\n0.1\nnext to\nbeside\n"
captions = st.lists(st.sampled_from(["a", "dog", "dogs", "hound", "on", "sofa", "couch"]), max_size=8).map(
    " ".join
)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setenv("CAPSCOPE_CACHE", str(tmp_path / "cache"))
    path = tmp_path / "a folder" / "table.gz"
    path.parent.mkdir()
    path.write_bytes(gzip.compress(ENTRIES))
    return path


@pytest.mark.parametrize(
    ("candidate", "reference", "weight"),
    [
        ("Sofa.", "sofa", 1),
        ("happily", "happily", 1),
        ("connection", "connected", 0.6),
        ("sofa", "couch", 0.8),
        ("puppy", "young dog", 0.6),
        ("young dog", "puppy", 0.6),
        ("puppy", "beside", 0),
    ],
)
def test_each_stage_has_its_weight(table, candidate, reference, weight):
    assert Meteor(table).score(candidate, [reference]) == pytest.approx(weight)


def test_without_the_table_the_score_has_another_name_and_signature(table):
    full, partial = Meteor(table), Meteor(None)
    assert (full.name, partial.name) == ("meteor", "meteor_no_paraphrase")
    assert full.signature != partial.signature
    assert partial.score("puppy", ["young dog"]) == 0


def test_a_changed_table_is_converted_again(table):
    before = Meteor(table)
    assert before.score("kitten", ["small cat"]) == 0
    table.write_bytes(gzip.compress(ENTRIES + b"0.2\nkitten\nsmall cat\n"))
    assert Meteor(table).score("kitten", ["small cat"]) > 0
    assert Meteor(table).signature != before.signature


def test_workers_share_one_conversion(table, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        scores = list(pool.map(lambda _: Meteor(table).score("puppy", ["young dog"]), range(4)))
    assert scores == pytest.approx([0.6] * 4)
    assert len(list(tmp_path.rglob("steps.npy"))) == 1


@pytest.mark.parametrize(
    "content",
    [b"", b"text", gzip.compress(b"a\nb\nc\n"), gzip.compress(b"0.5\na\n"), gzip.compress(ENTRIES)[:-12]],
    ids=["empty", "not gzip", "no probability", "half an entry", "cut short"],
)
def test_another_file_is_refused(table, content):
    table.write_bytes(content)
    with pytest.raises(InputError, match="not a whole METEOR paraphrase table"):
        Meteor(table).score("a", ["b"])


def test_the_table_is_the_named_one_else_the_environments_else_the_extras(table, monkeypatch):
    monkeypatch.setenv(PARAPHRASES_VARIABLE, str(table))
    assert find_paraphrases(None) == table
    with pytest.raises(InputError, match="no paraphrase table at"):
        find_paraphrases(table.with_name("missing.gz"))
    monkeypatch.delenv(PARAPHRASES_VARIABLE)
    assert find_paraphrases(None).name == "paraphrase-en.gz"
    monkeypatch.setattr(signatures, "find_spec", lambda name: None)
    assert find_paraphrases(None) is None


@given(captions, st.lists(captions, min_size=1, max_size=5))
def test_passing_over_references_never_loses_the_best(candidate, references):
    meteor = Meteor(None)
    best = max(meteor.score(candidate, [reference]) for reference in references)
    assert 0 <= meteor.score(candidate, references) == best <= 1


def test_a_phrase_in_a_loop_is_aligned_as_one_chunk():
    candidate, reference = "a dog on a sofa " * 200, "a dog on a sofa " * 100
    precision = 1 / 2
    expected = precision / (0.85 * precision + 0.15) * (1 - 0.6 * (1 / 500) ** 0.2)
    assert Meteor(None).score(candidate, [reference]) == pytest.approx(expected)

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.base.errors import InputError
from capscope.metrics.spice.parser import parse_captions, parser_signature
from capscope.metrics.spice.words import MAX_TOKENS, sentences

WORDS = "a the man dog two red table grass on with of holding sitting and , . 's his it qzx"
PHRASES = st.lists(st.sampled_from(WORDS.split()), max_size=14).map(" ".join)


def parse(caption):
    return set(parse_captions([caption])[0])


@pytest.mark.parametrize(
    ("caption", "edges"),
    [
        ("a brown dog on the sofa", {("dog", "brown"), ("dog", "on", "sofa")}),
        ("2 men near a bus", {("man", "two"), ("man", "near", "bus")}),
        ("a cat sitting on top of a table", {("cat", "sit on top of", "table")}),
        ("the man's hat is red", {("man", "have", "hat"), ("hat", "red")}),
        ("a white tennis racket", {("racket", "white"), ("racket", "tennis")}),
        ("a plate of food", {("food", "on", "plate")}),
        ("a woman is smiling", {("woman", "smile")}),
    ],
)
def test_conventions(caption, edges):
    assert parse(caption) == edges | {(name,) for edge in edges for name in edge[::2]}


def test_a_long_sentence():
    tuples = parse(
        "A young boy in a blue shirt is throwing a frisbee while two dogs run through the tall grass."
    )
    assert tuples >= {
        ("boy", "young"),
        ("boy", "in", "shirt"),
        ("shirt", "blue"),
        ("boy", "throw", "frisbee"),
        ("dog", "two"),
        ("dog", "run through", "grass"),
        ("grass", "tall"),
    }


def test_a_paragraph_is_parsed_sentence_by_sentence():
    parts = ["A red bus on a street.", "Is the dog wet?", "Two birds in the sky!"]
    assert parse(" ".join(parts)) == parse(" ||| ".join(parts)) == set().union(*map(parse, parts))


def test_case_spacing_and_typography_do_not_matter():
    assert parse("  The MAN’S\nhat\tis red. ") == parse("the man's hat is red")


@pytest.mark.parametrize("caption", ["", " \n", "...", "|||", "🙂"])
def test_text_without_words_has_no_tuples(caption):
    assert parse_captions([caption]) == [()]


def test_no_captions():
    assert parse_captions([]) == []


def test_no_word_of_a_very_long_sentence_is_lost():
    caption = "a dog on a sofa and " * 60 + "a red umbrella"
    pieces = list(sentences(caption))
    assert max(map(len, pieces)) <= MAX_TOKENS
    assert [token for piece in pieces for token in piece] == caption.split()
    assert parse(caption) >= {("dog", "on", "sofa"), ("umbrella", "red")}


@given(st.one_of(st.text(), PHRASES))
def test_any_text_gives_a_well_formed_graph(caption):
    (tuples,) = parse_captions([caption])
    assert list(tuples) == sorted(set(tuples))
    for one in tuples:
        assert 1 <= len(one) <= 3
        assert all(one)
        assert all((name,) in tuples for name in one[::2])


@given(st.lists(PHRASES, max_size=12))
def test_a_result_does_not_depend_on_its_batch(captions):
    assert parse_captions(captions) == [parse_captions([caption])[0] for caption in captions]


def test_parsing_needs_no_torch():
    program = (
        "import sys; from capscope.metrics.spice import parser, scoring; scoring.spice_signature();"
        "assert parser.parse_captions(['a red bus'])[0]; assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_missing_or_foreign_weights_are_named(tmp_path, monkeypatch):
    weights = tmp_path / "mine.safetensors"
    monkeypatch.setenv("CAPSCOPE_PARSER", str(weights))
    with pytest.raises(InputError, match=r"no parser weights at .*mine"):
        parser_signature()
    weights.write_text("not weights")
    with pytest.raises(InputError, match=r"mine.* does not hold weights"):
        parse_captions(["a dog"])

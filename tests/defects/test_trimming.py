import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.formats.sentences import sentence_spans, split_sentences
from capscope.metrics.defects.texts import defects_of
from capscope.metrics.defects.trimming import Trimmed, trimmed

TAIL = ["a cut-off tail"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A dog runs. The sky is", ("A dog runs.", TAIL, [1])),
        ("A dog runs.\n\n2.", ("A dog runs.", TAIL, [1])),
        ("A dog runs on the", ("", TAIL, [])),
        ("A dog runs. A dog runs. It is wet. A dog runs.", ("A dog runs. It is wet.", ["2 repeats"], [1, 3])),
        ("A dog runs. A dog runs. A dog r", ("A dog runs.", [*TAIL, "1 repeat"], [1])),
        ("A cat and a hat and a hat and a hat.", ("A cat and a hat.", ["1 repeat"], [1])),
        ("a cat and a hat and a hat and a hat and a h", ("a cat and a hat", ["1 repeat"], [1])),
        ("A cup and a cup and a cup on a tray.", ("A cup on a tray.", ["1 repeat"], [1])),
        ("A big big big big dog.", ("A big dog.", ["1 repeat"], [1])),
        ("A dog runs!!!!!!!!!!!!!!", ("A dog runs!", ["1 repeat"], [1])),
        ("一只狗在跑。一只狗在跑。天是蓝的。它的毛", ("一只狗在跑。天是蓝的。", [*TAIL, "1 repeat"], [1, 3])),
    ],
)
def test_tails_and_repeats_go(text, expected):
    assert trimmed(text) == expected


@pytest.mark.parametrize(
    "text", ["", " ", " A dog runs.  It is wet.\r\n\r\n- a ball\n", "a dog", "dog, lawn, sky,"]
)
def test_a_sound_text_comes_back_as_it_is(text):
    assert trimmed(text, [9]) == (text, [], list(range(1, len(sentence_spans(text)) + 1)))


def test_at_the_token_limit_any_unclosed_sentence_is_a_tail():
    assert trimmed("a dog runs", is_cut_off=True) == ("", TAIL, [])
    assert trimmed("A dog runs.", is_cut_off=True) == ("A dog runs.", [], [1])
    assert trimmed("- a dog\n- a cat\n- a red ball", is_cut_off=True) == ("- a dog\n- a cat\n", TAIL, [1, 2])


# `!` marks a false sentence, and `~` one that must go with it.
@pytest.mark.parametrize(
    "marked",
    [
        "!A man stands.|~He wears a hat.|~It is red.|The sky is blue.",
        "A man stands.|!A cat sleeps.|He smiles.",
        "A man stands.|!He holds a cat.|He smiles.",
        "A man stands.|!The man holds a cat.|He smiles.",
        "A man stands.|!He holds a cat.|~It is black.",
        "A man stands.|!Another man sits.|~He smiles.",
        "A man stands.|A boy sits.|!The man waves.|~He smiles.",
        "A dog runs.|!A cat sleeps.|~Its fur is black.",
        "A dog runs.|!A cat sleeps.|~A collar is around its neck.",
        "A dog runs.|!There is a bench.|~A girl sits on it.",
        "A dog runs.|!There is a bench.|~Next to it is a bin.",
        "A dog runs.|!A woman waves.|The sky is blue.|~Her coat is red.",
        "A road is wet.|!A man waves.|~A dog lies at his feet.",
        "Trees line a road.|!Two men walk.|~They wear hats.",
        "Trees line a road.|!A man and a woman walk.|~They wear hats.",
        "A road is wet.|!Two men walk.|~Both wear hats.|~One of them waves.",
        "Two cars are parked.|!One is red.|~The other is blue.",
        "A road is wet.|!A car is parked.|~Another car drives by.",
        "A road is wet.|!There are candles.|~These are lit.|~This creates a warm mood.",
        "A road is wet.|!There are candles.|~These candles are lit.",
        "!A man stands.|It is raining.",
        "!A man stands.|It is a sunny day.",
        "!A man stands.|This is a photo of a street.",
        "!A man stands.|A woman holds her umbrella.",
        "!A cat sleeps.|There is a table with a vase on it.",
        "!A cat sleeps.|With its wings spread, a bird lands.",
        "!A cat sleeps.|Two boys look at each other.",
        '!A cat sleeps.|A sign says "Just do it".',
    ],
)
def test_no_pronoun_loses_or_changes_its_subject(marked):
    sentences = marked.split("|")
    false = [number for number, one in enumerate(sentences, 1) if one[0] == "!"]
    result = trimmed(" ".join(one.lstrip("!~") for one in sentences), false)
    assert result.text == " ".join(one for one in sentences if one[0] not in "!~")
    assert result.kept == [number for number, one in enumerate(sentences, 1) if one[0] not in "!~"]


def test_a_pronoun_after_a_repeat_keeps_its_subject_or_goes():
    assert trimmed("A man stands here. A boy sits. A man stands here. He waves.").kept == [1, 2]


def test_the_account_names_what_went():
    assert trimmed("A man stands. He waves. Additionally, a dog runs. The", [1]) == Trimmed(
        "A dog runs.", [*TAIL, "1 false sentence", "1 sentence that referred to it"], [3]
    )


@pytest.mark.parametrize(
    ("text", "false", "expected"),
    [
        ("A dog runs.\n\nA cat sits. A cow eats.", 2, "A dog runs.\n\nA cow eats."),
        ("A dog runs. A cat sits.\n\nA cow eats.", 2, "A dog runs.\n\nA cow eats."),
        ("- a dog\n- a cat\n- a cow", 1, "- a cat\n- a cow"),
        ("- a dog\n- a cat\n- a cow", 2, "- a dog\n- a cow"),
    ],
)
def test_paragraphs_and_lists_keep_their_shape(text, false, expected):
    assert trimmed(text, [false]).text == expected


WHOLE = ["A man stands.", "He waves.", "A dog runs far.", "It is wet.", "Two cars wait.", "They are red."]
PIECES = [
    *WHOLE,
    *'\n,(":-.…狗。',
    "\n\n",
    "1.",
    "on the",
    "and a cat " * 3,
    "etc.",
    "Also,",
    "x" * 12,
    "a hat",
]


@given(
    st.lists(st.sampled_from(PIECES), max_size=14).map(" ".join) | st.text(),
    st.sets(st.integers(1, 6)),
    st.booleans(),
)
def test_a_trimmed_text_is_whole_and_stays_as_it_is(text, false, is_cut_off):
    result = trimmed(text, false, is_cut_off=is_cut_off)
    assert len(result.kept) == len(sentence_spans(result.text))
    assert result.kept == sorted(result.kept) and false.isdisjoint(result.kept)
    assert bool(result.removed) == (result.text != text)
    assert not {"cut_off", "loop"} & dict(defects_of(result.text)).keys()
    assert trimmed(result.text, is_cut_off=is_cut_off)[:2] == (result.text, [])


@given(st.lists(st.sampled_from(WHOLE), max_size=8), st.sets(st.integers(1, 8)))
def test_kept_sentences_keep_their_bytes(sentences, false):
    result = trimmed(" ".join(sentences), false)
    assert split_sentences(result.text) == [sentences[number - 1] for number in result.kept]

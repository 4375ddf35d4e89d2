"""What a judge is asked about a text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.formats.sentences import split_sentences
from capscope.metrics.claims.extraction import find_claims
from capscope.metrics.spice.parser import SHIPPED, load_parser
from capscope.metrics.statements.denials import parts_of
from capscope.metrics.statements.phrases import is_phrase
from capscope.metrics.statements.reading import read_statements


def last(text):
    return read_statements([text], load_parser(SHIPPED))[0][-1]


def asked(text):
    return [("not: " if part.is_denied else "") + part.text for part in last(text).parts]


@pytest.mark.parametrize(
    ("text", "alone"),
    [
        ("A bus stands by a tree. It is red.", "The bus is red."),
        ("A bus waits. It's old.", "The bus is old."),
        ("A bus waits. Its door is open.", "The bus's door is open."),
        ("Two dogs play. They are brown.", "The dogs are brown."),
        ("Two dogs play. One is wearing a collar.", "One of the dogs is wearing a collar."),
        ("A woman holds an umbrella. She is smiling at it.", "The woman is smiling at the umbrella."),
        ("A man and a boy walk. They are wet.", "The man and the boy are wet."),
        ("A bus and a car wait. Both are red.", "A bus and a car wait. Both are red."),
        ("The sky is blue. One of the elephants lifts its leg.", "One of the elephants lifts its leg."),
        ("A zoo is busy. The bear rests on its paw.", "The bear rests on its paw."),
        ("The floor is wet. It appears to be a clean bathroom.", "It appears to be a clean bathroom."),
        ("A man rides a horse, but it is hard to tell his age.", "A man rides a horse."),
        ("A bus waits. The dog wags its tail.", "The dog wags its tail."),
        ("A bus waits. It is a sunny day.", "It is a sunny day."),
        ("A bus waits. It is raining.", "It is raining."),
        ("A giraffe eats. A tree is green.", "A tree is green."),
    ],
)
def test_a_sentence_is_given_its_subject_and_nothing_else(text, alone):
    assert asked(text) == [alone]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("There is no dog on the couch.", ["not: There is a dog on the couch"]),
        ("There are no cars or people.", ["not: There are cars or people"]),
        ("There is neither a dog nor a cat.", ["not: There is a dog or a cat"]),
        ("Nobody is sitting on the bench.", ["not: somebody is sitting on the bench"]),
        ("The toilet is not visible in the image.", ["not: The toilet is visible in the image"]),
        ("A man without a hat.", ["The image shows a man", "not: A man with a hat"]),
        ("The man isn't wearing a hat.", ["The image shows the man", "not: The man is wearing a hat"]),
        ("A dog waits, and there are no cars.", ["A dog waits", "not: there are cars"]),
        ("A cat sleeps. It is not black.", ["The image shows the cat", "not: The cat is black"]),
        ('A sign says "Do not enter".', ['A sign says "Do not enter".']),
        (
            "The man, who is not wearing a helmet, is riding a unicorn.",
            ["The man is riding a unicorn", "not: The man is wearing a helmet"],
        ),
        ("A man without a shirt is riding a horse.", ["A man is riding a horse", "not: A man with a shirt"]),
        (
            "A cat that is not wearing a collar sits on a sofa.",
            ["A cat sits on a sofa", "not: A cat is wearing a collar"],
        ),
        (
            "The room has no window and is painted white.",
            ["The room is painted white", "not: The room has a window"],
        ),
        ("It is a sunny day, as there are no clouds.", ["It is a sunny day", "not: there are clouds"]),
        (
            "There are no cars, buses or bikes, and a dog runs.",
            ["a dog runs", "not: There are cars, buses or bikes"],
        ),
        ("The man uses a fork instead of a spoon.", ["The man uses a fork instead of a spoon."]),
        ("One slice is missing from the pizza.", ["One slice is missing from the pizza."]),
        ("A sign says STOP and DO NOT ENTER.", ["A sign says STOP and DO NOT ENTER."]),
        (
            "The sky is blue, with no clouds in sight.",
            ["The sky is blue", "not: The image shows clouds in sight"],
        ),
        ("The cat decides whether or not to eat.", ["The cat decides whether or not to eat."]),
        ("A no parking sign on a pole.", ["A no parking sign on a pole."]),
    ],
)
def test_a_denial_is_asked_as_what_it_denies(text, parts):
    assert asked(text) == parts


@pytest.mark.parametrize(
    "text",
    [
        "The image has a calm and peaceful atmosphere.",
        "The overall mood is cheerful and relaxed.",
        "The photo conveys a sense of calm.",
        "Overall, this is a stunning composition.",
        "The photographer did a great job.",
        "The scene is lively and full of energy.",
        "The dog looks adorable.",
        "The photo is blurry.",
        "It is unclear whether the man is smiling.",
        "I'm sorry, I can't help with that.",
        "Here is a description of the image:",
        "Would you like more detail?",
        "The",
        "There is a",
    ],
)
def test_opinion_and_talk_are_not_asked(text):
    assert asked(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "A beautiful dog on a red couch.",
        "The photographer holds a camera.",
        "The lighting fixtures hang from the ceiling.",
        "The image is a black and white photograph of a man playing tennis.",
        "The scene is outdoors.",
        "The water is calm.",
        'A man holds a sign that says "Why?"',
        "Various items can be seen in the scene.",
        "There is a price tag.",
        "It says 'Main Street'.",
        "Ein Hund liegt auf dem Sofa.",
        "一只狗在沙发上。",
    ],
)
def test_whatever_a_photo_could_refute_is_asked(text):
    assert asked(text) == [text]


def test_a_loop_of_denials_is_read_to_its_end():
    parts = parts_of("A man " + "without a hat and " * 1100 + "a dog")
    assert sum(part.is_denied for part in parts) == 1100


def test_claims_are_worded_as_the_sentence_words_them():
    phrases = {*last("Two people are sitting on a wooden bench.").claims.values()}
    assert {"two people", "wooden bench", "people sitting on bench"} <= phrases


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("There is a cell phone.", [("cellphone",)]),
        ("A bus waits. It is a sunny day.", []),
    ],
)
def test_claims_keep_cocos_objects_and_take_no_weather_for_a_thing(text, claims):
    assert [*last(text).claims] == claims


def test_a_phrase_is_told_from_a_sentence():
    assert all(map(is_phrase, ["a red bus", "two dogs on the grass", "a man riding a horse", "white clouds"]))
    assert not any(
        map(is_phrase, ["the fork is silver", "A man rides a horse.", "The image features a bus."])
    )


WORDS = [
    *"a the dog cats it its they one no not without n't nor nobody lacks is are red on and but".split(),
    *',.?"\n',
]


@given(st.lists(st.sampled_from(WORDS), max_size=25).map(" ".join))
def test_any_text_has_a_statement_for_each_sentence_with_the_claims_of_the_view(text):
    [statements], [claims] = (
        read_statements([text], parser := load_parser(SHIPPED)),
        find_claims([text], parser),
    )
    assert len(statements) == len(split_sentences(text))
    assert [[*one.claims] for one in statements] == claims
    assert all(part.text.strip() for one in statements for part in one.parts)

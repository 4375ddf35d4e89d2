import pytest

from capscope.formats.records import Box, Caption
from capscope.models.training.densecap.phrases import PhraseComposer, is_mentioned

LARGE, SMALL = Box(0, 0, 100, 100), Box(0, 0, 10, 10)


def compose(objects, caption, *facts, corpus=("sitting", "riding")):
    names = {fact[0] for fact in facts} | {fact[2] for fact in facts if len(fact) == 3}
    tuples = [*((name,) for name in sorted(names)), *(fact for fact in facts if len(fact) > 1)]
    regions = PhraseComposer([caption, *corpus]).compose([Caption(*o) for o in objects], [(caption, tuples)])
    return [region.text for region in regions]


@pytest.mark.parametrize(
    ("category", "caption", "facts", "phrase"),
    [
        ("dog", "Here the dog sits on a sofa.", [("dog", "sit on", "sofa")], "a dog sitting on a sofa"),
        ("couch", "We see the old red sofa.", [("sofa", "old"), ("sofa", "red")], "an old red sofa"),
        (
            "person",
            "Two men are riding horses.",
            [("man", "two"), ("man", "ride", "horse")],
            "a man riding horses",
        ),
        ("cat", "The black and white cat.", [("cat", "black"), ("cat", "white")], "a black and white cat"),
        ("bus", "The bus has an advert.", [("bus", "have", "advert")], "a bus with an advert"),
        ("dog", "One big hot dog.", [("dog", "big"), ("dog", "hot")], "a dog"),
        ("hot dog", "One big hot dog.", [("dog", "big"), ("dog", "hot")], "a big hot dog"),
        ("car", "The car on the side of a road.", [("car", "on", "side")], "a car"),
        ("person", "The man holds a racket on court.", [("man", "hold on", "racket")], "a man"),
        ("skis", "A snowy day.", [("day", "snowy")], "skis"),
        (
            "cat",
            "The big grey cat sits on an old couch.",
            [("cat", "big"), ("cat", "grey"), ("couch", "old"), ("cat", "sit on", "couch")],
            "a grey cat sitting on a couch",
        ),
    ],
)
def test_phrases_read_as_english(category, caption, facts, phrase):
    assert compose([(category, LARGE)], caption, *facts) == [phrase]


def test_a_singular_describes_the_prominent_object_and_a_plural_all():
    people = [("person", SMALL), ("person", LARGE)]
    assert compose(people, "The young girl.", ("girl", "young")) == ["a person", "a young girl"]
    assert compose(people, "The young girls.", ("girl", "young")) == ["a young girl"] * 2


def test_no_caption_is_copied():
    assert compose([("dog", LARGE)], "A dog on a couch.", ("dog", "on", "couch")) == ["a dog"]


def test_mentions_go_by_synonym_and_number():
    assert is_mentioned("airplane", ["Two jets."])
    assert not is_mentioned("hot dog", ["A dog."])

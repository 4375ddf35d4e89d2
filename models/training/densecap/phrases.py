"""Composes region phrases for object boxes from what whole-image captions say of those objects."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from capscope.formats.records import Caption
from capscope.formats.text import words
from capscope.metrics.spice.parser import SceneTuple
from capscope.metrics.spice.words import noun_lemma, verb_lemma

# COCO asked its writers for eight words or more, so a phrase this short is seldom anyone's sentence.
_MAX_WORDS = 7
# A caption's "a man" is taken to mean the largest person, or any with this share of that one's area.
_PROMINENT_SHARE = 0.5
_DETERMINERS = {"a", "an", "the", "some", "his", "her", "its"}
_QUANTITIES = {
    *("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("several", "many", "few", "some", "other", "another", "various", "multiple", "different", "couple"),
}
_NOT_VERBS = {"near", "down", "up", "close", "round", "like", "off", "out", "back", "full"}
_WITHOUT_ARTICLE = {"skis", "scissors", "broccoli"}
_SINGULARS = {"people": "person", "cattle": "cow", "men": "man", "skis": "skis"}
# What captions call COCO's categories, besides a category's name and the last word of it.
_SYNONYMS = {
    "person": "man woman boy girl child kid baby toddler lady guy player skier snowboarder surfer "
    "skateboarder rider chef batter catcher pitcher umpire worker officer",
    "airplane": "plane jet airliner aircraft",
    "bicycle": "bike",
    "bird": "duck goose seagull pigeon parrot swan",
    "boat": "ship sailboat canoe",
    "car": "taxi van suv",
    "cat": "kitten",
    "cell phone": "cellphone smartphone",
    "couch": "sofa",
    "cow": "bull calf",
    "cup": "mug",
    "dog": "puppy",
    "donut": "doughnut",
    "handbag": "purse bag",
    "horse": "pony",
    "hot dog": "hotdog",
    "laptop": "computer",
    "motorcycle": "motorbike scooter bike",
    "oven": "stove",
    "refrigerator": "fridge",
    "remote": "controller",
    "sheep": "lamb",
    "tennis racket": "racquet",
    "train": "locomotive",
    "tv": "television monitor",
}


class _Mention(NamedTuple):
    """A caption's noun for an object, and the phrases that the caption supports."""

    noun: str
    is_plural: bool
    name: str
    with_relations: list[str]


class PhraseComposer:
    """`corpus` is every caption at hand: verb forms are learned from it, and no phrase copies one."""

    def __init__(self, corpus: Iterable[str]) -> None:
        self._sentences = {" ".join(words(caption)) for caption in corpus}
        vocabulary = {word for sentence in self._sentences for word in sentence.split()}
        self._participles = {verb_lemma(word): word for word in sorted(vocabulary) if word.endswith("ing")}

    def compose(
        self, objects: Sequence[Caption], captions: Sequence[tuple[str, Sequence[SceneTuple]]]
    ) -> list[Caption]:
        """Phrases on the boxes of one image's `objects`, whose texts are category names."""
        mentions = [mention for text, tuples in captions for mention in self._mentions(words(text), tuples)]
        areas = [box.w * box.h if box else 0 for _, box, _ in objects]
        regions = []
        for (category, box, _), area in zip(objects, areas, strict=True):
            largest = max(size for other, size in zip(objects, areas, strict=True) if other.text == category)
            about = [
                mention
                for mention in mentions
                if _stands_for(mention.noun, category)
                and (mention.is_plural or area >= _PROMINENT_SHARE * largest)
            ]
            phrases = [phrase for mention in about for phrase in mention.with_relations or [mention.name]]
            phrases = [phrase for phrase in phrases if phrase not in self._sentences]
            # Greedy decoding would always choose the one bare name over many different descriptions.
            described = [phrase for phrase in phrases if len(phrase.split()) > 2]
            phrases = described if 2 * len(described) >= len(phrases) else phrases
            regions += [Caption(phrase, box) for phrase in phrases or [_with_article(words(category))]]
        return regions

    def _mentions(self, said: list[str], tuples: Sequence[SceneTuple]) -> Iterator[_Mention]:
        for place, word in enumerate(said):
            head = _object_named(word, tuples)
            if head is None:
                continue
            noun = _SINGULARS.get(word, noun_lemma(word))
            modifiers = _modifiers(said, place, head, tuples)
            if said[place - 1 : place] in (["hot"], ["teddy"]):  # neither a dog nor a bear
                modifiers, noun = modifiers[:-1], f"{said[place - 1]} {noun}"
            names = [_with_article([*modifiers[start:], noun]) for start in range(len(modifiers) + 1)]
            phrases = []
            for relation in (found for found in tuples if len(found) == 3 and found[0] == head):
                endings = self._endings(said[place + 1 :], relation, tuples)
                candidates = (f"{name} {ending}" for name in names for ending in endings)
                phrases += [phrase for phrase in candidates if len(phrase.split()) <= _MAX_WORDS][:1]
            yield _Mention(noun, noun.split()[-1] != word, names[0], phrases)

    def _endings(self, said: list[str], relation: SceneTuple, tuples: Sequence[SceneTuple]) -> list[str]:
        """Ways to say ("dog", "sit on", "couch") after its subject, fullest first: "sitting on a red couch".

        There are none unless the caption has those words in a row, which weeds out the parser's mistakes.
        """
        first, *links = relation[1].split()
        for start, word in enumerate(said):
            after = start + 1 + len(links)
            if first not in (word, verb_lemma(word)) or said[start + 1 : after] != links:
                continue
            for place in range(after, min(after + 4, len(said))):
                is_cut_short = said[place + 1 : place + 2] == ["of"]  # as in "on the side"
                if is_cut_short or _object_named(said[place], tuples) != relation[2]:
                    continue
                modifiers = _modifiers(said, place, relation[2], tuples)
                determiner = said[after : place - len(modifiers)]
                if len(determiner) <= 1 and set(determiner) <= _DETERMINERS:
                    opening = [self._as_participle(word), *links]
                    things = ([*modifiers[skip:], said[place]] for skip in range(len(modifiers) + 1))
                    return [" ".join([*opening, *_agreeing(determiner, thing)]) for thing in things]
        return []

    def _as_participle(self, word: str) -> str:
        """`sits` gives `sitting`. Participles and prepositions stay."""
        lemma = verb_lemma(word)
        if lemma == "have":
            return "with"
        is_finite = (word.endswith("s") or word == lemma) and word not in _NOT_VERBS
        return self._participles.get(lemma, word) if is_finite else word


def is_mentioned(category: str, captions: Iterable[str]) -> bool:
    nouns = {_SINGULARS.get(word, noun_lemma(word)) for caption in captions for word in words(caption)}
    return any(_stands_for(noun, category) for noun in nouns)


def _stands_for(noun: str, category: str) -> bool:
    category = category.lower()
    names = [category, *_SYNONYMS.get(category, "").split()]
    return noun in names or (category != "hot dog" and [noun] == category.split()[-1:])


def _object_named(word: str, tuples: Sequence[SceneTuple]) -> str | None:
    names = (found[0] for found in tuples if len(found) == 1)
    return next((name for name in names if name.split()[-1] in (word, noun_lemma(word))), None)


def _modifiers(said: list[str], place: int, head: str, tuples: Sequence[SceneTuple]) -> list[str]:
    """The object's attributes that stand right before it: up to two, or three as in "black and white"."""
    attributes = {
        word for found in tuples if len(found) == 2 and found[0] == head for word in found[1].split()
    }
    attributes = (attributes | set(head.split()[:-1])) - _QUANTITIES - _DETERMINERS - {"and"}
    before = said[max(0, place - 3) : place]
    if before[1:2] == ["and"] and len(before) == 3 and {before[0], before[2]} <= attributes:
        return before
    return next((before[-count:] for count in (2, 1) if set(before[-count:]) <= attributes), [])


def _with_article(name: list[str]) -> str:
    return " ".join(name if _WITHOUT_ARTICLE.intersection(name[-1:]) else _agreeing(["a"], name))


def _agreeing(determiner: list[str], name: list[str]) -> list[str]:
    if determiner in (["a"], ["an"]):
        has_vowel_sound = " ".join(name).startswith(tuple("aeiou")) and not name[0].startswith(("uni", "use"))
        determiner = ["an" if has_vowel_sound else "a"]
    return [*determiner, *name]

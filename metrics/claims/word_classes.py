"""What kind of word a word is, without its context."""

from bisect import bisect_right
from functools import lru_cache

from capscope.metrics import wordnet


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


COLOURS = word_set(
    "beige black blue brown cream gold golden gray green grey maroon navy orange pink purple red silver "
    "tan teal "
    "turquoise violet white yellow"
)
DEFINITE = word_set("the this that these those its his her their")
DETERMINERS = DEFINITE | word_set("a an any some each every another several both")
PREPOSITIONS = word_set(
    "about above across against along alongside amid amidst among amongst around as at atop before "
    "behind below "
    "beneath beside between beyond by despite down during for from in inside into like near next of off "
    "on onto "
    "out outside over past through throughout to toward towards under underneath up upon with within without"
)
AUXILIARIES = word_set(
    "am is are was were be been being has have had can could may might will would do does did"
)
CONJUNCTIONS = word_set(
    "and or nor but while although though because so yet whereas where which who whose that when if"
)
FUNCTION_WORDS = (
    DETERMINERS | PREPOSITIONS | AUXILIARIES | CONJUNCTIONS | word_set("it he she they there no not")
)

# WordNet 3.0 stores its nouns by topic. These are the offsets at which the topics begin.
_TOPICS = {
    0: "top", 34_479: "act", 1_313_093: "animal", 2_665_985: "artefact", 4_615_866: "quality",
    5_216_365: "body", 5_611_302: "thought", 6_250_444: "message", 7_283_473: "event", 7_479_926: "feeling",
    7_555_647: "food", 7_938_773: "group", 8_489_627: "place", 9_178_727: "motive", 9_186_064: "object",
    9_483_738: "person", 11_408_559: "phenomenon", 11_529_603: "plant", 13_240_362: "abstraction",
    13_860_793: "shape", 13_920_012: "state", 14_580_597: "substance", 15_113_229: "time",
}  # fmt: skip
_STARTS = list(_TOPICS)


@lru_cache(maxsize=1 << 16)
def topics(noun: str) -> list[str]:
    """That of each of its senses, the commonest first."""
    offsets = [int(synset[1:]) for synset in wordnet.synsets(noun) if synset[0] == "n"]
    return [_TOPICS[_STARTS[bisect_right(_STARTS, offset) - 1]] for offset in offsets]


@lru_cache(maxsize=1 << 16)
def uses(word: str) -> dict[str, int]:
    """How common it is as a form of each part of speech that it can be."""
    lemmas = {part: wordnet.lemmas(word, part) for part in wordnet.PARTS_OF_SPEECH}
    return {part: 1 + wordnet.frequency(found[0], part) for part, found in lemmas.items() if found}


def likeliest(word: str) -> str:
    """n, v, a or r. A word that WordNet lacks is a noun, unless it has a hyphen."""
    if word in COLOURS:
        return "a"
    found = uses(word)
    return max(found, key=found.__getitem__) if found else "a" if "-" in word else "n"


@lru_cache(maxsize=1 << 16)
def is_verb_form(word: str) -> bool:
    """Whether it is most likely an inflected verb, as "sits" and "painted" are and "trees" is not."""
    if word in FUNCTION_WORDS or wordnet.lemmas(word, "v")[:1] in ([], [word]):
        return False
    found = uses(word)
    return found["v"] >= found.get("n", 0) if word.endswith("s") else found.get("n", 0) <= _RARE_NOUN


def is_participle(word: str) -> bool:
    return is_verb_form(word) and not word.endswith("s")


_RARE_NOUN = 12  # "building" and "ground" are used as nouns more often than this, and "sitting" less

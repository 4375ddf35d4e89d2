"""Talk about the picture and its mood, which claims nothing of the scene."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

from capscope.metrics.claims.word_classes import COLOURS, PREPOSITIONS, topics, uses
from capscope.metrics.spice.words import noun_lemma


def any_of(words: str) -> str:
    return f"(?:{'|'.join(word.replace('_', ' ') for word in words.split())})"


_PICTURE = any_of(
    "image picture photo photograph scene frame shot composition painting snapshot setting view"
)
_THE_PICTURE = rf"(?:the|this)(?: [\w-]+){{0,3}}? {_PICTURE}"
_PART = any_of(
    "side corner edge half part portion center centre middle heart top bottom left right background "
    "foreground"
)
_WHERE = any_of("left right top bottom upper lower far very center centre middle left-hand right-hand")
_AT = any_of("in on at to towards toward near from into across throughout within")
_SHOWS = any_of(
    r"shows? depicts? captures? features? presents? portrays? displays? showcases? contains? includes? "
    r"reveals? illustrates? offers? provides? has is_of"
)
_OF_A_PICTURE = any_of(
    "image photo photograph picture scene view shot moment snapshot close-up closeup glimpse"
)
# Each is removed, in this order.
_FRAMING = [
    re.compile(rf"(?<![\w-]){pattern}(?![\w-])")
    for pattern in (
        rf"{_AT} the (?:{_WHERE} ){{0,3}}{_PART} of {_THE_PICTURE}(?: ,)?",
        rf"{_AT} the (?:{_WHERE} ){{0,3}}(?:{_PART}|distance)(?: ,|(?! of)(?= "
        rf"(?:an?|the|is|are|there|and)\b|$))",
        rf"(?:(?:{_AT}|over|of|dominating) ){_THE_PICTURE}(?: ,|$|(?= (?:is|are|with|an?|the)\b))",
        rf"^(?:overall ,? ?)?{_THE_PICTURE} (?:\w+ly |also )?{_SHOWS}",
        rf"^ ?(?:(?:this|it) is )?(?:an?|the)(?: [\w,-]+){{0,4}}? {_OF_A_PICTURE} "
        rf"(?:of|showing|featuring|in|at)",
        r"(?:we|you|one|i) can (?:also )?(?:see|observe|spot)",
        r"(?:can (?:also )?be|is|are) (?:also |\w+ly "
        r")?(?:seen|observed|spotted|found|visible|present|captured)(?= |$)",
        r"(?:appears?|seems?) (?=to be)to",
        r"(?:(?:an?|the|various|different|\w+) "
        r")?(?:shades?|hues?|tones?|mix|blend|array|variety|assortment) of",
        r"(?:body|expanse|stretch) of(?= (?:\w+ )?(?:water|sky|grass|sand|land))",
        r"(?:in|amidst) the (?:heart|midst) of(?= an?\b)",
        any_of(
            "also overall however additionally furthermore moreover meanwhile predominantly primarily "
            "mostly possibly "
            "perhaps likely slightly prominently neatly gently further beautifully gracefully partially"
        ),
    )
]
_LINK = r"\b(?:(?:that|which|and) )?"
# What follows one of these, up to the end of its clause, is comment.
_COMMENT = re.compile(
    _LINK
    + any_of(
        r"suggest(?:s|ing)? indicat(?:es?|ing) evok(?:es?|ing) convey(?:s|ing)? enhanc(?:es?|ing) "
        r"contribut(?:es?|ing) "
        r"emphasi[sz](?:es?|ing) exud(?:es?|ing) hint(?:s|ing)?_at impl(?:y|ies|ying) symboli[sz](?:es?|ing) "
        r"encapsulat(?:es?|ing) embod(?:y|ies|ying) serv(?:es?|ing)_as (?:stands?|standing)_as as_if "
        r"as_though "
        r"(?:reinforc|illustrat)(?:es|ing) ready_to inviting(?=_(?:the|viewers?|you|us|\w+_to)) reminiscent "
        r"making_(?:it|for) giving_it (?:draws?|drawing)_(?:the_\w+_)?attention "
        r"(?:casts?|casting|bathed_in|bathing)_(?:[\w,]+_){0,4}(?:glow|light|sunlight) "
        r"like_(?:\w+_){0,2}sentinels?"
    )
    + r"\b.*"
)
# These are comment when no thing follows them, as in "adding depth" but not in "adding cheese".
_MAY_BE_COMMENT = re.compile(
    _LINK + r"(?:add(?:s|ing)?|creat(?:es?|ing)|provid(?:es?|ing)|lend(?:s|ing)?|offer(?:s|ing))\b(.*)"
)
# These only set one thing beside another.
COMPARES = re.compile(
    r"\b(?:(?:that|which) )?(?:(?:contrast|complement|highlight)(?:s|ing)(?= (?:\w+ly )?(?:with|against|the))"
    r"|(?:stands?|standing) out|(?:an? )?(?:stark |\w+ing )?contrast(?= (?:to|with|against)))"
    r"(?: \w+ly)?(?: (?:with|against|to))?"
)
_PICTURE_NOUNS = frozenset(
    """image photo photograph scene shot snapshot composition backdrop background foreground
    setting view viewer perspective angle element object subject focus center centre middle left
    right side corner top bottom part point distance surroundings environment atmosphere
    ambiance ambience mood air tableau touch depth detail feature figure color colour hue shade
    tone palette array variety mix blend contrast world life nature space position location
    place spot direction one other each thing something item way piece pop splash sight stage
    spectacle display arrangement layout heart centerpiece testament story narrative creature
    presence picture beauty structure landmark cityscape architecture midst essence spirit
    energy curiosity interaction representation setup everything breeze lighting habitat
    companion sentinel outline boundary stark own bustle addition closer portion total vicinity""".split()
)
_VISIBLE_TOPICS = frozenset(
    {"animal", "artefact", "body", "food", "object", "person", "plant", "substance", "place", "phenomenon"}
)
# WordNet files these under acts, messages, groups and the like.
_VISIBLE_NOUNS = frozenset(
    """animal person people food plant square crowd group herd flock family couple team traffic
    forest park market sign text letter word number logo label writing graffiti menu map message
    newspaper magazine arrow banner game trick match race party parade wedding tennis soccer
    football frisbee skiing video wave fire sunset sunrise night shadow reflection stripe
    pattern dot hole tile vegetation greenery jeans racket kite smile""".split()
)
_MOOD = frozenset(
    """serene tranquil peaceful calming cozy inviting charming captivating beautiful stunning
    picturesque idyllic harmonious dynamic lively dramatic striking interesting intriguing
    pleasant pleasing delightful lovely whimsical timeless overall visual main central focal
    prominent distinct distinctive unique otherwise entire other various different few several
    many numerous multiple additional same own visible present discernible possible likely ready
    relative perfect stark natural typical alive more our silent soothing unseen distant
    adjacent overhead""".split()
)
_COMMONEST_SENSES, _FEW_USES = 2, 3


def without_framing(sentence: str) -> str:
    """Of tokens joined by spaces, as in "the image shows a dog in the foreground"."""
    for pattern in _FRAMING:
        sentence = " ".join(pattern.sub("", sentence).split())
    return sentence


def without_comment(clause: str) -> str:
    clause = _COMMENT.sub("", clause)
    if doubtful := _MAY_BE_COMMENT.search(clause):
        phrase = list(takewhile(lambda word: word not in PREPOSITIONS | {"that", "and"}, doubtful[1].split()))
        if not phrase or not is_in_scene(noun_lemma(phrase[-1])):
            clause = clause[: doubtful.start()]
    return clause.strip()


@lru_cache(maxsize=1 << 16)
def is_in_scene(noun: str) -> bool:
    """Whether it is something that a photo can show, and no word for the photo itself."""
    head = noun.rpartition(" ")[2]
    if head in _VISIBLE_NOUNS or head in _PICTURE_NOUNS or head in COLOURS - {"orange", "cream"}:
        return head in _VISIBLE_NOUNS
    found = topics(noun) or topics(head) or topics(noun_lemma(head))
    if not found:
        return head.isalpha() and not uses(head)
    is_ranked = uses(head).get("n", 0) > _FEW_USES  # WordNet orders the senses of common words only
    return not _VISIBLE_TOPICS.isdisjoint(found[:_COMMONEST_SENSES] if is_ranked else found)


def is_mood(attribute: str) -> bool:
    return attribute in _MOOD or attribute in _PICTURE_NOUNS - {"left", "right", "top", "bottom", "side"}


def is_of_scene(terms: Sequence[str]) -> bool:
    """Whether an object, an attribute or a relation is one that a photo can show."""
    return all(map(is_in_scene, terms[::2])) and not (len(terms) == 2 and is_mood(terms[1]))

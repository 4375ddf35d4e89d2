"""The sentences that a photo can neither bear out nor refute."""

import re
from collections.abc import Sequence

from capscope.metrics.claims.talk import any_of
from capscope.metrics.claims.word_classes import FUNCTION_WORDS
from capscope.metrics.spice.graph import SceneTuple
from capscope.metrics.statements.denials import parts_of


def _any(words: str) -> str:
    return rf"\b{any_of(words)}\b"


_PICTURE = _any("image picture photo photograph scene shot snapshot frame view setting moment artwork")
_MOOD = _any("atmosphere mood feel feeling vibe ambiance ambience impression composition aesthetic sense")
_CRAFT = _any("tones? effect lighting framing viewers? quality style calm lively energy vibrant bustling")
_TASTE = _any(
    r"beautiful(?:ly)? lovely wonderful amazing stunning gorgeous nice great good bad pretty cute adorable "
    r"ugly awful charming delightful peaceful serene tranquil cozy cosy inviting pleasant pleasing "
    r"appealing interesting striking captivating breathtaking impressive delicious tasty appetizing perfect "
    r"fun boring magnificent majestic elegant relaxing heartwarming nostalgic picturesque idyllic fantastic "
    r"excellent memorable inspiring exciting enjoyable love enjoy well[-_](?:composed|lit|balanced|done)"
)
_INFERS = _any(
    r"suggests? indicates? evokes? conveys? exudes? symboli[sz]es? reminds? implies? creates? gives_off "
    r"might could would should can_be(?!_seen|_found|_spotted|_observed)"
)
_OPENING = r"\W*(?:(?:overall|together|in (?:all|short|summary|conclusion)|all in all),? )?"
_OF_MOOD = re.compile(
    rf"{_OPENING}(?:(?:the|this|its|there is an?)(?: [\w-]+){{0,2}} {_MOOD}"
    r"(?= (?:of|in|is|was|and|or|here|\w+s)\b)"
    rf"|(?:(?:the|this)(?: \w+)? {_PICTURE}|this|it) (?:\w+ly )?(?:{_INFERS}|has|captures)"
    rf"(?: an?(?: [\w,-]+){{0,5}} {_MOOD}| the (?:essence|beauty|spirit|joy)"
    rf"| a moment of (?:\w+ ?){{1,2}}\W*$)"
    rf"|the (?:photographer|artist) (?:has )?(?:\w+ly )?(?:did|done|captur|chose|fram|compos))"
    r"|.* (?:pleasing|appealing) to the eye"
)
_OF_THE_PICTURE = re.compile(
    rf"{_OPENING}(?:the|this)(?: [\w-]+){{0,2}} (?:image|picture|photo\w*) (?:is|was|has) "
)
_IS_A_PICTURE = re.compile(
    rf"{_OPENING}(?:(?:this|it|that|here)(?: is|['’]s)|what)? ?an?(?: [\w,-]+){{0,4}} {_PICTURE}\W*$"
)
_PRAISES = re.compile(
    rf"{_OPENING}(?:[\w'’-]+ ){{1,4}}(?:is|are|looks?|seems?|appears?) (?:to be )?"
    rf"(?:(?:\w+ly|so|very|quite) )*{_TASTE}(?:(?:,|,? and) {_TASTE})*\W*$"
)
# Not "I see a dog", or "I think that it is a dog".
_OF_THE_WRITER = re.compile(
    r"\W*(?:sure|certainly|of course)\W*$|\W*(?:let me know|please |as an ai\b)"
    r"|\W*(?:here(?: is|['’]s) an? (?:\w+ )?(?:description|caption))"
    r"|\W*(?:sorry,? (?:but )?)?i(?:['’]m| am)? (?:really |do )?"
    r"(?:love|like|hope|wish|sorry|apologi[sz]e|unable|not (?:able|sure)|can(?:not|['’]t) (?!see))"
)
_DOUBTS = re.compile(
    r"\b(?:not (?:clear|possible|certain|known)|unclear"
    r"|(?:hard|difficult|impossible) to (?:tell|say|determine)"
    r"|can(?:not|['’]t) be (?:determined|told|identified))\b"
)
_BEGINS_CLAUSE = re.compile(r",? (?:but|although|though|while|whose)\b|[,;] (?:and|as|so|however)\b")
_GOES_ON = re.compile(r"\b(?:as|with|while|where|because|since) (?:the|an?|its|two|\w+s|people)\b")
_IS_TALK = re.compile("|".join([_MOOD, _CRAFT, _TASTE, _INFERS]))


def without_doubt(sentence: str) -> str:
    """Without a closing clause that says what cannot be told."""
    if not (doubt := _DOUBTS.search(sentence)):
        return sentence
    links = [*_BEGINS_CLAUSE.finditer(sentence, 0, doubt.start())]
    return f"{sentence[: links[-1].start()]}." if links else sentence


def is_opinion(sentence: str, claims: Sequence[SceneTuple]) -> bool:
    """Or talk about the picture. One in which nothing is recognised, as in another language, is not."""
    text = " ".join(sentence.lower().split())
    if text and FUNCTION_WORDS.issuperset(text.split()):  # a stop would be part of the last word
        return True  # the stump of a sentence that was cut off, such as "In the"
    says_more = any(len(claim) > 1 for claim in claims)
    if text.rstrip("*_ ").endswith(("?", ":")) or _OF_THE_WRITER.match(text):
        return not (says_more and text.endswith(":"))
    if _DOUBTS.search(text):
        return "," not in text or not says_more
    if _PRAISES.match(text):
        return not any(len(claim) > 1 and not re.fullmatch(_TASTE, claim[1]) for claim in claims)
    if _OF_MOOD.match(text):
        return not (claims and _GOES_ON.search(text))
    is_talk = _IS_TALK.search(text) or _OF_THE_PICTURE.match(text) or _IS_A_PICTURE.match(text)
    return not claims and bool(is_talk) and not any(part.is_denied for part in parts_of(sentence))

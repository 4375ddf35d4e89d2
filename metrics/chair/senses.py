"""Which of a text's listed words claim that the object is there."""

import re
from bisect import bisect_right
from typing import TYPE_CHECKING

from capscope.metrics.claims import word_classes
from capscope.metrics.claims.denial import denied_spans

if TYPE_CHECKING:
    from capscope.metrics.chair.mentions import Mention

_CONTEXT = 40
_COLOURS = "|".join(sorted(word_classes.COLOURS))
_SHADES = r"bright|dark|light|deep|pale|vibrant|vivid|intense|warm|soft|rich|burnt|fiery|\w+ly"
_COLOUR_BEFORE = re.compile(
    rf"\b(?:is|are|in|appears?|looks?|turn\w*|glow\w*|becom\w+|dyed|tinted|painted|colou?red"
    r"|(?:shade|hue|tone|colou?r|splash|pop|hint|touch|tinge|streak|dash|patch|burst)\w* of"
    rf"|(?:{_COLOURS})(?:,|,? and|,? or)?)(?: (?:an? )?(?:{_SHADES}))? $"
)
_COLOUR_AFTER = re.compile(
    rf"(?:,|,? and|,? or|/)? ?(?:{_COLOURS})\b| in colou?r| (?:being|is|as) (?:[\w-]+ ){{1,3}}colou?r"
)
_NONE_LISTED = re.compile(r": (?:none|no|0)(?: visible| present)? *(?:[.,;\n]|$)", re.IGNORECASE)
_NEXT_WORD = re.compile(r",? [\"“]?([a-z][\w-]*)")
_OF_THE_FRUIT = re.compile(r"(?:slice|wedge|segment|hal(?:f|ve)|peel|piece|section|fruit)s?")


def asserted(text: str, mentions: "list[Mention]") -> "list[Mention]":
    """Without the denied ones, and without orange where it is a colour or a flavour."""
    edges = [edge for span in denied_spans(text) for edge in span]
    return [
        one
        for one in mentions
        if not bisect_right(edges, one.start) % 2
        and not _NONE_LISTED.match(text, one.end)
        and (one.word.lower() != "orange" or _is_fruit(text, one))
    ]


def _is_fruit(text: str, mention: "Mention") -> bool:
    before = text[max(0, mention.start - _CONTEXT) : mention.start].lower()
    after = text[mention.end : mention.end + _CONTEXT].lower()
    following = _NEXT_WORD.match(after)
    if following and _OF_THE_FRUIT.fullmatch(following[1]):
        return True
    if _COLOUR_BEFORE.search(before) or _COLOUR_AFTER.match(after):
        return False
    if not following or following[1] in word_classes.FUNCTION_WORDS:
        return True
    if after.startswith(","):
        return word_classes.likeliest(following[1]) != "a"
    # "An orange sits" and "an orange sitting on" have a verb, where "an orange painted wall" has none.
    then = _NEXT_WORD.match(after, following.end())
    is_verb = word_classes.is_verb_form(following[1]) and (not then or then[1] in word_classes.FUNCTION_WORDS)
    return is_verb and not word_classes.DETERMINERS.isdisjoint(before.split()[-3:])

"""Tells a phrase such as "a man on a horse" from a sentence."""

import re
from itertools import pairwise

from capscope.metrics import wordnet
from capscope.metrics.claims.word_classes import AUXILIARIES, FUNCTION_WORDS, likeliest

_SUBJECTS = ("it", "he", "she", "this", "that", "one")


def is_phrase(text: str) -> bool:
    """Whether it seems to have no verb of its own."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    return AUXILIARIES.isdisjoint(words) and not any(is_its_verb(*pair) for pair in pairwise(words))


def is_its_verb(before: str, word: str) -> bool:
    is_subject = before in _SUBJECTS or (before not in FUNCTION_WORDS and likeliest(before) in "nr")
    return is_subject and word.endswith("s") and wordnet.lemmas(word, "v")[:1] not in ([], [word])

"""The question that a judge is asked, and what its reply says."""

import math
import re
from collections.abc import Sequence
from statistics import geometric_mean
from typing import NamedTuple

from capscope.formats.answers.reasoning import without_thoughts
from capscope.metrics.statements.phrases import is_phrase
from capscope.models.answering.records import REFUSAL, Reply, plain_token

# Not "no idea", nor "yes and no".
_YES_OR_NO = re.compile(
    r"\W*(?:answer\W*)?(yes|no)\b(?! *(?:/|(?:and|or|idea|way|one|image|comment|answer)\b))"
)
_SMALLEST_CHANCE = 1e-12


class Verdict(NamedTuple):
    """`p_true` sets yes against no. `vqa_score` is the chance of "Yes" among all tokens, if that is known."""

    p_true: float
    vqa_score: float | None


def question_about(text: str) -> str:
    """VQAScore's."""
    return f'Does this figure show "{_plain(text)}"? Please answer Yes or No.'


def question_of_truth(text: str) -> str:
    said = _plain(text[:1].lower() + text[1:]).rstrip(". ")
    return f"Is it true that {'the image shows ' * is_phrase(text)}{said}?\nAnswer yes or no."


def verdict_of(replies: Sequence[Reply], *, is_served: bool) -> Verdict | None:
    """From the replies to each wording, VQAScore's first. None if none is yes or no."""
    each = [_verdict(reply, is_served) for reply in replies]
    if len(chances := [one.p_true for one in each if one]) < 2:
        return next(filter(None, each), None)
    yes, no = (geometric_mean(max(_SMALLEST_CHANCE, abs(end - one)) for one in chances) for end in (0, 1))
    return Verdict(yes / (yes + no), each[0].vqa_score if each[0] else None)


def _plain(text: str) -> str:
    """A space breaks up what a tokeniser might take for one of its own tokens, such as <image>."""
    return re.sub(r"<(?=\S)", "< ", text)


def _verdict(reply: Reply, is_served: bool) -> Verdict | None:
    word = _YES_OR_NO.match(without_thoughts(reply.text).lower())
    if reply.status == REFUSAL or not word:
        return None
    chances = sorted(((math.exp(min(0, log)), plain_token(token)) for token, log in reply.chances or ()))[
        ::-1
    ]
    yes, no = (sum(chance for chance, token in chances if token.lower() == one) for one in ("yes", "no"))
    if not (yes or no):
        return Verdict(float(word[1] == "yes"), None)
    # A server lists only the likeliest tokens, which bound one that it leaves out.
    unlisted = max(_SMALLEST_CHANCE, min(chances[-1][0], 1 - sum(chance for chance, _ in chances)))
    p_true = (yes or unlisted) / ((yes or unlisted) + (no or unlisted))
    if not is_served:
        return Verdict(p_true, sum(chance for chance, token in chances if token == "Yes"))
    two = {token.lower(): chance for chance, token in chances[1::-1]}
    return Verdict(p_true, two["yes"] if "yes" in two else 1 - two["no"] if "no" in two else None)

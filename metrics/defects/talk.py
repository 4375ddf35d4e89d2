"""Sentences that talk about the task, told by their vocabulary, for the wordings that no list has."""

import re

from capscope.metrics.claims.word_classes import word_set
from capscope.metrics.defects.wording import plain_words

_SPEAKERS = word_set("i we me my you your sorry apologies apologize unfortunately regrettably please")
# "Can't" is read as "can" and "t".
_DENIALS = word_set(
    """not t cannot unable no never decline declining refuse refrain pass skip beyond outside against missing
    impossible prohibited forbidden restricted inappropriate uncomfortable avoid trouble unwilling neither
    nothing"""
)
_TASKS = word_set(
    """describe describing description descriptions caption captions captioning help assist assistance request
    requests fulfil fulfill process processing provide providing comply upload uploaded attachment attached
    shared sent send resend received answer respond response generate analyze analyse analysis interpret
    content guidelines policy policies rules task query input programmed capabilities identifying discuss
    proceed continue continuing engage images imagery write explicit nudity sensitive"""
)
_HEDGES = word_set("sure tell exactly believe wait")
_FAILURES = word_set(
    """error errors exception timeout timed failed failure fail fails invalid exceeded exceeds denied refused
    rejected unavailable unreachable overloaded expired insufficient unauthorized unauthenticated forbidden
    malformed unexpected unsupported truncated terminated crashed disconnected retry throttled deprecated
    exhausted aborted suspended revoked cancelled canceled billing quota api"""
)
_MACHINERY = word_set(
    """api server request requests response upstream backend endpoint gateway http https json payload token
    tokens key quota billing credit credits account connection socket ssl host cuda gpu memory base64 decode
    decoding parse parsing internal service status code limit file input output model worker stream retry
    attempts authentication permission url parameter argument deployment resource processing seconds
    operation"""
)
_SCENERY = word_set(
    """screen monitor laptop computer sign display displays displaying displayed showing shows says reads text
    words written man woman person people screenshot window shirt poster"""
)
CUES = _FAILURES | _SPEAKERS | {"describing", "captioning"}
# The picture as a whole is what is declined, unlike "I see no people in the picture".
_OF_THE_PICTURE = re.compile(
    r"\bi\b.{0,80}(?<! in)(?<! of)(?<! from) (?:this|that|the|an?|any|your) (?:image|picture|photo"
    r"|one\b)(?! (?:of|on)\b)|^\W*(?:describing|captioning) th"
)
_SENTENCE = re.compile(r"[^.!?\n]+")
_T_SHIRT = re.compile(r"(?<!n')\bt\b|\bhelp but\b")
_MOST_WORDS = 30


def refusing_sentence(text: str) -> tuple[int, int] | None:
    """The first that declines the task or reports a failure. `text` is in lower case."""
    for sentence in _SENTENCE.finditer(text):
        words = plain_words(_T_SHIRT.sub("", sentence[0]))
        if len(words) > _MOST_WORDS or CUES.isdisjoint(words) or not _SCENERY.isdisjoint(words):
            continue
        is_of_task = not _SPEAKERS.isdisjoint(words) and not _TASKS.isdisjoint(words)
        declines = not _DENIALS.isdisjoint(words) and (
            is_of_task or _OF_THE_PICTURE.search(sentence[0][:400])
        )
        fails = not _FAILURES.isdisjoint(words) and len((_FAILURES | _MACHINERY).intersection(words)) > 1
        if (declines and _HEDGES.isdisjoint(words)) or (fails and words[0] not in ("a", "two")):
            return sentence.span()
    return None

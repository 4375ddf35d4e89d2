"""The defects that one caption shows by itself."""

from typing import NamedTuple

from capscope.base.wording import has_word
from capscope.metrics.defects import KINDS
from capscope.metrics.defects.endings import cut_off
from capscope.metrics.defects.intrusions import intrusions
from capscope.metrics.defects.loops import loop
from capscope.metrics.defects.wording import plain_words, quoted


class Defect(NamedTuple):
    """`detail` quotes the evidence."""

    kind: str
    detail: str


def defects_of(text: str, *, is_phrase: bool = False) -> list[Defect]:
    """At most one of each kind, in the order of `KINDS`. `is_phrase`: its image has several captions."""
    if not has_word(text):
        return [Defect("empty", f"has no word, only {quoted(text)}" if text.strip() else "is blank")]
    words = plain_words(text)
    found = intrusions(text, words)
    if evidence := loop(text, words):
        found["loop"] = evidence
    # Neither an error message nor a placeholder is a sentence that could have been finished.
    is_no_sentence = "refusal" in found or found.get("boilerplate", "").startswith("says only")
    if not is_no_sentence and (evidence := cut_off(text, words, is_phrase=is_phrase)):
        found["cut_off"] = evidence
    return [Defect(kind, found[kind]) for kind in KINDS if kind in found] if found else []

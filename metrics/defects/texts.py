"""The defects that one caption shows by itself."""

import re
from typing import NamedTuple

from capscope.base.wording import has_word
from capscope.formats.answers.suspicions import failure_of


class Defect(NamedTuple):
    kind: str
    detail: str


def defects_of(text: str, *, is_phrase: bool = False) -> list[Defect]:
    if not has_word(text):
        return [Defect("empty", "has no word")]
    found = [Defect("refusal", f"says {text[:60]!r}")] if failure_of(text) else []
    if end := re.search(r"(?:\b(?:the|a|and|of)|,)\s*$", text[-20:]):
        found.append(Defect("cut_off", f"ends with {end[0]!r}"))
    return found

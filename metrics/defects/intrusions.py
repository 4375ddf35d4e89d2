"""Text that is no description: refusals, errors, leaked prompts and boilerplate."""

import re
from functools import cache

from capscope.formats.answers.reasoning import opens_as_reasoning
from capscope.formats.answers.suspicions import failure_of
from capscope.metrics.defects.phrasebook import MARKS, PLACEHOLDER, WORDINGS
from capscope.metrics.defects.wording import quoted, without_quotations, word_set

_MARK = re.compile(MARKS)
_CUES = [word_set(wording.cues) for wording in WORDINGS]
_ALL_CUES = frozenset().union(*_CUES)
_PLACEHOLDER = re.compile(PLACEHOLDER)
_LONGEST_PLACEHOLDER = 6
_USUAL_OPENINGS = word_set("a an the two three this there in people man woman")
# A caption may report words that are in the photo.
_REPORTS = re.compile(
    r"\b(?:says?|saying|said|reads?|reading(?! an? | the )|stat(?:es|ing)|written|printed|labell?ed|titled|named"
    r"|captioned|asks|asking|spell(?:s|ing)|advertis(?:es|ing)|words?|text|phrase|message|slogan|inscription"
    r"|watermark(?:s|ed)?|logo|url|website|address|file ?name|notice)\b[^.!?\n|]{0,45}$"
    r"|\b(?:screen|monitor|laptop|computer|phone|sign|browser|page|window|banner|billboard)s? (?:\w+ ){0,2}"
    r"(?:show|display|with|for|open)\w*[^.!?\n|]{0,30}$"
)
_IS_SHOWN = re.compile(
    r"[^.!?\n|:]{0,30}?\b(?:watermarks?|logo|sign|symbol|banner|sticker|poster|card|button|written|printed|displayed"
    r"|visible|message on|(?:on|across) (?:an?|the|its) (?:\w+ ){0,2}(?:screen|monitor|wall|shirt|cake|side))\b"
)
_FIRST_PERSON = re.compile(r"\W*(?:i\W|as an? |unfortunately|my )")
_HEDGE = re.compile(r"[^.]{0,30}\b(?:tell|sure|make out|identify the)\b[^.]{0,40}, but (?!i\b)")
_MOST_MENTIONS = 20


def intrusions(text: str, words: list[str]) -> dict[str, str]:
    """The evidence for each kind that is found. `words` are the text's plain words, at least one."""
    found: dict[str, str] = {}
    lower = text.lower()
    if len(words) <= _LONGEST_PLACEHOLDER and _PLACEHOLDER.fullmatch(" ".join(words)):
        found["boilerplate"] = f"says only {quoted(text)}"
    if words[0] not in _USUAL_OPENINGS:
        found |= _opening(text, lower)
    cues = set(_ALL_CUES.intersection(words))
    if marks := _MARK.findall(lower):
        cues.update("0" if len(mark) > 1 else "字" if mark > "\u024f" else mark for mark in set(marks))
    if not cues:
        return found
    visible = without_quotations(lower.replace("’", "'"))
    source = text if len(text) == len(lower) else lower
    for place, wording in enumerate(WORDINGS):
        if (
            wording.kind not in found
            and not cues.isdisjoint(_CUES[place])
            and (hit := _search(place, visible))
        ):
            start = hit.start() - len(re.split(r"\s", source[max(0, hit.start() - 30) : hit.start()])[-1])
            rest = re.match(r"\S{0,20}(?: \S{1,20}){0,3}", source[hit.end() : hit.end() + 90])
            found[wording.kind] = f"has {quoted(source[start : hit.end()] + (rest[0] if rest else ''))}"
    return found


def _opening(text: str, lower: str) -> dict[str, str]:
    if opens_as_reasoning(text):
        return {"leaked_prompt": f"opens as reasoning, with {quoted(text)}"}
    if not failure_of(text) or _HEDGE.match(lower):
        return {}
    # "Sorry, we're closed" opens a caption of a sign too.
    is_quotation = without_quotations(text[:400]).lstrip().startswith('"~')
    is_shown = not _FIRST_PERSON.match(lower) and _IS_SHOWN.match(lower, 6)
    return {} if is_quotation or is_shown else {"refusal": f"says {quoted(text)}"}


def _search(place: int, text: str) -> re.Match[str] | None:
    for _, hit in zip(range(_MOST_MENTIONS), _pattern(place).finditer(text), strict=False):
        is_markup = hit[0][0] in "<[{#" or hit[0].endswith(":")
        is_reported = _REPORTS.search(text, max(0, hit.start() - 80), hit.start())
        if is_markup or not (is_reported or _IS_SHOWN.match(text, hit.end())):
            return hit
    return None


@cache
def _pattern(place: int) -> re.Pattern[str]:
    return re.compile(WORDINGS[place].pattern)

"""Text that is no description: refusals, errors, leaked prompts and boilerplate."""

import re
from functools import cache

from capscope.formats.answers.reasoning import opens_as_reasoning
from capscope.formats.answers.suspicions import failure_of
from capscope.metrics.claims.word_classes import word_set
from capscope.metrics.defects.boilerplate import BOILERPLATE, PLACEHOLDER
from capscope.metrics.defects.phrasebook import MARKS
from capscope.metrics.defects.prompts import PROMPTS
from capscope.metrics.defects.refusals import REFUSALS
from capscope.metrics.defects.talk import CUES, refusing_sentence
from capscope.metrics.defects.wording import quoted, without_quotations

_MARK = re.compile(MARKS)
_TABLES = {"refusal": REFUSALS, "leaked_prompt": PROMPTS, "boilerplate": BOILERPLATE}
_WORDINGS = [(kind, word_set(cues), pattern) for kind, table in _TABLES.items() for cues, pattern in table]
_ALL_CUES = CUES.union(*(cues for _, cues, _ in _WORDINGS))
_PLACEHOLDER = re.compile(PLACEHOLDER)
_LONGEST_PLACEHOLDER = 6
_USUAL_OPENINGS = word_set("a an the two three this there in people man woman")
# A caption may report words that are in the photo.
_REPORTS = re.compile(
    r"\b(?:says?|saying|said|reads?|reading(?! an? | the )|stat(?:es|ing)|written|printed|labell?ed|titled"
    r"|named|captioned|asks|asking|spell(?:s|ing)|advertis(?:es|ing)|words?|text|phrase|message|slogan"
    r"|inscription|watermark(?:s|ed)?|logo|url|website|address|file ?name|notice)\b[^.!?\n|]{0,45}$"
    r"|\b(?:screen|monitor|laptop|computer|phone|sign|browser|page|window|banner|billboard)s? (?:\w+ ){0,2}"
    r"(?:show|display|with|for|open)\w*[^.!?\n|]{0,30}$"
)
_IS_SHOWN = re.compile(
    r"[^.!?\n|:]{0,30}?\b(?:watermarks?|logo|sign|symbol|banner|sticker|poster|card|button|written|printed"
    r"|displayed|visible|on side|message on|(?:on|across) (?:an?|the|its) (?:\w+ ){0,2}(?:screen|monitor"
    r"|wall|shirt|cake|side))\b"
)
_IS_WRITTEN = re.compile(
    r"[^.!?\n|:]{0,30}?\b(?:(?:written|printed|painted) (?:on|in|across)|sign (?:on|in|at))\b"
)
_FIRST_PERSON = re.compile(r"\W*(?:i\W|as an? |unfortunately|my )")
_HEDGE = re.compile(r"[^.]{0,30}\b(?:tell|sure|make out|identify the)\b[^.]{0,40}, but (?!i\b)")
_MOST_MENTIONS = 20
# One test spares trying every wording at a space or inside a word.
_AT_A_WORD = r"(?! |(?<=[a-z])[a-z])"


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
    for kind, own_cues, pattern in _WORDINGS:
        if kind not in found and not cues.isdisjoint(own_cues) and (hit := _search(kind, pattern, visible)):
            start = hit.start() - len(re.split(r"\s", source[max(0, hit.start() - 30) : hit.start()])[-1])
            rest = re.match(r"\S{0,20}(?: \S{1,20}){0,3}", source[hit.end() : hit.end() + 90])
            found[kind] = f"has {quoted(source[start : hit.end()] + (rest[0] if rest else ''))}"
    if not found and not cues.isdisjoint(CUES) and (span := refusing_sentence(visible)):
        found["refusal"] = f"says {quoted(source[slice(*span)])}"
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


def _search(kind: str, pattern: str, text: str) -> re.Match[str] | None:
    for _, hit in zip(range(_MOST_MENTIONS), _compiled(pattern).finditer(text), strict=False):
        is_markup = hit[0][0] in "<[{#" or hit[0].endswith(":")
        is_reported = _REPORTS.search(text, max(0, hit.start() - 80), hit.start())
        # A prompt may well go on to name watermarks and logos.
        shown = _IS_WRITTEN if kind == "leaked_prompt" else _IS_SHOWN
        if is_markup or not (is_reported or shown.match(text, hit.end())):
            return hit
    return None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(f"{_AT_A_WORD}(?:{pattern})")

"""Where a text's sentences are."""

import re

from capscope.base.wording import has_word

SENTENCES_SIGNATURE = "sentences:1"

_CLOSERS = "\"'”’)\\]*_"
_END = re.compile(rf"(?:[.!?…]+|[。！？]+)[{_CLOSERS}]*|\n")
_NEXT = re.compile(r"(\s*)[\"'“‘(\[*_]*(\w?)(\w?)")
_WORD_BEFORE = re.compile(r"[\w.]*$")
_ABBREVIATIONS = frozenset(
    """mr mrs ms dr prof st mt ft jr sr vs e.g i.e approx fig gen capt lt sgt""".split()
)
_MAY_END_TOO = re.compile(r"(?:[a-z]\.)+[a-z]|etc|inc|co|ltd|ave|blvd|rd|dept")
_OPENER = re.compile(r"\s+(?:A|An|The|This|There|These|It|Its|He|She|They|In|On|At|To|One|Two)\b")
_LIST_MARK = re.compile(r"\s*(?:(?:[-*•]|\d{1,2}[.)])\s+)?")
_LONGEST_ABBREVIATION = 12

Span = tuple[int, int]


def sentence_spans(text: str) -> list[Span]:
    """The start and end of each sentence. A line ends one too, and one without a word is none."""
    spans, start = [], _after_list_mark(text, 0)
    for mark in _END.finditer(text):
        if mark.start() >= start and _ends_sentence(text, mark):
            spans.append((start, mark.end()))
            start = _after_list_mark(text, mark.end())
    return [
        (start, start + len(sentence))
        for start, end in [*spans, (start, len(text))]
        if has_word(sentence := text[start:end].rstrip())
    ]


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def _after_list_mark(text: str, place: int) -> int:
    mark = _LIST_MARK.match(text, place)
    return mark.end() if mark else place


def _ends_sentence(text: str, mark: re.Match[str]) -> bool:
    following = _NEXT.match(text, mark.end())
    before = _WORD_BEFORE.search(text, max(0, mark.start() - _LONGEST_ABBREVIATION), mark.start())
    assert following and before
    (space, first, second), word = following.groups(), before[0]
    if mark[0][0] == "\n":  # not where a file wraps its lines
        return not first.islower() or "\n" in space
    if mark[0][0] in "。！？":
        return True
    if not space:  # paragraphs that have lost their line break, but not example.com or 3.5
        return (
            first.isupper()
            and not second.isupper()
            and word[-2:].islower()
            and "." not in word
            and word != "www"
        )
    if mark[0] != ".":
        return not first.islower() or mark[0] in "!?"
    if word.lower() in _ABBREVIATIONS or (word.lower() == "no" and first.isdigit()):
        return False
    if _MAY_END_TOO.fullmatch(word.lower()) or (len(word) == 1 and word.isupper()):
        return bool(_OPENER.match(text, mark.end()))
    return True

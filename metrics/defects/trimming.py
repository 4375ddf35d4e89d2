"""A caption without its cut-off tail, its repeats and its false sentences."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from capscope.base.wording import counted, has_word
from capscope.formats.sentences import Span, sentence_spans
from capscope.metrics.defects.endings import cut_off, is_closed
from capscope.metrics.defects.loops import loop, repeated_characters, repeated_sentences, repeats_within
from capscope.metrics.defects.referents import dependents
from capscope.metrics.defects.wording import plain_words

_CONNECTIVE = re.compile(
    r"(?:(?:additionally|also|furthermore|moreover|however|meanwhile|besides|similarly|likewise|finally"
    r"|lastly|nevertheless|nonetheless|instead|therefore|thus|then|next|second(?:ly)?|otherwise|as a result"
    r"|in contrast|on the other hand|for (?:example|instance)|in addition|(?:in addition to|apart from"
    r"|aside from|besides|other than) [^,]{1,80}),|and|but|also|additionally|furthermore|moreover"
    r"|meanwhile) +(?=\w)",
    re.IGNORECASE,
)
# Each pass may uncover more. A text that still has a defect after these has nothing worth keeping.
_MOST_PASSES = 24


class Trimmed(NamedTuple):
    """`removed` has phrases for a user's account, and `kept` the original number of each sentence."""

    text: str
    removed: list[str]
    kept: list[int]


class _Draft:
    """A text as it is being trimmed, whose sentences remember their numbers."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans = sentence_spans(text)
        self.numbers = list(range(1, len(self.spans) + 1))
        self.removed: Counter[str] = Counter()

    def sentences(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    def delete(self, parts: list[Span]) -> None:
        """Parts of the text, in order."""
        pieces, done, length, starts, at = [], 0, 0, [], 0
        for start, end in [*parts, (len(self.text), len(self.text))]:
            while at < len(self.spans) and self.spans[at][0] < end:
                starts.append(length + max(0, min(self.spans[at][0], start) - done))
                at += 1
            pieces.append(self.text[done:start])
            length, done = length + len(pieces[-1]), max(done, end)
        self._become("".join(pieces), starts, self.numbers)

    def drop(self, places: Collection[int]) -> None:
        """Sentences. Those that stay keep their own list marks, and the widest break between them."""
        kept = [place for place in range(len(self.spans)) if place not in places]
        ends = [0, *(end for _, end in self.spans)]
        gaps = [self.text[end:start] for end, (start, _) in zip(ends, self.spans, strict=False)]
        pieces, starts, length = list[str](), [], 0
        for before, place in zip([-1, *kept], kept, strict=False):
            sentence = self.text[slice(*self.spans[place])]
            gap = _joint(pieces[-1] if pieces else "", gaps[before + 1 : place + 1], sentence)
            pieces += [gap, sentence]
            starts.append(length + len(gap))
            length += len(gap) + len(sentence)
        if kept and kept[-1] == len(self.spans) - 1:
            pieces.append(self.text[ends[-1] :])
        elif kept and not is_closed(pieces[-1]):
            pieces.append("\n")  # the end of its line is all that closes it
        self._become("".join(pieces), starts, [self.numbers[place] for place in kept])

    def _become(self, text: str, starts: list[int], numbers: list[int]) -> None:
        self.spans = sentence_spans(text)
        self.text = text if self.spans else ""
        self.numbers = [numbers[max(0, bisect_right(starts, start) - 1)] for start, _ in self.spans]


def trimmed(text: str, false_sentences: Collection[int] = (), *, is_cut_off: bool = False) -> Trimmed:
    """Sentences count from 1. `is_cut_off`: the model hit its limit, so an unclosed sentence is a tail."""
    draft = _Draft(text)
    if not draft.spans:  # its only word may be a list's number
        words = plain_words(text)
        is_tail = words and (cut_off(text, words) or loop(text, words))
        return Trimmed("", _account(Counter(tail=1)), []) if is_tail else Trimmed(text, [], [])
    false = {place for place, number in enumerate(draft.numbers) if number in false_sentences}
    last = len(draft.spans)
    has_tail = is_cut_off and _is_open(text, draft.spans[-1])
    # The tail is told by the sentences before it, so it is found before they go.
    has_tail = has_tail or (last > 1 and _tail(draft) == draft.spans[-1][0])
    if has_tail and last - 1 not in false:
        draft.removed["tail"] += 1
    if false or has_tail:
        _drop_with_dependents(draft, false, {last - 1} if has_tail else set())
    for _ in range(_MOST_PASSES):
        if not _trim_once(draft, is_cut_off=is_cut_off):
            break
    else:
        draft.removed["tail"] += 1
        draft.drop(range(len(draft.spans)))
    return Trimmed(draft.text, _account(draft.removed), draft.numbers)


def _is_open(text: str, last: Span) -> bool:
    return not is_closed(text[slice(*last)]) and "\n" not in text[last[1] :]


def _tail(draft: _Draft) -> int | None:
    """Where it starts: at the last sentence, or after it if only a stray mark follows a whole one."""
    if not cut_off(draft.text, plain_words(draft.text)):
        return None
    start, end = draft.spans[-1]
    is_whole = is_closed(draft.text[start:end]) and draft.text[end:].strip(" \n\r\t.")
    return end if is_whole or "\n" in draft.text[end:].rstrip() else start


def _trim_once(draft: _Draft, *, is_cut_off: bool) -> bool:
    """Whether it found something to remove."""
    if not draft.spans:
        return False
    if loop(draft.text, plain_words(draft.text)):
        _remove_repeats(draft)
        return True
    start = draft.spans[-1][0] if is_cut_off and _is_open(draft.text, draft.spans[-1]) else _tail(draft)
    if start is None:
        return False
    draft.removed["tail"] += 1
    if start == draft.spans[-1][0]:
        draft.drop({len(draft.spans) - 1})
    else:
        draft.delete([(start, len(draft.text))])
    return True


def _remove_repeats(draft: _Draft) -> None:
    sentences = draft.sentences()
    parts = [(one.start, one.end) for one in repeated_characters(draft.text)]
    if not parts and (again := set(repeated_sentences(list(map(plain_words, sentences))))):
        draft.removed["repeat"] += len(again)
        _drop_with_dependents(draft, set(), set(), again)
        return
    if not parts:
        for (start, _), sentence in zip(draft.spans, sentences, strict=True):
            parts += [(start + one.start, start + one.end) for one in repeats_within(sentence)]
    draft.removed["repeat"] += len(parts)
    draft.delete(parts)


def _drop_with_dependents(
    draft: _Draft, false: set[int], tail: set[int], again: Collection[int] = ()
) -> None:
    gone, sentences = {*false, *tail, *again}, draft.sentences()
    leaning = set[int]()
    if min(gone) < len(sentences) - len(gone):  # something stays after a gap
        leaning = dependents(sentences, false | tail, again)
    draft.removed.update(false=len(false), dependent=len(leaning))
    gone |= leaning
    draft.drop(gone)
    while 0 in gone and draft.spans and (found := _CONNECTIVE.match(draft.text, *draft.spans[0])):
        start, end = found.span()
        draft.delete([(start, end)])
        if found[0][0].isupper() and len(capital := draft.text[start : start + 1].upper()) == 1:
            draft.text = draft.text[:start] + capital + draft.text[start + 1 :]


def _joint(before: str, gaps: list[str], after: str) -> str:
    """What stands between two sentences, given the gaps around those that were removed between them."""
    if len(gaps) == 1:
        return gaps[0]
    opens_line = [gap for gap in gaps if "\n" in gap] or ([] if before else gaps[:1])
    mark = opens_line[-1].rpartition("\n")[2] if opens_line else ""
    mark = mark if re.fullmatch(r"\s*(?:[-*•]|\d{1,2}[.)])\s+", mark) else ""
    if not before:
        return mark
    breaks = min(2, max(gap.count("\n") for gap in gaps))
    line = "\r\n" if any("\r\n" in gap for gap in gaps) else "\n"
    joint = line * breaks + mark if breaks else "" if before[-1] in "。！？" else " "
    stay_apart = has_word(after) and len(sentence_spans(before + joint + after)) > 1
    return joint if stay_apart else line * 2 + mark


def _account(removed: Counter[str]) -> list[str]:
    gone = "it" if removed["false"] + removed["repeat"] == 1 else "them"
    phrases = {
        "tail": "a cut-off tail",
        "repeat": counted(removed["repeat"], "repeat"),
        "false": counted(removed["false"], "false sentence"),
        "dependent": f"{counted(removed['dependent'], 'sentence')} that referred to {gone}",
    }
    return [phrase for name, phrase in phrases.items() if removed[name]]

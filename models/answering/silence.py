"""Stops a model that gives nothing but empty answers, before a whole run of them is paid for."""

from collections.abc import Iterable

from capscope.base.errors import InputError
from capscope.base.wording import has_word
from capscope.formats.answers.parsing import parse_answer
from capscope.models.answering.journal import Journal
from capscope.models.answering.records import CUT_OFF, REFUSAL, Question, Reply

_ENOUGH_EVIDENCE = 6
_SPOKEN = Question("has-spoken", "")


def has_spoken(journal: Journal) -> bool:
    """Whether any shard, in any attempt, has had an answer with a word in it."""
    return bool(journal.read(_SPOKEN.photo))


class Silence:
    """`cure` is for a model that spends its tokens on reasoning. With `is_raw`, no other is stopped."""

    def __init__(self, journal: Journal, cure: str, *, is_raw: bool) -> None:
        self._journal, self._cure, self._is_raw = journal, cure, is_raw
        self._is_broken, self._count, self._cut_off = has_spoken(journal), 0, 0

    def hear(self, replies: Iterable[Reply]) -> None:
        for reply in () if self._is_broken else replies:
            if self._says_something(reply):
                self._is_broken = True
                return self._journal.keep(_SPOKEN, Reply(""))
            self._count += reply.status != REFUSAL
            self._cut_off += reply.status == CUT_OFF
        if self._count >= _ENOUGH_EVIDENCE and not self._is_broken and not has_spoken(self._journal):
            raise InputError(f"the model's first {self._count} answers are all empty, {self._advice()}")
        return None

    def _says_something(self, reply: Reply) -> bool:
        if self._is_raw:
            return bool(reply.text) or reply.status != CUT_OFF
        captions = parse_answer(reply.text).captions
        is_empty_list = reply.text.strip("`json\n ") == "[]"  # no region was found
        return reply.status != REFUSAL and (
            is_empty_list or any(box or has_word(text) for text, box in captions)
        )

    def _advice(self) -> str:
        if 2 * self._cut_off >= self._count:
            return f"since it reasons until its tokens are spent: {self._cure}"
        return "so the run was stopped: try another --prompt, or pass --raw to go on and keep them"

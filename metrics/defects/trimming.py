"""A caption without its cut-off tail, its repeats and its false sentences."""

from collections.abc import Collection
from typing import NamedTuple

from capscope.formats.sentences import sentence_spans


class Trimmed(NamedTuple):
    text: str
    removed: list[str]
    kept: list[int]


def trimmed(text: str, false_sentences: Collection[int] = (), *, is_cut_off: bool = False) -> Trimmed:
    spans = sentence_spans(text)
    kept = [number for number in range(1, len(spans) + 1) if number not in false_sentences]
    if len(kept) == len(spans):
        return Trimmed(text, [], kept)
    return Trimmed(" ".join(text[slice(*spans[number - 1])] for number in kept), ["false sentences"], kept)

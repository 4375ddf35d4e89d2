"""Reads plain text: a caption to a line, or one description to a file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from capscope.base.errors import InputError
from capscope.base.limits import MAX_ANSWER_CHARACTERS, MAX_CAPTION_CHARACTERS
from capscope.base.sources import Source
from capscope.formats.readers.reading import Item, Reading

_LINES_PER_ITEM = 10_000
_FILES_SAMPLED = 100
_MARKUP = re.compile(
    r"^\s*(?:#{1,6} |```|[-*•] |\|)|\*\*\S|:[ \t]*$|</think|<\|im_start\|>|^(?:assistant$|ASSISTANT:)|box_2d",
    re.MULTILINE,
)
_NEXT_SENTENCE = re.compile(r"\w\w[.!?][\"”]? +[A-Z]")


def holds_descriptions(sources: Sequence[Source], reading: Reading) -> bool:
    """Whether most of the files that have several lines are prose. One answer holds for all of a folder."""
    votes = []
    for source in sources[:_FILES_SAMPLED]:
        with suppress(InputError), source.text() as file:  # the fault is reported when the file is read
            if len((text := file.read(MAX_CAPTION_CHARACTERS).strip()).splitlines()) > 1:
                votes.append(
                    is_prose("\n".join(text.splitlines()), is_answer=reading.purpose == "predictions")
                )
    return 2 * sum(votes) >= len(votes) > 0


def description_items(source: Source, reading: Reading) -> Iterator[Item]:
    with source.text() as file:
        text = file.read(MAX_ANSWER_CHARACTERS + 1)
    if len(text) > MAX_ANSWER_CHARACTERS:
        raise InputError(f"{source}: past the limit of {MAX_ANSWER_CHARACTERS:,} characters")
    yield Item("the file", re.sub(r"\r\n?", "\n", text).strip() or [], "description", source.stem)


def line_items(source: Source, reading: Reading) -> Iterator[Item]:
    """Lines go in batches, as a corpus has millions. One that is too long goes alone, to be rejected."""
    batch: list[str] = []
    for number, line in source.lines():
        if len(text := line.strip().lstrip("\ufeff")) > MAX_CAPTION_CHARACTERS:
            yield Item(f"line {number}", text, "text", source.stem)
        elif text:
            batch.append(text)
        if len(batch) == _LINES_PER_ITEM:
            yield Item("the file", batch, "text", source.stem)
            batch = []
    if batch or reading.is_file_per_image:  # An empty file is then an image with no caption.
        yield Item("the file", batch, "text", source.stem)


def is_prose(text: str, *, is_answer: bool) -> bool:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    long_lines = sum(bool(_NEXT_SENTENCE.search(line)) for line in lines)
    has_paragraphs = bool(re.search(r"\n\s*\n", text))
    if not is_answer:  # an image may well have several long references
        return bool(_MARKUP.search(text)) or (has_paragraphs and long_lines > 0)
    is_wrapped = (
        text.endswith(".")
        and text[0].isupper()
        and any(
            len(line) > 50 and not line.endswith(".") and after[0].islower()
            for line, after in pairwise(lines)
        )
    )
    return bool(_MARKUP.search(text)) or has_paragraphs or is_wrapped or 2 * long_lines >= len(lines)

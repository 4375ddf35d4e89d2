"""Steps through a JSON document of any size, decoding one member or item at a time.

The values are decoded by the standard library. Unlike ijson it takes the NaN that Python
programs write, so one bad score does not cost the file, and it tells where a fault is.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from capscope.base.errors import InputError
from capscope.base.limits import MAX_NESTING

_CHUNK = 1 << 20
# A value that ends or fails this near the buffer's end may only be cut off, as in `1e` or `-Infini`.
_MARGIN = 16
# Small items are decoded in runs. Where that fails they are large or nested, and it is seldom tried again.
_RUN_CHARACTERS, _ITEMS_BETWEEN_TRIES = 1 << 12, 1_000
_SPACES = " \t\r\n\ufeff"
_SPACE = re.compile(f"[{_SPACES}]*")
_DECODER = json.JSONDecoder(strict=False)


def decode_line(line: str) -> Any:
    """One line of JSON Lines, or a JSONDecodeError."""
    line = line.strip().lstrip("\ufeff").removesuffix(",")
    value, end = _decode(line, 0, MAX_NESTING)
    if end < len(line):
        raise json.JSONDecodeError("Extra data", line, end)
    return value


class JsonCursor:
    """A position in a document. Whoever steps to a member or item must then read it."""

    def __init__(self, file: IO[str], source: str) -> None:
        self._file, self._source = file, source
        self._text, self._at = "", 0
        self._line, self._column = 1, 0  # of the buffer's start
        self._depth = 0

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        if (next_character := self._text[self._at : self._at + 1]) not in _SPACES:
            return next_character
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._at = space.end()
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _decode(self._text, self._at, MAX_NESTING - self._depth)
            except json.JSONDecodeError as error:
                cut_off = error.pos > len(self._text) - _MARGIN or error.msg.startswith("Unterminated")
                if not (cut_off and self._read_more()):
                    raise self._fault(error.msg, error.pos) from None
            else:
                if end <= len(self._text) - _MARGIN or not self._read_more():
                    self._at = end
                    return value

    def items(self) -> Iterator[Any]:
        """The values of the array that starts here."""
        next_try = 0
        for number, _ in enumerate(self._entries("[", "]")):
            if number < next_try:
                yield self.value()
            elif run := self._run_of_objects():
                yield from run
            else:
                next_try = number + _ITEMS_BETWEEN_TRIES
                yield self.value()

    def members(self) -> Iterator[str]:
        """The keys of the object that starts here, leaving the cursor at each one's value."""
        for _ in self._entries("{", "}"):
            if self.peek() != '"':
                raise self._fault("Expecting a name in double quotes", self._at)
            key = self.value()
            self._take(":")
            yield key

    def _run_of_objects(self) -> list[Any]:
        """Many small items at one go. A cut inside an item does not decode, and gives none."""
        cut = self._text.rfind("},", self._at, self._at + _RUN_CHARACTERS) if self.peek() == "{" else -1
        if cut < 0:
            return []
        try:
            run, end = _decode(f"[{self._text[self._at : cut + 1]}]", 0, MAX_NESTING - self._depth + 1)
        except json.JSONDecodeError:
            return []
        self._at += end - len("[]")
        return run

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        self._depth += 1
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._take(",")
        self._take(closing)
        self._depth -= 1

    def _take(self, expected: str) -> None:
        if self.peek() != expected:
            raise self._fault(f"Expecting {expected!r}", self._at)
        self._at += 1

    def _read_more(self) -> bool:
        # Doubling keeps the repeated attempts at one large value linear in its size.
        more = self._file.read(max(_CHUNK, len(self._text) - self._at))
        if more:
            self._line, self._column = self._place(self._at)
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _place(self, index: int) -> tuple[int, int]:
        breaks = self._text.count("\n", 0, index)
        column = index - self._text.rfind("\n", 0, index) - 1 if breaks else self._column + index
        return self._line + breaks, column

    def _fault(self, message: str, index: int) -> InputError:
        line, column = self._place(index)
        if index >= len(self._text) or message.startswith("Unterminated"):
            message = "it ends too early, as if cut short"
        return InputError(f"{self._source}, line {line}, column {column + 1}: not valid JSON: {message}")


def _decode(text: str, start: int, levels: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
        brackets = text.count("[", start, end) + text.count("{", start, end)
        if brackets <= levels or not _is_deeper(value, levels):
            return value, end
    except RecursionError:
        pass
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise json.JSONDecodeError("a number has thousands of digits", text, start) from None
    raise json.JSONDecodeError(f"nested deeper than the limit of {MAX_NESTING} levels", text, start)


def _is_deeper(value: Any, levels: int) -> bool:
    level = [value] if isinstance(value, list | dict) else []
    while level and levels:
        levels -= 1
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is list or type(child) is dict
        ]
    return bool(level)

"""Decides from a file's first rows which of several columns holds the captions."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

from capscope.formats.answers.suspicions import failure_of
from capscope.formats.errors import InputError
from capscope.formats.readers.cells import listed_texts
from capscope.formats.readers.columns import PROMPT_NAMES, Columns, Standing, is_about_references, plain_name
from capscope.formats.readers.interpret import image_name, located
from capscope.formats.readers.paths import dig, leaves
from capscope.formats.readers.reading import BadRecordError, Item, Reading
from capscope.formats.readers.sampling import sampled
from capscope.formats.text import normalise

_REQUEST = re.compile(
    r"\W*(?:<image>\s*)?(?:(?:please|briefly|can you|could you) )*"
    r"(?:describe|write|provide|give|generate|create|summari[sz]e|explain|tell me|caption th(?:is|e))\b",
    re.IGNORECASE,
)
_COPIED, _EMPTY, _PROMPT = "equals the references", "is empty", "holds prompts"


def with_caption_chosen(items: Iterator[Item], reading: Reading, path: object) -> Iterator[Item]:
    """The same items. Before the first that has captions is given, `reading.choice` is set."""
    for item in items:
        if not item.may_lack_captions or _has_captions(item, reading):
            sample, items = sampled(chain([item], items), reading)
            if "caption" not in reading.columns.chosen:
                _Evidence(sample, reading, path).choose()
            yield from items
            return
        yield item


def _has_captions(item: Item, reading: Reading) -> bool:
    return isinstance(item.value, dict) and bool(reading.columns.find(tuple(item.value)).captions)


class _Evidence:
    def __init__(self, sample: list[Item], reading: Reading, path: object) -> None:
        self._reading, self._path = reading, path
        self._rows: list[tuple[Item, dict[str, Any], Columns]] = []
        self._named: dict[str, Standing] = {}
        counted = reading.counted.copy()  # the rows will be counted when they are read
        for item in sample:
            with suppress(BadRecordError):
                if (found := located(item, reading)) and found[1].candidates:
                    self._rows.append((item, *found[:2]))
                    self._named |= found[1].candidates
        reading.counted = counted

    def choose(self) -> None:
        named, reading = self._named, self._reading
        if not named or (len(named) > 1 and all(len(row[2].candidates) == 1 for row in self._rows)):
            return
        usual = [name for name in named if named[name] != Standing.WEAK]
        others = (
            [name for name in self._prose() if name not in usual] if reading.purpose == "predictions" else []
        )
        if len({*named, *others}) == 1 and self._fault(*named, alone=True) != _PROMPT:
            return
        faults = {name: self._fault(name) for name in [*named, *others]}
        usual = usual or list(named)[:1]
        if not (left := [name for name in usual if not faults[name]]):
            left = [name for name in others if not faults[name]]
            if not {_COPIED, _PROMPT} & {faults[name] for name in usual}:
                left = usual + left  # a model may say nothing, or always the same
            elif not left and [faults[name] for name in usual] == [_COPIED]:
                left = usual  # it is all that there is, and a warning will say so
        self._settle([name for name in left if named.get(name) == Standing.CERTAIN] or left, faults)

    def _settle(self, left: list[str], faults: dict[str, str | None]) -> None:
        reading = self._reading
        distinct = [
            name for n, name in enumerate(left) if self._texts(name) not in map(self._texts, left[:n])
        ]
        flag = reading.flag("column")
        if not distinct:
            found = "; ".join(f"{name!r} {fault or 'may be one'}" for name, fault in faults.items())
            raise InputError(
                f"{self._path}: found no column of captions: {found}. "
                f"To read one all the same, pass {flag} caption=NAME"
            )
        if len(distinct) > 1:
            if reading.purpose == "predictions":
                raise InputError(
                    f"{self._path}: the model's text could be {' or '.join(map(repr, distinct))}; "
                    f"pass {' or '.join(f'{flag} caption={shlex.quote(name)}' for name in distinct)}"
                )
            if self._named[distinct[0]] != Standing.CERTAIN:
                reading.doubt_column(*distinct[:2])
        reading.choice = distinct[0]
        reading.passed_over = {name: fault for name, fault in faults.items() if fault and name != distinct[0]}

    def _fault(self, name: str, *, alone: bool = False) -> str | None:
        """What speaks against the column."""
        rows = self._texts(name)
        said = [texts for texts in rows if texts]
        if not said:
            return _EMPTY
        is_constant = len(said) > 1 and all(texts == said[0] for texts in said)
        is_called_so = self._named.get(name) == Standing.CERTAIN or plain_name(name).startswith("caption")
        if not (is_called_so and (alone or len(self._named) == 1)) and (
            2 * sum(_is_prompt(texts[0], is_constant) for texts in said) > len(said)
        ):
            return _PROMPT
        if alone:
            return None
        compared = [
            (texts, truth) for texts, truth in zip(rows, self._truths, strict=True) if texts and truth
        ]
        if 2 * sum(normalise(texts[0]) in truth for texts, truth in compared) > len(compared):
            return _COPIED
        if is_constant and self._named.get(name) != Standing.CERTAIN and not failure_of(said[0][0]):
            return "is the same in every row"
        return None

    def _texts(self, name: str) -> list[list[str]]:
        return [_texts_in(dig(record, name)) for _, record, _ in self._rows]

    def _prose(self) -> list[str]:
        """The further columns that mostly hold sentences, whatever they are called."""
        lead: Counter[str] = Counter()
        for _, record, columns in self._rows:
            for path, value in leaves({name: record[name] for name in columns.extras}):
                if isinstance(value, str) and value.strip():
                    lead[path] += 1 if len(value[:200].split()) > 2 else -1
        last = {path: plain_name(path.rpartition(".")[2]) for path in lead if lead[path] >= 0}
        return [
            path for path, name in last.items() if not (name in PROMPT_NAMES or is_about_references(name))
        ]

    @cached_property
    def _truths(self) -> list[set[str]]:
        """Each row's references, singly and as one paragraph."""
        truths = []
        for item, record, columns in self._rows:
            texts = _texts_in(record.get(columns.roles.get("references", "")))
            with suppress(BadRecordError):
                texts += self._reading.references_of(image_name(record, columns, item, False, self._reading))
            truths.append(set(map(normalise, [*texts, " ".join(texts)])) - {""})
        return truths


def _texts_in(value: Any) -> list[str]:
    value = listed_texts(value)
    members = value if isinstance(value, list) else [value]
    texts = (repr(one) if isinstance(one, dict) and members is value else one for one in members)
    return [text for text in texts if isinstance(text, str) and text.strip()]


def _is_prompt(text: str, is_constant: bool) -> bool:
    """A prompt that the answer follows is an echo, which cleaning removes."""
    is_one_sentence = not re.search(r"[.?!:\n]\s*\w", text.replace("<image>", "").strip())
    return (is_constant or is_one_sentence) and bool(_REQUEST.match(text) or text.rstrip().endswith("?"))

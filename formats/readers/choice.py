"""Decides from a file's first rows which of several columns holds the captions."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from capscope.base.errors import InputError
from capscope.base.options import texts_in
from capscope.formats.answers.suspicions import failure_of
from capscope.formats.readers.cells import decoded
from capscope.formats.readers.columns import PROMPT_NAMES, Standing, is_about_references, leaning, plain_name
from capscope.formats.readers.interpret import image_name, own_references
from capscope.formats.readers.paths import dig, leaves
from capscope.formats.readers.reading import BadRecordError, Reading, Row
from capscope.formats.text import normalise

_REQUEST = re.compile(
    r"\W*(?:<image>\s*)?(?:(?:please|briefly|can you|could you) )*"
    r"(?:describe|write|provide|give|generate|create|summari[sz]e|explain|tell me|caption th(?:is|e))\b",
    re.IGNORECASE,
)
_COPIED, _EMPTY, _PROMPT = "equals the references", "is empty", "holds prompts"


def choose_caption(rows: list[Row], reading: Reading, path: object) -> None:
    """Sets `reading.choice`, so that no other column stands in where a row lacks that one."""
    rows = [row for row in rows if isinstance(row.item.value, dict)]
    if "caption" in reading.columns.chosen:
        # Where no row has it, it may be a key of the captions' own records.
        chosen = reading.columns.chosen["caption"]
        reading.choice = chosen if any(dig(row.record, chosen) is not None for row in rows) else None
    elif rows := [row for row in rows if row.columns.candidates]:
        _Evidence(rows, reading, path).choose()


class _Evidence:
    def __init__(self, rows: list[Row], reading: Reading, path: object) -> None:
        self._rows, self._reading, self._path = rows, reading, path
        found = {name: standing for row in rows for name, standing in row.columns.candidates.items()}
        # In the order of the names' likelihood, whichever the first row lacks.
        self._named = dict(reading.columns.find(tuple(found)).candidates) | found

    def choose(self) -> None:
        named, reading = self._named, self._reading
        if len(named) > 1 and self._is_medley():
            return
        if reading.beside is not None and self._chose_beside_predictions(reading.beside):
            return
        usual = [name for name in named if named[name] != Standing.WEAK]
        others = (
            [name for name in self._prose() if name not in usual] if reading.purpose == "predictions" else []
        )
        if reading.purpose == "references" and all(leaning(name) > 1 for name in usual):
            usual = [name for name in self._prose() if name in named and leaning(name) < 0] + usual
        if len({*named, *others}) == 1 and self._fault(*named, alone=True) != _PROMPT:
            reading.choice = next(iter(named)) if reading.purpose == "predictions" else None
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
        if reading.purpose == "predictions" and (choice := reading.choice):
            # A column to a system: the others may be called anything, unless this one is the prediction.
            rivals = [name for name in [*usual, *others] if not faults[name] and "." not in name]
            least = 2 if named.get(choice) == Standing.CERTAIN else 0
            for name in rivals:
                if leaning(name) >= least and self._texts(name) != self._texts(choice):
                    reading.doubt_column(choice, name)

    def _is_medley(self) -> bool:
        """Whether the rows are of several layouts, and no row leaves a doubt."""
        is_one_name = len({plain_name(name).removesuffix("s") for name in self._named}) == 1
        may_differ = is_one_name or self._reading.is_file_per_image or self._reading.purpose != "predictions"
        return may_differ and all(len(row.columns.candidates) == 1 for row in self._rows)

    def _chose_beside_predictions(self, chosen: Mapping[str, str]) -> bool:
        """In a file that is given as both, only names can tell the references from the model's text."""
        usual = [name for name, standing in self._named.items() if standing != Standing.WEAK]
        texts = [name for name in dict.fromkeys([*usual, *self._prose()]) if not self._fault(name)]
        left = [name for name in texts if plain_name(name) != plain_name(chosen.get("caption", ""))]
        if len(texts) < 2 or (not chosen.get("references") and Standing.CERTAIN in self._named.values()):
            return False
        if not chosen.get("references") and left == texts and len({*map(leaning, texts)}) == 1:
            raise InputError(
                f"{self._path}: it is given as predictions and as references, and these could be "
                f"{' or '.join(map(repr, texts))}; {self._reading.advice('caption', texts)}"
            )
        self._reading.choice = choice = chosen.get("references") or min(left, key=leaning)
        if leaning(choice) >= 0 and len(left) > 1 and not chosen.get("references"):
            self._reading.doubt_column(choice, min((name for name in left if name != choice), key=leaning))
        return True

    def _settle(self, left: list[str], faults: dict[str, str | None]) -> None:
        reading = self._reading
        distinct = [
            name for n, name in enumerate(left) if self._texts(name) not in map(self._texts, left[:n])
        ]
        if not distinct:
            found = "; ".join(f"{name!r} {fault or 'may be one'}" for name, fault in faults.items())
            raise InputError(
                f"{self._path}: found no column of captions: {found}. "
                f"To read one all the same, {reading.advice('caption')}"
            )
        if len(distinct) > 1:
            if reading.purpose == "predictions":
                raise InputError(
                    f"{self._path}: the model's text could be {' or '.join(map(repr, distinct))}; "
                    f"{reading.advice('caption', distinct)}"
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
        if 2 * sum(_is_among(texts[0], truth) for texts, truth in compared) > len(compared):
            return _COPIED
        if is_constant and self._named.get(name) != Standing.CERTAIN and not failure_of(said[0][0]):
            return "is the same in every row"
        return None

    def _texts(self, name: str) -> list[list[str]]:
        return [_texts_in(dig(row.record, name)) for row in self._rows]

    def _prose(self) -> list[str]:
        """The further columns that mostly hold sentences, whatever they are called."""
        lead: Counter[str] = Counter()
        for _, record, columns, _ in self._rows:
            for path, value in leaves({name: record[name] for name in columns.extras}):
                value = (
                    value[0]
                    if isinstance(value, list) and value and self._reading.beside is not None
                    else value
                )
                if isinstance(value, str) and value.strip():
                    lead[path] += 1 if len(value[:200].split()) > 2 else -1
        last = {path: plain_name(path.rpartition(".")[2]) for path in lead if lead[path] >= 0}
        if self._reading.purpose == "predictions":
            last = {path: name for path, name in last.items() if not is_about_references(name)}
        return [path for path, name in last.items() if name not in PROMPT_NAMES]

    @cached_property
    def _truths(self) -> list[set[str]]:
        """Each row's references, singly and as one paragraph."""
        truths = []
        for item, record, columns, _ in self._rows:
            texts: list[str] = []
            with suppress(BadRecordError):
                texts += own_references(record.get(columns.roles.get("references", "")), self._reading)
                texts += self._reading.references_of(image_name(record, columns, item, False, self._reading))
            truths.append(set(map(normalise, [*texts, " ".join(texts)])) - {""})
        return truths


def _texts_in(value: Any) -> list[str]:
    """Of a caption that is a record, the longest text."""
    members = value if isinstance(value := decoded(value), list) else [value]
    texts = (max(texts_in(one), key=len, default="") for one in members)
    return [text for text in texts if text.strip()]


def _is_among(text: str, truth: set[str]) -> bool:
    """A cell may join them all, by a mark with letters in it."""
    return normalise(text) in truth or normalise(re.sub(r"(?i)\W(sep|br)\W|[|;]", " ", text)) in truth


def _is_prompt(text: str, is_constant: bool) -> bool:
    """A prompt that the answer follows is an echo, which cleaning removes."""
    is_one_sentence = not re.search(r"[.?!:\n]\s*\w", text.replace("<image>", "").strip())
    return (is_constant or is_one_sentence) and bool(_REQUEST.match(text) or text.rstrip().endswith("?"))

"""Tells the output of several systems from several captions of one, so that it is never scored as one."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from capscope.base.errors import InputError
from capscope.formats.readers.cells import decoded
from capscope.formats.readers.columns import PROMPT_NAMES, plain_name
from capscope.formats.readers.reading import GROUP, ImageRecord, Item, Reading, shown
from capscope.formats.readers.sampling import sampled

_SYSTEM = re.compile(
    r"(\w*model|sys|system|method|captioner|checkpoint|ckpt|baseline|algorithm|approach|engine|generator|vlm"
    r"|llm|submission)(name|id|path|version|used)?"
)
_STAGE = re.compile(r"(run|epoch|\w*step|iteration|version|variant|config|experiment|exp|team)(name|id)?")
_SAMPLE = re.compile(r"sampl|seed|beam|draw|candidate|decod|temperature|finish|stop|status|region|index|turn")
_MOST_VALUES, _VALUES_SHOWN, _LONGEST_LABEL = 50, 8, 100


def row_to_a_system(items: Iterator[Item], reading: Reading) -> Iterator[Item]:
    """An image's list of systems, or a system's list of images, becomes rows, which can be filtered."""
    sample, items = sampled(items, reading)
    for item in sample:
        for name, value in _fields(item).items():
            keys = {key for one in _records(value) for key in one}
            columns = reading.columns.find(tuple(keys))
            if columns.captions and any(
                map(_is_system, [*keys, *_fields(item)] if columns.names_image else keys)
            ):
                return (row for item in items for row in _spread(item, name))
    return items


def _fields(item: Item) -> dict[str, Any]:
    return item.value if isinstance(item.value, dict) else {"": item.value}


def _records(value: Any) -> list[dict[str, Any]]:
    return value if isinstance(value := decoded(value), list) and all(type(v) is dict for v in value) else []


def _spread(item: Item, name: str) -> list[Item]:
    shared = dict(_fields(item))
    rows = [
        shared | {key: v for key, v in one.items() if key != "id"} for one in _records(shared.pop(name, None))
    ]
    return [item._replace(value=row) for row in rows] or [item]


def _is_system(column: str) -> bool:
    return bool(_SYSTEM.fullmatch(plain_name(column.rpartition(".")[2])))


class Systems:
    """Watches the columns in which the rows of one image differ, as their captions do."""

    def __init__(self, path: object, reading: Reading) -> None:
        self._path, self._named = path, reading.columns.system
        self._first: dict[str, tuple[int, str | None]] = {}
        self._repeated: set[str] = set()
        self._mixed: defaultdict[str, set[str]] = defaultdict(set)  # the images, by column
        self._values: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._has_boxes = self._has_order = False

    def add(self, image_id: str, record: ImageRecord, differing: list[str]) -> None:
        if not record.captions:
            return
        row = record.metadata or {}
        for column, value in [*row.items(), (GROUP, record.group)] if record.group else row.items():
            if value in (values := self._values[column]) or len(values) <= _MOST_VALUES:
                values[value] += 1
        text, box, score, rank, *_ = record.captions[0]
        first, group = self._first.setdefault(image_id, (hash(text), record.group))
        if first != hash(text):
            self._repeated.add(image_id)
            self._has_boxes |= box is not None
            self._has_order |= score is not None or rank is not None
            for column in differing + [GROUP] * (group != record.group):
                self._mixed[column].add(image_id)

    def checked(self) -> list[str]:
        """An InputError where they surely are several, and warnings where they may be."""
        if self._named == "":
            return []
        named = [name for name in self._values if name == self._named or (name != GROUP and _is_system(name))]
        # Answers to several prompts have been refused already, unless they are meant.
        varying = [] if {*map(plain_name, self._mixed)} & {*PROMPT_NAMES} else self._mixed
        likely = sorted(filter(self._splits_rows, varying), key=lambda name: len(self._values[name]))
        sure = [name for name in named if name in self._mixed]
        sure += [name for name in likely if name == GROUP or not self._has_order]
        if sure:
            raise InputError(
                f"{self._path}: it holds the captions of several systems: {self._cure(sure[0])}. "
                "If they are all of one system, pass --column system="
            )
        return [
            f"{self._path}: it was read as one system's, but may hold several: {self._cure(name)}"
            for name in [*likely, *(name for name in named if len(self._values[name]) > 1)][:1]
        ]

    def _splits_rows(self, column: str) -> bool:
        """Whether a few labels each come with every image, as systems' names do."""
        values, mixed, name = self._values[column], len(self._mixed[column]), plain_name(column)
        if len(values) > _MOST_VALUES or all(_SAMPLE.search(value.lower()) for value in values):
            return False
        if column == GROUP:  # the shards of one system may share a few images
            return 2 * mixed > len(self._first)
        are_labels = not _SAMPLE.search(name) and all(
            len(value) <= _LONGEST_LABEL and re.search(r"^(?!\[).*[^\W\d]", value) for value in values
        )
        is_even = max(values.values()) <= len(self._first) or len({*values.values()}) == 1
        recurs = mixed > 1 and 2 * len(values) <= values.total() and 2 * mixed > len(self._repeated)
        return (are_labels or bool(_STAGE.fullmatch(name))) and is_even and recurs and not self._has_boxes

    def _cure(self, column: str) -> str:
        values = list(self._values[column])
        listed = ", ".join(map(shown, values[:_VALUES_SHOWN])) + " and more" * (len(values) > _VALUES_SHOWN)
        flags = " or ".join(f"--where {shlex.quote(f'{column}={value}')}" for value in values[:_VALUES_SHOWN])
        where = "its parts are named" if column == GROUP else f"the column {column!r} has"
        return f"{where} {listed}; keep one with {flags}"

"""What the stages of reading a caption file hand to one another."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from capscope.base.errors import InputError
from capscope.base.limits import MAX_ANSWER_CHARACTERS, MAX_CAPTION_CHARACTERS
from capscope.formats.naming.ids import ImageName
from capscope.formats.readers.columns import ColumnFinder, Columns, Purpose
from capscope.formats.records import Rejection
from capscope.formats.splits import is_wanted

Coordinates = tuple[float, float, float, float]
# Text, box as the file has it, score and rank. There are millions, and plain tuples pickle fastest.
RawCaption = tuple[str, Coordinates | None, float | None, float | None]
Roles = dict[str, str]  # the column that has a role, or "" for none
GROUP = "part"  # the column by which `--where` knows an item's group
_FLAG_PREFIX = {"predictions": "--", "references": "--reference-", "corpus": "--training-"}


class Item(NamedTuple):
    """A row or JSON value, not yet understood. `key` names its image where the value itself may not."""

    position: str
    value: Any
    layout: str
    key: str | None = None
    may_lack_captions: bool = False
    roles: Roles | None = None
    split: str | None = None  # that of its file or list
    group: str | None = None  # the key, file or folder that it is under, which may be a system's
    photo: str | None = None  # the whole path of its photo, in a shard or beside it


class Row(NamedTuple):
    """An item as a flat record, with its columns' roles and its tool."""

    item: Item
    record: dict[str, Any]
    columns: Columns
    layout: str | None


class ImageRecord(NamedTuple):
    """Captions of one image. Where the record held a list, `is_whole` says that no more are expected."""

    name: ImageName
    captions: list[RawCaption]
    layout: str
    box_format: str | None
    size: tuple[int, int] | None
    split: str | None
    is_whole: bool
    may_be_densecap: bool  # Its keys are DenseCap's, but only the rest of the file can tell.
    metadata: Mapping[str, str] | None = None
    references: tuple[str, ...] = ()  # those that a file of predictions has of its own
    group: str | None = None


class BadRecordError(ValueError):
    """One record or caption cannot be used, but the rest of the file can."""


class Reading:
    """One pass over an input: what is wanted from it, and what was noticed on the way."""

    def __init__(
        self,
        purpose: Purpose,
        columns: Mapping[str, str] | None,
        layout: str | None = None,
        where: Mapping[str, str] | None = None,
    ) -> None:
        self.purpose, self.layout = purpose, layout
        self.columns = ColumnFinder(purpose, columns)
        self.where, self.filtered_out = dict(where or {}), 0
        self.has_flags = purpose in _FLAG_PREFIX
        self.questions: str | None = None
        self.is_numbered = self.is_raw = self.has_references = False
        # For references whose file is also the predictions': the columns that were chosen for those.
        self.beside: Mapping[str, str] | None = None
        self.references_of: Callable[[ImageName], list[str]] = lambda name: []
        # What the first rows have settled for the whole file.
        self.first_keys: dict[str, None] = {}
        self.tool: str | None = None
        self.choice: str | None = None
        self.inner_choice: str | None = None  # the text of a caption that is a record itself
        self.numbers_captions = False  # whether `id` does, since another column names the image
        self.separators: dict[str, re.Pattern[str]] = {}  # by role
        self.passed_over: dict[str, str] = {}
        self.counted: Counter[str] = Counter()  # warnings, each to follow its count
        self.source = ""
        self.is_one_of_many = self.is_file_per_image = self.has_descriptions = False
        self.densecap_image_size: int | None = None
        self.densecap_options: dict[str, Any] = {}
        self.longest_text = MAX_CAPTION_CHARACTERS
        self.id_column: str | None = None
        self.caption_column: str | None = None
        self.rejected: list[Rejection] = []
        self.warnings: list[str] = []

    def cleans_later(self) -> None:
        self.longest_text = MAX_ANSWER_CHARACTERS

    def flag(self, name: str) -> str:
        """`column` or `where`, as the user must spell it for this input."""
        return _FLAG_PREFIX[self.purpose] + name

    def advice(self, role: str, names: Iterable[str] = ()) -> str:
        """How to give a role to one of these columns. Some inputs have no flag for that."""
        if not self.has_flags:
            name = "objects" if (self.purpose, role) == ("objects", "caption") else role
            return f"call the right column, and no other, {name!r}"
        values = (name and shlex.quote(name) for name in [*names] or ["NAME"])
        return "pass " + " or ".join(f"{self.flag('column')} {role}={value}" for value in values)

    def doubt_column(self, read: str, other: str) -> None:
        doubt = (
            f"captions were read from {read!r}, not {other!r}; for those, {self.advice('caption', [other])}"
        )
        self.columns.doubts[doubt] = str

    def reject(self, position: str, reason: object) -> None:
        self.rejected.append(Rejection(self.source, position, str(reason)))

    def check_split(self, found: set[str | None], wanted: str | None, source: object) -> None:
        """Refuse a split that the file lacks, and warn when several were read as one."""
        splits = sorted(filter(None, found))
        for name in wanted.split(",") if wanted is not None else ():
            if not any(is_wanted(one, name) for one in splits):
                raise InputError(
                    f"{source}: no split is named {name!r}; it has {shown(splits) if splits else 'none'}"
                )
        if wanted is None and len(splits) > 1:
            self.warnings.append(f"{source}: the splits {shown(splits)} were read together")


def shown(value: object) -> str:
    """A value as one short line, for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:56]}...{text[-1] * isinstance(value, str)}"

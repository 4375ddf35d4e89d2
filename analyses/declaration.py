"""What an analysis says of its results. It is plain data, so that a warehouse can keep a user's."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

from capscope.analyses.finding import KINDS, Finding, Kind, check_name
from capscope.base.errors import InputError

Level = Literal["phrase", "caption", "image", "run"]
CAPTION_LIST = "caption_scores"  # the stored list of an image's per-caption values
NOT_FINITE = "_not_finite"  # the stored list that has a column's name for each NaN or infinity in it
_SQL_TYPES = {float: "double", int: "bigint", bool: "boolean", str: "varchar", list[str]: "varchar[]"}


def captions_read(reads: str) -> str:
    """Which of an image's captions a finding is of, unless it says."""
    return "best" if reads == "best" else "all"


@dataclass(frozen=True)
class Column:
    """A value that an analysis gives each of its items.

    Attributes:
        type: float, int, bool, str or list[str], or the name of a DuckDB type.
        per_caption: in an analysis of images, there is a value for each caption.
        shown: it appears in `caption_analysis` or `image_analysis`.
        sql: it is not stored, but derived from the stored columns, which are written `own.NAME`.
        label: its name in the report's browser.
        kinds: the kinds of run for which the browser offers it.
    """

    name: str
    type: Any
    meaning: str
    _: KW_ONLY
    per_caption: bool = False
    shown: bool = True
    sql: str | None = None
    # The repr names a user's table, whose rows do not depend on these.
    label: str = field(default="", repr=False)
    kinds: tuple[Kind, ...] = field(default=KINDS, repr=False)

    def __post_init__(self) -> None:
        check_name(self.name, "a column")
        if not isinstance(self.type, str) and self.type not in _SQL_TYPES:
            raise InputError(f"the type of column {self.name} must be float, int, bool, str or list[str]")
        object.__setattr__(self, "type", _SQL_TYPES.get(self.type, self.type))

    @property
    def is_number(self) -> bool:
        return self.type in ("double", "bigint", "integer", "boolean")


@dataclass(frozen=True)
class Declaration:
    """All that tables, views, `compare` and the report need to know of an analysis."""

    name: str
    table: str
    comment: str
    level: Level
    reads: str
    needs: tuple[str, ...]
    columns: tuple[Column, ...]
    findings: tuple[Finding, ...]
    tallies: Mapping[str, str] = field(default_factory=dict)
    optional: tuple[str, ...] = ()
    only: str = ""
    counts_nan: bool = False

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Declaration":
        columns = tuple(Column(**column) for column in stored["columns"])
        default = {"of_captions": captions_read(stored["reads"])}
        findings = tuple(Finding(**default | finding) for finding in stored["findings"])
        lists = {name: (*stored.get(name, ()),) for name in ("needs", "optional")}
        return cls(**{**stored, **lists, "columns": columns, "findings": findings})

    @property
    def required(self) -> list[str]:
        return [need for need in self.needs if need not in self.optional]

    def warnings(self, values: Mapping[str, float | None]) -> list[str]:
        """Those of its findings, given their values."""
        return [
            one.warning.format(values[one.name])
            for one in self.findings
            if one.warning and values.get(one.name)
        ]

    def without_value(self, values: Mapping[str, float | None]) -> list[str]:
        """A finding with a warning counts faults, and rightly has none."""
        return [
            f"the finding {one.name} has no value: its formula gives null, NaN or infinity"
            for one in self.findings
            if one.name not in values and not one.warning
        ]

    @property
    def is_added(self) -> bool:
        """A user's table is named after its shape too."""
        return self.table != self.name

    def counting_nan(self) -> "Declaration":
        """With a finding for each column whose NaN would otherwise drop out of a mean unseen."""
        view = f"staging.{self.table}"
        if self.level == "phrase":
            view += " as own inner join staging.stg_captions as kept on own.item = kept.caption"
        counts = [
            Finding(
                f"{name[:40]}_nan_count",
                f"{name}, values that are no number",
                f"How often {name} was NaN or infinite. Those values are null, and count in no figure.",
                f"select nullif(sum(len(list_filter({NOT_FINITE}, lambda one: one = '{name}'))), 0) "
                f"from {view}",
                "count",
                topic=self.findings[0].topic if self.findings else self.name,
                of_captions=captions_read(self.reads),
                warning=f"values of {name} that are NaN or infinite, and count in no figure: {{:,.0f}}",
            )
            for name in (one.name for one in self.columns if not one.sql and one.type != "varchar")
        ]
        return replace(self, findings=(*self.findings, *counts), counts_nan=True)

    def stored(self, *, per_caption: bool) -> dict[str, str]:
        return {c.name: c.type for c in self.columns if c.sql is None and c.per_caption == per_caption}

    def shown_in(self, view: str) -> list[Column]:
        shown = [column for column in self.columns if column.shown and column.name != "image_id"]
        return [column for column in shown if self.view_of(column) == view]

    def view_of(self, column: Column) -> str | None:
        if self.level == "run" and "image_id" not in self.stored(per_caption=False):
            return None
        return "caption_analysis" if column.per_caption or self.level == "phrase" else "image_analysis"

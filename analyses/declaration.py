"""What an analysis says of its results. It is plain data, so that a warehouse can keep a user's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

from capscope.base.errors import InputError

Level = Literal["phrase", "caption", "image", "run"]
CAPTION_LIST = "caption_scores"  # the stored list of an image's per-caption values
NOT_FINITE = "_not_finite"  # the stored list that has a column's name for each NaN or infinity in it
_QUOTED = re.compile("'[^']*'|\"[^\"]*\"")
_NOT_ADDITIVE = re.compile(
    r"\b(distinct\b|(filter|m(ax|in|ode|ean)|corr|count_if|(stddev|var|quantile|bool_)\w*)\s*\()",
    re.IGNORECASE,
)
_SQL_TYPES = {float: "double", int: "bigint", bool: "boolean", str: "varchar", list[str]: "varchar[]"}


def check_name(name: object, kind: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_]{0,49}", name):
        raise InputError(f"{kind} is named {name!r}: use up to 50 small letters, digits and underscores")


@dataclass(frozen=True)
class Column:
    """A value that an analysis gives each of its items.

    Attributes:
        type: float, int, bool, str or list[str], or the name of a DuckDB type.
        per_caption: in an analysis of images, there is a value for each caption.
        shown: it appears in `caption_analysis` or `image_analysis`.
        sql: it is not stored, but derived from the stored columns, which are written `own.NAME`.
    """

    name: str
    type: Any
    meaning: str
    _: KW_ONLY
    per_caption: bool = False
    shown: bool = True
    sql: str | None = None

    def __post_init__(self) -> None:
        check_name(self.name, "a column")
        if not isinstance(self.type, str) and self.type not in _SQL_TYPES:
            raise InputError(f"the type of column {self.name} must be float, int, bool, str or list[str]")
        object.__setattr__(self, "type", _SQL_TYPES.get(self.type, self.type))

    @property
    def is_number(self) -> bool:
        return self.type in ("double", "bigint", "integer", "boolean")


@dataclass(frozen=True)
class Finding:
    """A headline figure of a run.

    Attributes:
        formula: SQL over `source`, which has an interval if it is made of `avg`, `sum` and `count`; or a
            whole `select` of one value. By default the mean of the column that has its name.
        unit: score, count or %.
        better: higher or lower, if either is.
        source: the view that the formula reads. By default the one that shows the analysis's columns.
        published: its value in the thesis, and that value as the thesis words it.
        needs: the entries of `runs.skipped` that can explain why it has no value.
        warning: what a run warns of if the value is not 0. `{:,.0f}` stands for the value.
    """

    name: str
    label: str
    meaning: str
    formula: str = ""
    unit: str = "score"
    _: KW_ONLY
    better: Literal["higher", "lower"] | None = None
    topic: str = ""
    source: str = ""
    published: tuple[float, str] | None = None
    needs: tuple[str, ...] = ()
    warning: str = ""

    def __post_init__(self) -> None:
        check_name(self.name, "a finding")
        if self.unit not in ("score", "count", "%") or self.better not in ("higher", "lower", None):
            raise InputError(f"finding {self.name}: unit is score, count or %, and better is higher or lower")

    @property
    def has_interval(self) -> bool:
        """Whether it follows from sums over images, or from the median of a value that each image has."""
        bare = _QUOTED.sub("", self.formula).lower()
        is_of_images = self.source.startswith("image_") or not re.search(r"\bmedian\s*\(", bare)
        return is_of_images and not self.is_query and not _NOT_ADDITIVE.search(bare)

    @property
    def is_query(self) -> bool:
        return bool(re.match(r"\s*(select|with)\b", self.formula, re.IGNORECASE))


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
        findings = tuple(Finding(**finding) for finding in stored["findings"])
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
                warning=f"values of {name} that are NaN or infinite, and count in no figure: {{:,.0f}}",
            )
            for name in (one.name for one in self.columns if not one.sql and one.type != "varchar")
        ]
        return replace(self, findings=(*self.findings, *counts), counts_nan=True)

    def giving_way(self, others: Sequence["Declaration"]) -> "Declaration":
        """A built-in one without the findings whose name, or one of whose columns, a user's has taken."""
        if self.is_added or not (added := [other for other in others if other.is_added]):
            return self
        names = {finding.name for other in added for finding in other.findings}
        columns = {column.name for other in added for column in other.columns if column.shown}
        taken = columns & {c.name for other in others if not other.is_added for c in other.columns if c.shown}
        taken.discard("image_id")
        kept = [
            finding
            for finding in self.findings
            if finding.name not in names and taken.isdisjoint(re.findall(r"\w+", finding.formula))
        ]
        return replace(self, findings=tuple(kept))

    def stored(self, *, per_caption: bool) -> dict[str, str]:
        return {c.name: c.type for c in self.columns if c.sql is None and c.per_caption == per_caption}

    def shown_in(self, view: str) -> list[Column]:
        shown = [column for column in self.columns if column.shown and column.name != "image_id"]
        return [column for column in shown if self.view_of(column) == view]

    def view_of(self, column: Column) -> str | None:
        if self.level == "run" and "image_id" not in self.stored(per_caption=False):
            return None
        return "caption_analysis" if column.per_caption or self.level == "phrase" else "image_analysis"

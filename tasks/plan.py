"""What a worker is told about a run and about its shard of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from capscope.base.errors import InputError
from capscope.base.options import options_of
from capscope.formats.records import Exif
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.tables import OUTCOMES, table_of

if TYPE_CHECKING:
    from capscope.analyses.base import Analysis
    from capscope.analyses.registry import Found

Row = dict[str, Any]
Advance = Callable[[int], None]
KILLS_WORKER = "it killed its worker every time, also when captioned alone (a crash, or out of memory)"


@dataclass(frozen=True)
class Stage:
    """One kind of work. A worker makes `source` anew from `options`, and must arrive at `signature`."""

    work: str
    source: str
    options: dict[str, Any]
    signature: dict[str, Any]
    level: str
    name: str
    activity: str
    shard_size: int
    needs: tuple[str, ...] = ()
    only: str = ""
    uses_gpu: bool = False
    absent: tuple[str, ...] = ()  # the optional needs that the run lacks
    closed_form: str = ""
    is_built_in: bool = False

    @classmethod
    def of_analysis(cls, found: "Found", analysis: "Analysis", absent: Sequence[str]) -> "Stage":
        declared = found.declaration
        return cls(
            declared.table,
            declared.name,
            analysis.stored_options() if options_of(analysis) else {},
            found.signature_of(analysis),
            declared.level,
            analysis.shard_name or declared.name,
            analysis.activity or f"compute {declared.name}",
            analysis.shard_size,
            tuple(need for need in declared.needs if need not in absent),
            declared.only,
            uses_gpu=analysis.uses_gpu or (bool(found.code) and "images" in declared.needs),
            absent=tuple(absent),
            closed_form=analysis.closed_form,
            is_built_in=not found.code,
        )

    @property
    def runs_model(self) -> bool:
        return table_of(self.work) == OUTCOMES.name

    def verify(self, found: dict[str, Any]) -> None:
        for part, planned in self.signature.items():
            if found[part] != planned:
                raise InputError(
                    f"{self.source} has changed since the run was planned, or a worker has another copy: "
                    f"its {part} is {found[part]}, not {planned}"
                )


@dataclass(frozen=True)
class Plan:
    """`stages` and `bases` are by kind of work. `analyses` is what `--analysis` named."""

    warehouse: Warehouse
    run: str
    analyses: list[str]
    device: str | None = None
    on_reference_boxes: bool = False
    retry_rejected: bool = False
    stages: dict[str, Stage] = field(default_factory=dict)
    bases: dict[str, str] = field(default_factory=dict)
    exif: Exif = "apply"
    release: str | None = None  # for workers that may have another
    secrets: dict[str, str] = field(default_factory=dict, repr=False)  # by variable; a plan is never stored

    def settled(self, work: str) -> str:
        """The condition on a stored row that spares its item. A killed worker may be the machine's fault."""
        if table_of(work) != OUTCOMES.name:
            return "true"
        return "reason is null" if self.retry_rejected else f"reason is distinct from '{KILLS_WORKER}'"


@dataclass(frozen=True)
class Shard:
    """Its rows travel in a file, not through Prefect, which would inspect every value."""

    name: str
    work: str
    rows_file: Path
    size: int
    piece: Path | None = None  # for work whose result is a file of its own

"""Analysing captions without a warehouse: the stages of a stored run, with their rows kept in memory."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import pyarrow as pa

from capscope.analyses.base import Analysis
from capscope.analyses.inputs import INPUTS
from capscope.analyses.registry import Found
from capscope.formats.predictions import PredictedImage
from capscope.formats.records import Exif
from capscope.tasks.analysing import analyse_rows, analyse_whole
from capscope.tasks.context import RunContext
from capscope.tasks.manifest import imported_rows
from capscope.tasks.plan import Plan, Row, Stage
from capscope.tasks.results import blaming_types
from capscope.tasks.sharding import has_items
from capscope.warehouse.layout import FORMAT_VERSION
from capscope.warehouse.parts import as_table
from capscope.warehouse.runs import RunRecord
from capscope.warehouse.tables import MANIFEST, OUTCOMES, Table, table_for
from capscope.warehouse.unstored_run import UnstoredRun
from capscope.warehouse.work import closed_rows, inputs_query, missing, needed_query

if TYPE_CHECKING:
    from capscope.metrics.novelty.index import CorpusIndex

_NAME = _BASIS = "unstored"


def analyse_unstored(
    analyses: Sequence[tuple[Found, Analysis]],
    images: Iterable[PredictedImage],
    available: Collection[str],
    *,
    corpus: "CorpusIndex | None" = None,
    device: str | None = None,
    max_references: int | None = None,
    exif: Exif = "apply",
) -> UnstoredRun:
    """A run that has every view of a stored one.

    Args:
        analyses: prepared, each after those that it needs.
        images: with distinct ids, and with their references and objects in their entries.
        available: the inputs that there are, among them all that an analysis requires.
    """
    record = RunRecord(_NAME, "", "", {}, {}, "", "complete", format=FORMAT_VERSION)
    record.bases = dict.fromkeys([OUTCOMES.name, *(one.declaration.table for one, _ in analyses)], _BASIS)
    record.analyses = [asdict(one.declaration) for one, _ in analyses if one.declaration.is_added]
    run = UnstoredRun(record)
    plan = Plan(run.snapshot.warehouse, _NAME, [], device, bases=record.bases, exif=exif)
    for found, analysis in analyses:
        absent = [need for need in found.declaration.needs if need in INPUTS and need not in available]
        plan.stages[found.declaration.table] = Stage.of_analysis(found, analysis, absent)
    landed = list(imported_rows(plan, ((image, []) for image in images), max_references, []))
    _add(run, OUTCOMES, [outcome for outcome, _ in landed])
    _add(run, MANIFEST, [listed for _, listed in landed])
    for found, analysis in analyses:
        stage = plan.stages[found.declaration.table]
        _analyse(run, stage, found, analysis, _Context(plan, stage, run, corpus))
    return run


def _analyse(run: UnstoredRun, stage: Stage, found: Found, analysis: Analysis, context: RunContext) -> None:
    work, declared = stage.work, found.declaration
    if stage.only and stage.level != "run" and not has_items(run, stage):
        run.record.idle.append(work)
        return
    if stage.level == "run":
        rows = analyse_whole(found, analysis, run, context)
    else:
        if stage.closed_form:
            closed = run.table(closed_rows(needed_query(run.snapshot, work), stage.closed_form))
            run.add(work, closed.append_column("basis", pa.repeat(_BASIS, len(closed))))
        rows = run.table(missing(inputs_query(run.snapshot, work), work, _BASIS)).to_pylist()
        rows = analyse_rows(found, analysis, rows, context, lambda _: None) if rows else []
    run.record.skipped |= context.skipped
    if declared.columns:
        with blaming_types(declared):
            _add(run, table_for(declared), rows)


def _add(run: UnstoredRun, table: Table, rows: list[Row]) -> None:
    distinct = {row["item"]: row for row in rows}.values() if table.is_shared else rows
    run.add(table.name, as_table(table, (row | {"basis": _BASIS, "run": _NAME} for row in distinct)))


class _Context(RunContext):
    def __init__(self, plan: Plan, stage: Stage, run: UnstoredRun, corpus: "CorpusIndex | None") -> None:
        super().__init__(plan, stage, run)
        self._unstored, self._index = run, corpus

    def _corpus(self) -> "CorpusIndex":
        assert self._index is not None
        return self._index

    def _stored_rows(self, table: str, items: set[str], columns: Sequence[str]) -> dict[str, Row]:
        chosen = ", ".join(f'"{name}"' for name in ["item", *columns]) if columns else "* exclude (basis)"
        rows = self._unstored.table(f"select {chosen} from parts.{table}").to_pylist()
        return {item: row for row in rows if (item := row.pop("item")) in items}

"""Analysing captions without a warehouse: the stages of a stored run, with their rows kept in memory."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from capscope.analyses.base import Analysis
from capscope.analyses.inputs import INPUTS
from capscope.analyses.registry import Found
from capscope.base.errors import UnavailableError
from capscope.formats.predictions import PredictedImage
from capscope.formats.records import Exif
from capscope.models.answering.journal import Journal
from capscope.tasks.analysing import analyse_rows, analyse_whole
from capscope.tasks.context import RunContext
from capscope.tasks.journals import journal_without_run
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
    images: Sequence[PredictedImage],
    available: Collection[str],
    reference_rows: dict[str, dict[str, Row]],
    *,
    corpus: "CorpusIndex | None" = None,
    device: str | None = None,
    exif: Exif = "apply",
) -> UnstoredRun:
    """A run that has every view of a stored one.

    Args:
        analyses: prepared, each after those that it needs.
        images: with distinct ids, and with their references and objects in their entries.
        available: the inputs that there are, among them all that an analysis requires.
        reference_rows: by table and text, what analyses of phrases gave for references in earlier calls.
            Those of these references are added to it.
    """
    record = RunRecord(_NAME, "", "", {}, {}, "", "complete", format=FORMAT_VERSION)
    record.bases = dict.fromkeys([OUTCOMES.name, *(one.declaration.table for one, _ in analyses)], _BASIS)
    record.analyses = [asdict(one.declaration) for one, _ in analyses if one.declaration.is_added]
    run = UnstoredRun(record)
    plan = Plan(run.snapshot.warehouse, _NAME, [], device, bases=record.bases, exif=exif)
    for found, analysis in analyses:
        absent = [need for need in found.declaration.needs if need in INPUTS and need not in available]
        plan.stages[found.declaration.table] = Stage.of_analysis(found, analysis, absent)
    landed = list(imported_rows(plan, ((image, []) for image in images), None, []))
    _add(run, OUTCOMES, [outcome for outcome, _ in landed])
    _add(run, MANIFEST, [listed for _, listed in landed])
    references = {reference.text for image in images for reference in image.entry.references}
    for found, analysis in analyses:
        stage = plan.stages[found.declaration.table]
        if fault := next(filter(None, map(run.faults.get, stage.needs)), None):
            run.faults[stage.source] = fault
            continue
        kept = reference_rows.setdefault(stage.work, {}) if stage.level == "phrase" else {}
        if known := [kept[text] for text in references if text in kept]:
            _add(run, table_for(found.declaration), known)
        try:
            rows = _analyse(run, stage, found, analysis, _Context(plan, stage, run, corpus, analysis))
        except UnavailableError as error:
            run.faults[stage.source] = str(error)
        else:
            kept |= {row["item"]: row for row in rows if row.get("item") in references}
    return run


def _analyse(
    run: UnstoredRun, stage: Stage, found: Found, analysis: Analysis, context: RunContext
) -> list[Row]:
    """Adds the rows that the run lacks, and returns them."""
    work, declared = stage.work, found.declaration
    if stage.only and stage.level != "run" and not has_items(run, stage):
        run.record.idle.append(work)
        return []
    if stage.level == "run":
        rows = list(analyse_whole(found, analysis, run, context))
    else:
        if stage.closed_form:
            closed = run.table(closed_rows(needed_query(run.snapshot, work), stage.closed_form))
            run.add(work, closed.append_column("basis", pa.repeat(_BASIS, len(closed))))
        items = run.table(missing(inputs_query(run.snapshot, work), work, _BASIS))
        shards = (items.slice(start, stage.shard_size) for start in range(0, len(items), stage.shard_size))
        rows = [
            row
            for shard in shards
            for row in analyse_rows(found, analysis, shard.to_pylist(), context, lambda _: None)
        ]
    run.record.skipped |= context.skipped
    if declared.columns:
        with blaming_types(declared):
            _add(run, table_for(declared), rows)
    return rows


def _add(run: UnstoredRun, table: Table, rows: list[Row]) -> None:
    distinct = {row["item"]: row for row in rows}.values() if table.is_shared else rows
    run.add(table.name, as_table(table, (row | {"basis": _BASIS, "run": _NAME} for row in distinct)))


class _Context(RunContext):
    def __init__(
        self, plan: Plan, stage: Stage, run: UnstoredRun, corpus: "CorpusIndex | None", analysis: Analysis
    ) -> None:
        super().__init__(plan, stage, run)
        self._unstored, self._index, self._analysis = run, corpus, analysis

    @property
    def journal(self) -> Journal:
        return journal_without_run(self._analysis.asked_model())

    def _corpus(self) -> "CorpusIndex":
        assert self._index is not None
        return self._index

    def _stored_rows(self, table: str, items: set[str], columns: Sequence[str]) -> dict[str, Row]:
        chosen = ", ".join(f'"{name}"' for name in ["item", *columns]) if columns else "* exclude (basis)"
        rows = self._unstored.table(f"select {chosen} from parts.{table}")
        wanted = rows.filter(pc.is_in(rows["item"], pa.array(items, pa.string())))
        return {row.pop("item"): row for row in wanted.to_pylist()}

"""Running an analysis on its items, and storing what it returns."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from capscope.analyses.base import Analysis, Context, ImageItem
from capscope.analyses.declaration import CAPTION_LIST, NOT_FINITE, Declaration
from capscope.analyses.registry import Found, chosen_analyses
from capscope.base.errors import InputError
from capscope.base.scrubbing import scrubbing
from capscope.base.typed_paths import where_typed
from capscope.base.user_code import naming_the_line, watching
from capscope.tasks.context import RunContext
from capscope.tasks.items import caption_items, image_item
from capscope.tasks.plan import Advance, Plan, Row, Stage
from capscope.tasks.results import blaming_types, checked_results, with_caption_list
from capscope.warehouse.files_read import note_files
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.parts import commit
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.tables import table_for
from capscope.warehouse.work import inputs_query

# By table: a worker keeps what an analysis has loaded for as long as its basis and options stay the same.
_kept: dict[str, tuple[object, Found, Analysis]] = {}
_ROWS_PER_FETCH = 500


def analyse_shard(plan: Plan, stage: Stage, rows: list[Row], advance: Advance) -> None:
    with _verified(plan, stage) as (found, analysis):
        stored = analyse_rows(found, analysis, rows, RunContext(plan, stage), advance)
    with blaming_types(found.declaration):
        commit(plan.warehouse, table_for(found.declaration), plan.bases[stage.work], stored)


@scrubbing()
@naming_the_line()
def analyse_run(plan: Plan, stage: Stage, run: OpenRun) -> dict[str, str]:
    """Store the result of an analysis of the whole run. Returns the parts that it skipped, and why."""
    context = RunContext(plan, stage, run)
    with _verified(plan, stage) as (found, analysis):
        rows = analyse_whole(found, analysis, run, context)
        rows = list(rows) if found.code else rows  # a user's code is checked before anything is written
    if found.declaration.columns:
        with blaming_types(found.declaration):
            write_run_table(plan.warehouse, plan.run, table_for(found.declaration), rows)
    return context.skipped


def analyse_rows(
    found: Found, analysis: Analysis, rows: list[Row], context: Context, advance: Advance
) -> list[Row]:
    """The row to store for each row of a work list."""
    declared = found.declaration
    images = [] if declared.level == "phrase" else [image_item(row, declared) for row in rows]
    items: list[Any] = images or [row["item"] for row in rows]
    if declared.level == "caption":
        items = [item for image, row in zip(images, rows, strict=True) for item in caption_items(image, row)]
    answers, stored = checked_results(found, analysis.compute(items, context), len(items)), []
    listed = declared.stored(per_caption=True)
    for number, row in enumerate(rows):
        count = len(images[number].captions) if images else 0
        if declared.level == "caption":
            own: list[Row] = [one | {"rank": n} for n, one in enumerate(islice(answers, count), 1)]
            values = {CAPTION_LIST: own, NOT_FINITE: [n for one in own for n in one.get(NOT_FINITE, ())]}
        else:
            values = with_caption_list(declared, next(answers), count) if listed else next(answers)
        stored.append(values | {"item": row["item"]})
        advance(1)
    next(answers, None)  # refuses a surplus
    return stored


def analyse_whole(found: Found, analysis: Analysis, run: OpenRun, context: Context) -> Iterable[Row]:
    if not found.declaration.columns:
        return []
    result = analysis.compute(_images(run, found.declaration), context)
    return filter(None, checked_results(found, [result] if isinstance(result, dict) else result, None))


def release_models() -> None:
    for work in [work for work, (*_, analysis) in _kept.items() if analysis.asked_model()]:
        del _kept[work]


def _images(run: OpenRun, declared: Declaration) -> Iterator[ImageItem]:
    query = f"{inputs_query(run.snapshot, declared.table)} order by image_id"
    with run.connect(query) as connection:
        for batch in connection.sql(query).to_arrow_reader(_ROWS_PER_FETCH):
            yield from (image_item(row, declared, row["image_id"]) for row in batch.to_pylist())


@contextmanager
def _verified(plan: Plan, stage: Stage) -> Iterator[tuple[Found, Analysis]]:
    """Also afterwards, since an analysis may read its files at any time. One that fails is not kept."""
    with where_typed([one.options for one in plan.stages.values()]):
        yield from _verifying(plan, stage)


def _verifying(plan: Plan, stage: Stage) -> Iterator[tuple[Found, Analysis]]:
    basis = plan.bases[stage.work]
    if not (kept := _kept.pop(stage.work, None)) or kept[0] != (basis, stage.options, plan.secrets):
        if not (found := chosen_analyses(plan.analyses, is_for_new_work=True).get(stage.source)):
            raise InputError(f"a worker finds no analysis named {stage.source}")
        with watching(found.loaded):
            kept = (basis, stage.options, plan.secrets), found, found.kind.configured(stage.options)
        if found.loaded:
            found.loaded.files.give(kept[2].given_paths())
    _, found, analysis = kept
    stage.verify(found.signature_of(analysis))
    with watching(found.loaded):
        yield found, analysis
    stage.verify(found.signature_of(analysis))
    if found.loaded:
        note_files(plan.warehouse, basis, found.loaded.files, stage.source)
    _kept[stage.work] = kept

"""Bringing a run up to date. A first run, a rerun, a retry and a scheduled run are all this."""

import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pyarrow.parquet as pq

from capscope.base.storage import TEMPORARY_SUFFIX, hash_file, hash_value
from capscope.base.wording import counted
from capscope.flows.earlier_attempt import refuse_other_settings
from capscope.flows.executors.protocol import Executor
from capscope.flows.fan_out import failures_in, fan_out, outcome_of
from capscope.flows.inputs import Inputs
from capscope.flows.landing import keeping_replaced_captions, land_inputs
from capscope.flows.planning import adopt_earlier_captions, plan_run
from capscope.models.backends.writer import Writer
from capscope.report.photo_counts import count_photos
from capscope.tasks.findings import store_findings, stored_findings
from capscope.tasks.plan import Plan
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.holdings import discard_damaged_tables, holdings_of, restore_others
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.migrations import rerun_warnings, upgrade
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.publish import publish
from capscope.warehouse.run_tables import drop_results
from capscope.warehouse.runs import RunRecord, find_run, holding, now
from capscope.warehouse.tables import MANIFEST, REJECTIONS

_RECORD_LOST = "the run's record was damaged or missing, so it now has only the inputs that this call names"


class ShardsFailedError(RuntimeError):
    """Some shards failed, or no photo could be captioned. The rest of the run is in the warehouse."""


def bring_up_to_date(inputs: Inputs, executor: Executor) -> None:
    warehouse, record = Warehouse.create(inputs.request.warehouse), inputs.record
    upgrade(warehouse)
    with holding(warehouse, record.run):
        # Only now, since another process may have worked on the run while this one waited.
        plan = replace(plan_run(inputs), warehouse=Warehouse(warehouse.root, discarded=[]))
        if not inputs.request.replace:
            refuse_other_settings(warehouse, record)
        adopt_earlier_captions(plan, inputs)
        scratch = warehouse.scratch_folder(record.run)
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            previous = _land(plan, inputs, executor)
            if inputs.origin:  # only now is it known what there is to analyse
                plan = replace(plan_run(inputs), warehouse=plan.warehouse)
                record.save(warehouse)
            with OpenRun(Snapshot.of_records(plan.warehouse, [record])) as run:
                _compute(plan, run, inputs, previous, executor)
            executor.show("publish the database", 0, 0)
            restore_others(warehouse)
            publish(warehouse, record)
        except BaseException:
            record.status, record.finished_at, record.files = "partial", now(), None
            with suppress(OSError):  # a record left at "running" also reads as partial
                record.save(warehouse)
            raise
        finally:
            executor.release()
            shutil.rmtree(scratch, ignore_errors=True)


def refuse_failures(warehouse: Warehouse, record: RunRecord) -> None:
    if failed := record.failed_shards():
        raise ShardsFailedError(failures_in(record.shards, failed))
    if record.status != "complete":
        reasons = count_photos(warehouse, record.run).reasons
        raise ShardsFailedError(f"no photo could be captioned: {next(iter(reasons), 'there is none')}")


def _land(plan: Plan, inputs: Inputs, executor: Executor) -> RunRecord | None:
    """Returns the run as it was before."""
    warehouse, record = plan.warehouse, inputs.record
    folder, discarded = warehouse.run_folder(record.run), warehouse.discarded
    assert discarded is not None
    for left in folder.glob(f".*{TEMPORARY_SUFFIX}"):  # by a killed process
        left.unlink()
    discarded += discard_damaged_tables(warehouse, folder)
    previous, listed_before = find_run(warehouse, record.run), _listed_count(plan)
    record.warnings += rerun_warnings(previous)
    record.warnings += [_RECORD_LOST] if listed_before and not previous else []
    try:
        with keeping_replaced_captions(warehouse, previous, inputs):
            record.save(warehouse)
            landing = partial(land_inputs, plan, inputs, executor)
            # An origin has shards of its own, and a task cannot hand those to Dask.
            landing() if inputs.origin else executor.step("list inputs", landing)
    except BaseException:
        drop_results(warehouse, record.run, sparing=plan.bases.keys() - plan.stages.keys())
        raise
    if (listed := _listed_count(plan)) < listed_before:
        record.warnings.append(
            f"the run had {listed_before:,} images and now has {listed:,}; "
            "the others' work stays in the warehouse until `capscope clean` or `delete`"
        )
    return previous


def _compute(
    plan: Plan, run: OpenRun, inputs: Inputs, previous: RunRecord | None, executor: Executor
) -> None:
    warehouse, record = plan.warehouse, inputs.record
    results_hash = _results_hash(plan, inputs, run)
    is_current = previous is not None and previous.results_hash == results_hash
    if not is_current:
        drop_results(warehouse, record.run, sparing=plan.bases.keys() - plan.stages.keys())
        run.refresh()
    fan_out(plan, run, inputs, executor)
    executor.release()
    if previous and is_current and not record.shards:
        record.skipped = previous.skipped
    else:
        executor.show("compute the findings", 0, 0)
        executor.step("findings", lambda: _summarise(plan, run, executor))
        results_hash = _results_hash(plan, inputs, run)
    if isinstance(inputs.backend, Writer):
        from capscope.tasks.asking import answer_warnings

        record.warnings += answer_warnings(run, inputs.backend)
    figures = stored_findings(warehouse, record.run)
    [(most_captions,)] = run.rows("select max(caption_count) from staging.stg_images")
    image_ids = run.table("select image_id from staging.stg_images")["image_id"].to_pylist()
    for found, analysis, _ in inputs.analyses:
        if found.declaration.table in plan.stages:
            record.warnings += found.declaration.warnings(figures)
            if found.code and found.declaration.table not in record.idle and not record.failed_shards():
                record.warnings += found.declaration.without_value(figures)
            record.warnings += analysis.warnings(image_ids, most_captions)
    # A choice among another run's images may rightly be empty.
    is_empty_choice = record.sources and not inputs.dataset.images and not _listed_count(plan)
    _conclude(plan, run, inputs, results_hash if image_ids or is_empty_choice else None)


def _conclude(plan: Plan, run: OpenRun, inputs: Inputs, results_hash: str | None) -> None:
    """The record is saved when the run has been published."""
    record = run.record
    run.refresh()
    record.files, lacking = holdings_of(run)
    if discarded := plan.warehouse.discarded:
        record.warnings.append(
            f"discarded {counted(len(discarded), 'damaged part')}, such as {discarded[0].name}"
        )
    if lacking and not record.failed_shards():
        cause = inputs.origin and inputs.origin.lacking(lacking[0])
        raise OSError(cause or f"rows of {lacking[0]} were lost while the run was under way")
    record.results_hash = None if record.failed_shards() else results_hash
    record.status, record.finished_at = "complete" if record.results_hash else "partial", now()
    record.warnings = list(dict.fromkeys(record.warnings))


def _summarise(plan: Plan, run: OpenRun, executor: Executor) -> None:
    from capscope.tasks.analysing import analyse_run

    for stage in (stage for stage in plan.stages.values() if stage.level == "run"):
        try:
            run.record.skipped |= executor.step(stage.name, partial(analyse_run, plan, stage, run))
        except Exception as error:
            run.record.shards.append({"shard": stage.name, "size": _listed_count(plan), **outcome_of(error)})
        run.refresh()
    store_findings(run)
    run.refresh()


def _listed_count(plan: Plan) -> int:
    manifest = plan.warehouse.run_tables(plan.run).get(MANIFEST.name)
    return pq.read_metadata(manifest).num_rows if manifest else 0


def _results_hash(plan: Plan, inputs: Inputs, run: OpenRun) -> str:
    """Of the run's own tables and all that they follow from. Each image's number of captions counts too:
    another run may have captioned an image that this one had rejected.
    """
    tables = {name: hash_file(file) for name, file in plan.warehouse.run_tables(plan.run).items()}
    tables.pop(REJECTIONS.name, None)
    sizes = run.rows(
        "select bit_xor(md5_number(image_id || ' ' || caption_count))::varchar from staging.stg_images"
    )
    declared = repr([found.declaration for found, *_ in inputs.analyses])
    return hash_value([tables, plan.bases, inputs.record.package_version, declared, sizes])

"""Bringing a run up to date. A first run, a rerun, a retry and a scheduled run are all this."""

import shutil
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow.parquet as pq

from capscope.base.errors import InputError
from capscope.base.secrets import scrubbed
from capscope.base.storage import TEMPORARY_SUFFIX, hash_file, hash_value
from capscope.base.wording import counted
from capscope.flows.earlier_attempt import refuse_other_settings
from capscope.flows.executors.protocol import Executor
from capscope.flows.inputs import Inputs
from capscope.flows.landing import keeping_replaced_captions, land_inputs
from capscope.flows.planning import adopt_first_format, plan_run
from capscope.models.backends.writer import Writer
from capscope.report.photo_counts import count_photos
from capscope.tasks.findings import store_findings, stored_findings
from capscope.tasks.plan import Plan, Stage
from capscope.tasks.sharding import has_items, plan_shards, shard_rows
from capscope.warehouse.holdings import discard_damaged_tables, find_holdings, restore_others
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.migrations import upgrade
from capscope.warehouse.own_parts import run_snapshot
from capscope.warehouse.publish import publish
from capscope.warehouse.run_tables import drop_results
from capscope.warehouse.runs import RunRecord, find_run, holding, now
from capscope.warehouse.tables import MANIFEST, REJECTIONS

_MAX_ERROR_LENGTH = 500
_RECOMPUTED = (
    "an earlier release made this run, and its keys did not cover all that decides a result: "
    "its analyses are recomputed, and its captions are kept"
)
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
        adopt_first_format(plan, inputs)
        scratch = warehouse.scratch_folder(record.run)
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            _compute(plan, inputs, executor)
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
        raise ShardsFailedError(
            f"{counted(len(failed), 'shard')} of {len(record.shards)} failed; the first, "
            f"{failed[0]['shard']}, with {failed[0]['error']}"
        )
    if record.status != "complete":
        reasons = count_photos(warehouse, record.run).reasons
        raise ShardsFailedError(f"no photo could be captioned: {next(iter(reasons), 'there is none')}")


def _compute(plan: Plan, inputs: Inputs, executor: Executor) -> None:
    warehouse, record = plan.warehouse, inputs.record
    folder, discarded = warehouse.run_folder(record.run), warehouse.discarded
    assert discarded is not None
    for left in folder.glob(f".*{TEMPORARY_SUFFIX}"):  # by a killed process
        left.unlink()
    discarded += discard_damaged_tables(warehouse, folder)
    previous, listed_before = find_run(warehouse, record.run), _listed_count(plan)
    record.warnings += [_RECOMPUTED] if previous and previous.format == 1 else []
    record.warnings += [_RECORD_LOST] if listed_before and not previous else []
    try:
        with keeping_replaced_captions(warehouse, previous, inputs):
            record.save(warehouse)
            executor.step("list inputs", lambda: land_inputs(plan, inputs, executor))
    except BaseException:
        drop_results(warehouse, record.run)
        raise
    if (listed := _listed_count(plan)) < listed_before:
        record.warnings.append(
            f"the run had {listed_before:,} images and now has {listed:,}; "
            "the others' work stays in the warehouse until `capscope clean` or `delete`"
        )
    results_hash, sizes = _results_hash(plan, inputs)
    is_current = previous is not None and previous.results_hash == results_hash
    if not is_current:
        drop_results(warehouse, record.run)
    _fan_out(plan, inputs, executor)
    executor.release()
    if previous and is_current and not record.shards:
        record.skipped = previous.skipped
    else:
        executor.show("compute the findings", 0, 0)
        executor.step("findings", lambda: _summarise(plan, record, executor))
        results_hash, sizes = _results_hash(plan, inputs)
    if isinstance(inputs.backend, Writer):
        from capscope.tasks.asking import answer_warnings

        record.warnings += answer_warnings(plan, inputs.backend)
    figures = stored_findings(warehouse, record.run)
    for found, analysis, _ in inputs.analyses:
        if found.declaration.table in plan.stages:
            record.warnings += found.declaration.warnings(figures)
            if found.code and found.declaration.table not in record.idle and not record.failed_shards():
                record.warnings += found.declaration.without_value(figures)
            record.warnings += analysis.warnings(list(sizes), max(sizes.values(), default=None))
    _conclude(plan, record, results_hash if sizes else None)


def _conclude(plan: Plan, record: RunRecord, results_hash: str | None) -> None:
    """The record is saved when the run has been published."""
    record.files, lacking = find_holdings(plan.warehouse, record)
    if discarded := plan.warehouse.discarded:
        record.warnings.append(
            f"discarded {counted(len(discarded), 'damaged part')}, such as {discarded[0].name}"
        )
    if lacking and not record.failed_shards():
        raise OSError(f"rows of {lacking[0]} were lost while the run was under way")
    record.results_hash = None if record.failed_shards() else results_hash
    record.status, record.finished_at = "complete" if record.results_hash else "partial", now()
    record.warnings = list(dict.fromkeys(record.warnings))


def _fan_out(plan: Plan, inputs: Inputs, executor: Executor) -> None:
    unfinished: set[str] = set()
    for stage in (stage for stage in plan.stages.values() if stage.level != "run"):
        # A caption's item would take a result that is missing for one that is null, and keep it so.
        if stage.level == "caption" and unfinished & {*stage.needs}:
            unfinished.add(stage.source)
            continue
        if stage.only and not has_items(plan, stage):
            inputs.record.idle.append(stage.work)
            inputs.record.save(plan.warehouse)
            continue
        # --shard-size is for the slow stage: captioning where there is any, else scoring.
        is_sized = stage.runs_model if inputs.backend else stage.level != "phrase"
        if not _run_stage(
            plan, stage, inputs.request.shard_size if is_sized else None, inputs.record, executor
        ):
            unfinished.add(stage.source)


def _run_stage(plan: Plan, stage: Stage, size: int | None, record: RunRecord, executor: Executor) -> bool:
    """Do what is missing, note each shard's outcome in the record, and return whether all went well."""
    if not (shards := plan_shards(plan, stage, size, partial(executor.worker_count, stage))):
        return True
    entries = {shard: {"shard": shard.name, "status": "pending", "size": shard.size} for shard in shards}
    record.shards += entries.values()
    record.save(plan.warehouse)
    done, total = dict.fromkeys((shard.name for shard in shards), 0), sum(shard.size for shard in shards)
    ended: dict[str, int] = {}

    def on_progress(name: str, count: int) -> None:
        if name in done:
            done[name] = max(count, done[name])
        executor.show(stage.activity, sum((done | ended).values()), total)

    on_progress("", 0)
    for shard, error in executor.run_shards(plan, shards, on_progress):
        entries[shard] |= _outcome(error)
        if error and "image_id" in (rows := shard_rows(shard)).column_names:
            entries[shard]["image_ids"] = rows["image_id"].to_pylist()
        record.save(plan.warehouse)
        if isinstance(error, InputError) and stage.runs_model:
            raise error  # the model cannot be used, so every shard would fail alike
        ended[shard.name] = 0 if error else shard.size
        on_progress("", 0)
    return all(entry["status"] == "done" for entry in entries.values())


def _summarise(plan: Plan, record: RunRecord, executor: Executor) -> None:
    from capscope.tasks.analysing import analyse_run

    for stage in (stage for stage in plan.stages.values() if stage.level == "run"):
        try:
            record.skipped |= executor.step(stage.name, partial(analyse_run, plan, stage))
        except Exception as error:
            record.shards.append({"shard": stage.name, "size": _listed_count(plan), **_outcome(error)})
    store_findings(plan.warehouse, plan.run)


def _outcome(error: BaseException | None) -> dict[str, Any]:
    if error is None:
        return {"status": "done"}
    return {
        "status": "failed",
        "error": " ".join(scrubbed(f"{type(error).__name__}: {error}").split())[:_MAX_ERROR_LENGTH],
    }


def _listed_count(plan: Plan) -> int:
    manifest = plan.warehouse.run_tables(plan.run).get(MANIFEST.name)
    return pq.read_metadata(manifest).num_rows if manifest else 0


def _results_hash(plan: Plan, inputs: Inputs) -> tuple[str, dict[str, int]]:
    """Of the run's own tables and all that they follow from. Also returns each image's number of captions,
    which counts too: another run may have captioned an image that this one had rejected.
    """
    with run_snapshot(plan.warehouse, plan.run).connect(["staging.stg_images"]) as connection:
        sizes = dict(connection.sql("select image_id, caption_count from staging.stg_images").fetchall())
    tables = {name: hash_file(file) for name, file in plan.warehouse.run_tables(plan.run).items()}
    del tables[REJECTIONS.name]
    declared = repr([found.declaration for found, *_ in inputs.analyses])
    return hash_value([tables, plan.bases, inputs.record.package_version, declared, sizes]), sizes

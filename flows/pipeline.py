"""Bringing a run up to date. A first run, a rerun, a retry and a scheduled run are all this."""

import shutil
from contextlib import suppress

import pyarrow.parquet as pq
from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext

from capscope.flows import artifacts
from capscope.flows.cluster import workers_for
from capscope.flows.fan_out import FanOut
from capscope.flows.inputs import Inputs, read_inputs, refuse_other_settings
from capscope.flows.landing import land_inputs
from capscope.flows.planning import plan_run
from capscope.flows.progress import Progress
from capscope.flows.requests import ImportRequest, Request, RunRequest
from capscope.flows.server import has_ui
from capscope.formats.downloads.fetching import Listener
from capscope.formats.storage import hash_file, hash_value
from capscope.report.wording import counted
from capscope.tasks.findings import store_findings
from capscope.tasks.plan import Plan
from capscope.tasks.predictors import evaluate_predictors
from capscope.tasks.stages import STAGES
from capscope.tasks.standard import dense_map_figures, store_cider
from capscope.warehouse.layout import Warehouse, slug
from capscope.warehouse.maintenance import discard_damaged_parts
from capscope.warehouse.publish import publish
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.runs import RunRecord, find_run, holding, is_held, now

_RESULT_TABLES = ("predictors", "cider_scores", "figures")


class ShardsFailedError(RuntimeError):
    """Some shards failed. The rest of the run is in the warehouse."""


def bring_up_to_date(request: RunRequest | ImportRequest) -> None:
    inputs = read_inputs(request, Listener())
    record = inputs.record
    warehouse = Warehouse.create(request.warehouse)
    if _is_scheduled() and is_held(warehouse, slug(record.run)):
        get_run_logger().info("An earlier run is still at work; the next scheduled one takes up the rest")
        return
    with holding(warehouse, record.run):
        if not request.replace:
            refuse_other_settings(warehouse, record)
        plan = plan_run(warehouse, request, inputs)
        for part in discard_damaged_parts(warehouse):
            get_run_logger().warning("Discarded the damaged part %s; its work counts as missing", part)
        scratch = warehouse.scratch_folder(record.run)
        shutil.rmtree(scratch, ignore_errors=True)
        progress = Progress(warehouse.progress_file(record.run))
        try:
            _compute(plan, request, inputs, progress)
            progress.update("publish the database")
            publish(warehouse)
        except BaseException:
            record.status, record.finished_at = "partial", now()
            with suppress(OSError):  # a record left at "running" also reads as partial
                record.save(warehouse)
            raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
        if has_ui():
            artifacts.show_findings(warehouse, record)
    if failed := record.failed_shards():
        artifacts.show_failed_shards(record)
        raise ShardsFailedError(
            f"{counted(len(failed), 'shard')} of {len(record.shards)} failed; the first, "
            f"{failed[0]['shard']}, with {failed[0]['error']}"
        )


def _is_scheduled() -> bool:
    context = FlowRunContext.get()
    return bool(context and context.flow_run and context.flow_run.auto_scheduled)


def _compute(plan: Plan, request: Request, inputs: Inputs, progress: Progress) -> None:
    warehouse, record = plan.warehouse, inputs.record
    previous = find_run(warehouse, record.run)
    listed_before = _listed_count(plan)
    record.save(warehouse)
    try:
        land_inputs(plan, request, inputs, progress)
    except BaseException:
        _drop_results(plan)
        raise

    if (listed := _listed_count(plan)) < listed_before:
        record.warnings.append(
            f"the run had {listed_before:,} images and now has {listed:,}; "
            "the others' work stays in the warehouse until `capscope clean` or `delete`"
        )
    results_hash = _results_hash(plan, record)
    is_current = previous is not None and previous.results_hash == results_hash and _has_results(plan)
    if not is_current:
        _drop_results(plan)
    _fan_out(plan, request, record, progress)
    if previous and is_current and not record.shards:
        record.skipped = previous.skipped
    else:
        progress.update("compute the findings")
        record.skipped |= _summarise(plan)
    record.status, record.results_hash = (
        ("partial", None) if record.failed_shards() else ("complete", results_hash)
    )
    record.finished_at = now()
    record.save(warehouse)


def _fan_out(plan: Plan, request: Request, record: RunRecord, progress: Progress) -> None:
    with workers_for(request.cluster, runs_model=plan.model is not None) as workers:
        fan_out = FanOut(plan, record, workers, progress)
        for work, stage in STAGES.items():
            if work in plan.bases and (plan.model or not stage.runs_model):
                # --shard-size is for the slow stage: captioning where there is any, else scoring.
                is_sized = stage.runs_model if plan.model else stage.unit == "images"
                fan_out.run(work, request.shard_size if is_sized else None)


@task(name="findings", task_run_name="findings", cache_policy=NO_CACHE, persist_result=False)
def _summarise(plan: Plan) -> dict[str, str]:
    skipped = evaluate_predictors(plan)
    store_cider(plan)
    store_findings(plan, dense_map_figures(plan))
    return skipped


def _listed_count(plan: Plan) -> int:
    manifest = plan.warehouse.run_table(plan.run, "manifest")
    return pq.read_metadata(manifest).num_rows if manifest else 0


def _results_hash(plan: Plan, record: RunRecord) -> str:
    manifest = plan.warehouse.run_table(plan.run, "manifest")
    assert manifest is not None
    return hash_value([hash_file(manifest), record.bases, record.signatures, record.package_version])


def _has_results(plan: Plan) -> bool:
    return all(plan.warehouse.run_table(plan.run, table) for table in _RESULT_TABLES)


def _drop_results(plan: Plan) -> None:
    """Figures of other images or settings must not stand beside the new rows, even for a while."""
    for table in _RESULT_TABLES:
        if plan.warehouse.run_table(plan.run, table):
            write_run_table(plan.warehouse, plan.run, table, [])

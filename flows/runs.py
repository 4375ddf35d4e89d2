"""The flows that fill the warehouse."""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass, replace
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.context import FlowRunContext
from prefect.settings import PREFECT_API_URL

from capscope.flows import artifacts
from capscope.flows.cluster_options import Cluster
from capscope.flows.inputs import read_inputs
from capscope.flows.on_dask import OnDask
from capscope.flows.pipeline import bring_up_to_date, refuse_failed_shards
from capscope.flows.planning import plan_run
from capscope.flows.probing import Probe
from capscope.flows.progress import Progress
from capscope.flows.requests import AnyRequest, ImportRequest, RunRequest, stored_request
from capscope.flows.server import has_ui
from capscope.formats.downloads.fetching import Listener
from capscope.formats.options import validated
from capscope.tasks.release import release
from capscope.warehouse.layout import DEFAULT_FOLDER, Warehouse, slug
from capscope.warehouse.runs import is_held, load_run


def _with_parameters_of(kind: Any) -> Callable[[Callable[[Any], None]], Callable[..., None]]:
    """Prefect makes a flow's form from its signature and docstring, so these follow from the request."""
    ordered = sorted(
        fields(kind), key=lambda one: (is_dataclass(one.type), one.name not in kind.__annotations__)
    )
    parameters, notes = [], []
    for one in ordered:
        default = one.default if one.default_factory is MISSING else one.default_factory()
        default = Parameter.empty if default is MISSING else default
        parameters.append(
            Parameter(one.name, Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=one.type)
        )
        # Pydantic drops a description that only repeats the group's own.
        note = one.metadata.get("description") or f"A group of options. {one.type.__doc__}"
        notes.append(f"    {one.name}: {note}")
    signature = Signature(parameters, return_annotation=None)

    def decorate(job: Callable[[Any], None]) -> Callable[..., None]:
        def run(*values: Any, **named: Any) -> None:
            job(validated(kind, signature.bind(*values, **named).arguments))

        run.__name__ = run.__qualname__ = job.__name__
        run.__doc__ = "\n".join([f"{job.__doc__}\n\nArgs:", *notes])
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        run.__signature__ = signature  # type: ignore[attr-defined]
        return run

    return decorate


@flow(name="capscope-run", log_prints=True)
@_with_parameters_of(RunRequest)
def caption_and_analyse(request: RunRequest) -> None:
    """Caption a data set's new and changed images, and analyse the captions."""
    _on_dask(request)


@flow(name="capscope-import", log_prints=True)
@_with_parameters_of(ImportRequest)
def import_and_analyse(request: ImportRequest) -> None:
    """Land another model's output and analyse it."""
    _on_dask(request)


@flow(name="capscope-rerun", log_prints=True)
def rerun(
    name: str,
    warehouse: Path = Path(DEFAULT_FOLDER),
    cluster: Cluster | None = None,
    retry_rejected: bool = False,
) -> None:
    """Do a run's failed shards, and whatever else it lacks, with the parameters that it had.

    Args:
        name: The run's name in the warehouse.
        warehouse: The warehouse folder.
        cluster: Where the work is done. By default where it was done before.
        retry_rejected: Try again the images that were rejected before.
    """
    _on_dask(stored_request(load_run(Warehouse.open(warehouse), name), warehouse, cluster, retry_rejected))


def _on_dask(request: AnyRequest) -> None:
    inputs = read_inputs(request, Listener())
    plan, record = plan_run(inputs), inputs.record
    context = FlowRunContext.get()
    if (
        context
        and context.flow_run
        and context.flow_run.auto_scheduled
        and is_held(plan.warehouse, slug(plan.run))
    ):
        get_run_logger().info("An earlier run is still at work; the next scheduled one takes up the rest")
        return
    progress = Progress(plan.warehouse.progress_file(plan.run))
    probe = None
    if request.cluster.dask_address:
        plan = replace(plan, release=release())
        reads_photos = inputs.backend or any("images" in stage.needs for stage in plan.stages.values())
        photo = next((one.path for one in inputs.dataset.images if one.path), request.images)
        probe = Probe(plan, PREFECT_API_URL.value(), photo if reads_photos else None)
    bring_up_to_date(plan, inputs, OnDask(inputs, progress, probe))
    if has_ui():
        artifacts.show_findings(plan.warehouse, record)
    if record.failed_shards():
        artifacts.show_failed_shards(record)
    refuse_failed_shards(record)

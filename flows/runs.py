"""The flows that fill the warehouse."""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from inspect import Parameter, Signature
from typing import Any

from prefect import Flow, flow, get_run_logger
from prefect.client.schemas.objects import FlowRun
from prefect.context import get_run_context

from capscope.base.fetching import Listener
from capscope.base.options import default_of
from capscope.flows.executors.on_dask import OnDask
from capscope.flows.executors.progress import Progress
from capscope.flows.exporting.job import Export
from capscope.flows.exporting.request import ExportRequest
from capscope.flows.inputs import read_inputs
from capscope.flows.origins.choice import stored_request
from capscope.flows.pipeline import bring_up_to_date, refuse_failures
from capscope.flows.requests import AnyRequest, CurateRequest, ImportRequest, RerunRequest, RunRequest
from capscope.flows.serving import artifacts
from capscope.flows.serving.flow_runs import request_of, resumed, settle
from capscope.flows.serving.form import MORE
from capscope.warehouse.layout import Warehouse, slug
from capscope.warehouse.runs import is_held

REQUEST_OF_FLOW: dict[str, Any] = {}
_Asked = AnyRequest | RerunRequest | ExportRequest


def _flow_of(kind: Any, name: str) -> Callable[[Callable[[Any], _Asked]], Flow[..., None]]:
    """Prefect lists a flow's parameters from its signature and docstring, so these are the request's."""
    REQUEST_OF_FLOW[name] = kind
    parameters, notes = [], []
    for one in sorted(
        fields(kind), key=lambda one: (is_dataclass(one.type), one.name not in kind.__annotations__)
    ):
        default = Parameter.empty if default_of(one) is MISSING else default_of(one)
        parameters.append(
            Parameter(one.name, Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=one.type)
        )
        # Pydantic drops a description that only repeats the group's own.
        note = one.metadata.get("description") or f"A group of options. {one.type.__doc__}"
        notes.append(f"    {one.name}: {note}")
    parameters.append(Parameter(MORE, Parameter.KEYWORD_ONLY, default=None, annotation=dict[str, Any] | None))
    notes.append(f"    {MORE}: Any of the options above, by name.")

    def decorate(job: Callable[[Any], _Asked]) -> Flow[..., None]:
        def run(*values: Any, **named: Any) -> None:
            """The arguments have defaults filled in, so only the flow run says what was asked for."""
            flow_run = getattr(get_run_context(), "flow_run")  # noqa: B009 (a task's context has none)
            with artifacts.showing_failure(kind, flow_run):
                settle(flow_run, request := request_of(kind, flow_run))
                if isinstance(asked := job(request), ExportRequest):
                    _export_on_dask(asked, flow_run)
                else:
                    _on_dask(resumed(asked, flow_run), flow_run)

        run.__name__ = run.__qualname__ = job.__name__
        run.__doc__ = "\n".join([f"{job.__doc__}\n\nArgs:", *notes])
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        run.__signature__ = Signature(parameters, return_annotation=None)  # type: ignore[attr-defined]
        return flow(name=name, log_prints=True, validate_parameters=False)(run)

    return decorate


@_flow_of(RunRequest, "capscope-run")
def caption_and_analyse(request: RunRequest) -> AnyRequest:
    """Caption a data set's new and changed images, and analyse the captions."""
    return request


@_flow_of(ImportRequest, "capscope-import")
def import_and_analyse(request: ImportRequest) -> AnyRequest:
    """Land another model's output and analyse it."""
    return request


@_flow_of(CurateRequest, "capscope-curate")
def curate(request: CurateRequest) -> AnyRequest:
    """Make a new run of the captions of other runs that are worth keeping."""
    return request


@_flow_of(ExportRequest, "capscope-export")
def export(request: ExportRequest) -> ExportRequest:
    """Write a run as a data set. What an earlier export has written there is not written again."""
    return request


@_flow_of(RerunRequest, "capscope-rerun")
def rerun(request: RerunRequest) -> AnyRequest | RerunRequest:
    """Do a run's failed shards, and whatever else it lacks, with the parameters that it had."""
    return stored_request(request)


def _export_on_dask(request: ExportRequest, flow_run: FlowRun) -> None:
    job = Export.checked(request)
    exported = job.write(OnDask(request.cluster, Progress(job.progress_file)))
    job.keep(exported)
    artifacts.show_export(exported, flow_run)
    exported.refuse_failures()


def _on_dask(request: AnyRequest | RerunRequest, flow_run: FlowRun) -> None:
    warehouse = Warehouse(request.warehouse)
    if flow_run.auto_scheduled and flow_run.run_count == 1 and is_held(warehouse, slug(request.run)):
        get_run_logger().info("An earlier run is still at work; the next scheduled one takes up the rest")
        return
    inputs = read_inputs(request, Listener(get_run_logger().info))
    bring_up_to_date(
        inputs, OnDask(inputs.request.cluster, Progress(warehouse.progress_file(request.run)), inputs)
    )
    artifacts.show_outcome(warehouse, inputs.record, type(request), flow_run)
    refuse_failures(warehouse, inputs.record)

"""Registering the deployments of `prefect.yaml`, and running a flow through its deployment."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.states import Cancelled, Cancelling
from prefect.workers.process import ProcessWorker

from capscope.base.errors import InputError
from capscope.base.options import validated
from capscope.base.secrets import concealed_request
from capscope.base.storage import replacing
from capscope.flows.runs import REQUEST_OF_FLOW
from capscope.flows.serving.flow_runs import SETTLED
from capscope.flows.serving.form import as_options, as_parameters, chosen_values, form_schema
from capscope.flows.serving.launcher import Outcome
from capscope.flows.serving.served import POOL, deployment_specs, prefect_home

_FLAG_SCHEDULE = "capscope-serve"
_POLL_SECONDS = 0.5
_REFUSAL = f"{InputError.__name__}: "


def request_kinds() -> dict[str, Any]:
    """By deployment."""
    return {
        name: REQUEST_OF_FLOW[resolve_name(one["entrypoint"]).name]
        for name, one in deployment_specs().items()
    }


def register(options: Mapping[str, Mapping[str, Any]], schedules: Mapping[str, CronSchedule]) -> None:
    """Create or update every deployment. What an earlier start's flags set goes; what the UI set stays.

    Args:
        options: by deployment and name. None stands for a flag that could have been given, and was not.
    """
    noted = prefect_home() / "capscope-serve.flags.json"
    earlier, kinds = json.loads(noted.read_bytes()) if noted.exists() else {}, request_kinds()
    with get_client(sync_client=True) as client:
        try:
            template = ProcessWorker.get_default_base_job_template()
            client.create_work_pool(WorkPoolCreate(name=POOL, type="process", base_job_template=template))
        except ObjectAlreadyExists:
            pass
        for name, spec in deployment_specs().items():
            flow, kind = resolve_name(spec["entrypoint"]), kinds[name]
            old = _find(client, f"{flow.name}/{name}")
            had = as_options(kind, concealed_request(old.parameters)) if old else {}
            # Without a note, any value that a flag could have set is taken for a flag's.
            of_flags = earlier.get(name, {key: had.get(key) for key in options[name]})
            from_ui = {key: value for key, value in had.items() if value != of_flags.get(key)}
            given = {key: value for key, value in options[name].items() if value is not None}
            parameters = as_parameters(kind, {**spec.get("parameters", {}), **from_ui, **given})
            if old and (parameters != old.parameters or schedules.get(name) != _flag_schedule(old)):
                _drop_missed_runs(client, old)
            client.create_deployment(
                client.create_flow(flow),
                name,
                description=spec["description"],
                entrypoint=spec["entrypoint"],
                work_pool_name=POOL,
                parameters=parameters,
                parameter_openapi_schema=form_schema(kind),
                enforce_parameter_schema=True,
                schedules=_schedules(old, schedules.get(name)),
                paused=old.paused if old else None,
                pull_steps=[
                    {"prefect.deployments.steps.set_working_directory": {"directory": str(Path.cwd())}}
                ],
            )
    with replacing(noted) as temporary:
        temporary.write_text(
            json.dumps({name: as_options(kinds[name], own) for name, own in options.items()})
        )


def _schedules(
    old: DeploymentResponse | None, of_flag: CronSchedule | None
) -> list[DeploymentScheduleCreate]:
    kept = [
        one.model_dump(include=set(DeploymentScheduleCreate.model_fields))
        | {"parameters": concealed_request(one.parameters or {})}
        for one in (old.schedules if old else [])
        if one.slug != _FLAG_SCHEDULE
    ]
    kept += [{"schedule": of_flag, "slug": _FLAG_SCHEDULE}] if of_flag else []
    return list(map(DeploymentScheduleCreate.model_validate, kept))


def _flag_schedule(deployment: DeploymentResponse) -> object:
    return next((one.schedule for one in deployment.schedules if one.slug == _FLAG_SCHEDULE), None)


def _drop_missed_runs(client: SyncPrefectClient, deployment: DeploymentResponse) -> None:
    """Those that came due while the server was down hold the parameters of then."""
    for one in client.read_flow_runs(
        deployment_filter=DeploymentFilter.model_validate({"id": {"any_": [deployment.id]}}),
        flow_run_filter=FlowRunFilter.model_validate({"state": {"type": {"any_": ["SCHEDULED"]}}}),
    ):
        if one.auto_scheduled and not one.run_count:
            client.delete_flow_run(one.id)


def run_deployed(deployment: str, parameters: dict[str, Any], variables: Mapping[str, str]) -> Outcome:
    """Have the worker run a deployment and wait for it. Interrupting the wait cancels the run."""
    kind = REQUEST_OF_FLOW[deployment.partition("/")[0]]
    request = validated(kind, parameters)
    with get_client(sync_client=True) as client:
        found = client.read_deployment_by_name(deployment)
        flow_run = client.create_flow_run_from_deployment(
            found.id,
            # Prefect fills in whatever a flow run leaves out with the deployment's.
            parameters=dict.fromkeys(found.parameters) | as_parameters(kind, chosen_values(request)),
            name=request.run,
            job_variables={"env": dict(variables)},
            labels=dict(SETTLED),
        )
        state = flow_run.state
        try:
            while state is None or not state.is_final():
                time.sleep(_POLL_SECONDS)
                state = client.read_flow_run(flow_run.id).state
        except KeyboardInterrupt:
            is_waiting = state is None or state.is_scheduled()
            client.set_flow_run_state(flow_run.id, Cancelled() if is_waiting else Cancelling())
            raise
    message = state.message or f"the flow run ended as {state.name}"
    if state.is_completed():
        return Outcome("done")
    if _REFUSAL in message:
        return Outcome("refused", message.partition(_REFUSAL)[2])
    return Outcome("failed", message.removeprefix("Flow run encountered an exception: "))


def _find(client: SyncPrefectClient, name: str) -> DeploymentResponse | None:
    try:
        return client.read_deployment_by_name(name)
    except ObjectNotFound:
        return None

"""Registering the deployments of `prefect.yaml`, and running a flow through its deployment."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.states import Cancelled, Cancelling
from prefect.workers.process import ProcessWorker

from capscope.flows.launcher import Outcome
from capscope.flows.served import POOL, deployment_specs
from capscope.formats.errors import InputError

_FLAG_SCHEDULE = "capscope-serve"
_POLL_SECONDS = 0.5
_REFUSAL = f"{InputError.__name__}: "
# What changes a run's results or its hardware must reach the worker as the command had it.
_FORWARDED_PREFIXES = ("CAPSCOPE_", "CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS")


def register(parameters: Mapping[str, Mapping[str, Any]], schedules: Mapping[str, CronSchedule]) -> None:
    """Create or update every deployment. Parameters and schedules that were set in the UI stay."""
    with get_client(sync_client=True) as client:
        try:
            template = ProcessWorker.get_default_base_job_template()
            client.create_work_pool(WorkPoolCreate(name=POOL, type="process", base_job_template=template))
        except ObjectAlreadyExists:
            pass
        for name, spec in deployment_specs().items():
            flow = resolve_name(spec["entrypoint"])
            old = _find(client, f"{flow.name}/{name}")
            kept = [
                DeploymentScheduleCreate(
                    **schedule.model_dump(include=set(DeploymentScheduleCreate.model_fields))
                )
                for schedule in (old.schedules if old else [])
                if schedule.slug != _FLAG_SCHEDULE
            ]
            if name in schedules:
                kept.append(DeploymentScheduleCreate(schedule=schedules[name], slug=_FLAG_SCHEDULE))
            client.create_deployment(
                client.create_flow(flow),
                name,
                description=spec["description"],
                entrypoint=spec["entrypoint"],
                work_pool_name=POOL,
                parameters={
                    **spec.get("parameters", {}),
                    **(old.parameters if old else {}),
                    **parameters[name],
                },
                parameter_openapi_schema=flow.parameters.model_dump_for_openapi(),
                enforce_parameter_schema=True,
                schedules=kept,
                paused=old.paused if old else None,
                pull_steps=[
                    {"prefect.deployments.steps.set_working_directory": {"directory": str(Path.cwd())}}
                ],
            )


def run_deployed(deployment: str, parameters: dict[str, Any]) -> Outcome:
    """Have the worker run a deployment and wait for it. Interrupting the wait cancels the run."""
    environment = {name: value for name, value in os.environ.items() if name.startswith(_FORWARDED_PREFIXES)}
    with get_client(sync_client=True) as client:
        flow_run = client.create_flow_run_from_deployment(
            client.read_deployment_by_name(deployment).id,
            parameters=parameters,
            name=parameters.get("name"),
            job_variables={"env": environment},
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

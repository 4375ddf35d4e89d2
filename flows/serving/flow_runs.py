"""Prefect's record of a flow run: what it asks for, what it is called, and whether it is still alive."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import httpx
import psutil
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, WorkPoolFilter
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed

from capscope.base.errors import InputError
from capscope.base.options import flat_options, from_options, options_of
from capscope.flows.serving.form import MORE, as_parameters, chosen_values, overridden
from capscope.flows.serving.served import POOL
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import find_run

# Its parameters are all that it asks for, so the deployment's add nothing: a command's run, or a retry.
SETTLED = {"capscope.settled": True}


def request_of(kind: Any, flow_run: FlowRun) -> Any:
    with get_client(sync_client=True) as client:
        if flow_run.deployment_id and not SETTLED.keys() & flow_run.labels.keys():
            options = overridden(
                kind, client.read_deployment(flow_run.deployment_id).parameters, flow_run.parameters
            )
        else:
            given = flat_options(kind, flow_run.parameters)
            options = given | (given.pop(MORE, None) or {})
    if unknown := sorted(options.keys() - options_of(kind).keys() - {MORE}):
        raise InputError(f"there is no parameter {unknown[0]!r}")
    return from_options(kind, options)


def settle(flow_run: FlowRun, request: Any) -> None:
    """Name it for its run, and make its parameters those that are really used."""
    with get_client(sync_client=True) as client:
        parameters = as_parameters(type(request), chosen_values(request))
        client.update_flow_run(flow_run.id, name=request.run, parameters=parameters)
        client.update_flow_run_labels(flow_run.id, dict(SETTLED))


def resumed(request: Any, flow_run: FlowRun) -> Any:
    """A retry goes on from the attempt before it, which has already replaced the run."""
    record = find_run(Warehouse(request.warehouse), request.run) if request.replace else None
    created = f"{flow_run.created:%Y-%m-%d %H:%M:%S}"
    is_replaced = record and flow_run.run_count > 1 and record.started_at >= created
    return replace(request, replace=False) if is_replaced else request


def crash_abandoned() -> None:
    """A run whose worker was stopped would stay Running for ever, and the UI offers no Retry for that."""
    message = "Its process ended when `capscope serve` stopped. Retry goes on from the finished shards."
    with get_client(sync_client=True) as client:
        for one in _in_pool(client, "PENDING", "RUNNING", "CANCELLING"):
            if not _is_alive(one):
                is_cancelled = one.state and one.state.is_cancelling()
                client.set_flow_run_state(
                    one.id, Cancelled() if is_cancelled else Crashed(message=message), force=True
                )


def name_waiting(kinds: dict[str, Any]) -> None:
    """Those that have not started, too, say which run they are for. `kinds` is by deployment."""
    with suppress(httpx.HTTPError, ObjectNotFound), get_client(sync_client=True) as client:
        waiting = [one for one in _in_pool(client, "SCHEDULED") if not SETTLED.keys() & one.labels.keys()]
        deployments: dict[Any, Any] = {one.id: one for one in client.read_deployments()} if waiting else {}
        for one in waiting:
            if (deployment := deployments.get(one.deployment_id)) and (kind := kinds.get(deployment.name)):
                with suppress(InputError):  # it says so when it runs
                    run = from_options(kind, overridden(kind, deployment.parameters, one.parameters)).run
                    if one.name != run:
                        client.set_flow_run_name(one.id, run)


def _in_pool(client: SyncPrefectClient, *states: str) -> list[FlowRun]:
    return client.read_flow_runs(
        work_pool_filter=WorkPoolFilter.model_validate({"name": {"any_": [POOL]}}),
        flow_run_filter=FlowRunFilter.model_validate({"state": {"type": {"any_": states}}}),
    )


def _is_alive(flow_run: FlowRun) -> bool:
    """Its number may have gone to another process."""
    with suppress(psutil.Error, ValueError):
        process = psutil.Process(int((flow_run.infrastructure_pid or "").rpartition(":")[2]))
        return process.environ().get("PREFECT__FLOW_RUN_ID", "").replace("-", "") == flow_run.id.hex
    return False

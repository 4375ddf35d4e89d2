"""The process that `flows.launcher` starts: it finds or starts a Prefect server and runs one flow."""

import json
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from capscope.base.errors import InputError
from capscope.base.options import texts_in
from capscope.base.remote import URL, is_for_storage
from capscope.base.secrets import SECRET_PREFIX, masked
from capscope.flows.executors.worker_origin import start_origin
from capscope.flows.serving.access import new_password
from capscope.flows.serving.launcher import GRACE_SECONDS, Outcome
from capscope.flows.serving.served import (
    AUTH_VARIABLE,
    DEPLOYMENT_OF_FLOW,
    EXPORT_FLOW,
    RERUN_FLOW,
    Served,
    find_served,
    named_server,
    without_password,
)
from capscope.flows.serving.server import PRIVATE_VARIABLE, private_server, quick_client_settings
from capscope.tasks.garbage import collect_rarely

_FORWARDED = ("CAPSCOPE_", "CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS")


def main(job_file: Path) -> None:
    collect_rarely()
    job = json.loads(job_file.read_bytes())
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs inherit it ignored
    threading.Thread(target=_stop_with_the_command, daemon=True).start()
    if secret := os.environ.get(AUTH_VARIABLE):  # the server is then the user's own, or about to be
        os.environ.setdefault("PREFECT_API_AUTH_STRING", secret)
    try:
        outcome = _run(job["flow"], job["parameters"], job["secrets"])
    except InputError as error:
        outcome = Outcome("refused", str(error))
    except Exception as error:
        traceback.print_exc()
        outcome = Outcome("failed", " ".join(str(error).split()) or type(error).__name__)
    Path(job["outcome"]).write_text(json.dumps(asdict(outcome)))


def _run(flow: str, parameters: dict[str, Any], secrets: list[str]) -> Outcome:
    named = named_server()
    with ExitStack() as stack:
        settings, served = _find_server(flow, parameters, stack)
        os.environ.update(settings)  # for Dask's workers

        import prefect.settings

        present = {getattr(prefect.settings, name): value for name, value in settings.items()}
        stack.enter_context(prefect.settings.temporary_settings(present))
        _check_server(settings["PREFECT_API_URL"], named)
        variables = _forwarded_variables(secrets)
        hidden = [name for name, value in variables.items() if masked({name: value}) != {name: value}]
        # The worker must find the same storage, and may not be sent its credentials.
        has_url = (
            any(map(URL.match, texts_in(parameters)))
            or flow in (EXPORT_FLOW, RERUN_FLOW)
            or parameters.get("from_run")
        )
        storage = [name for name in os.environ if has_url and is_for_storage(name)]
        if served and flow in DEPLOYMENT_OF_FLOW and served.has_variables([*secrets, *hidden, *storage]):
            from capscope.flows.serving.deployments import run_deployed

            plain = {name: value for name, value in variables.items() if name not in hidden}
            return run_deployed(DEPLOYMENT_OF_FLOW[flow], parameters, plain)
        result = resolve_name(flow)(**parameters)
        _flush_to_server()
    return Outcome("done", result=result)


def _find_server(
    flow: str, parameters: dict[str, Any], stack: ExitStack
) -> tuple[dict[str, str], Served | None]:
    """Its client's settings. Left to itself, Prefect would start a server in every Dask worker."""
    password, private = new_password(), dict[str, str]()

    def load_flow(url: str) -> None:
        if not _configured_url():
            private.update(quick_client_settings(), PREFECT_API_URL=url, PREFECT_API_AUTH_STRING=password)
            os.environ.update(private | {PRIVATE_VARIABLE: "1"})
            if not parameters.get("cluster", {}).get("dask_address"):
                start_origin()
        resolve_name(flow)

    # Asking Prefect takes a second, in which the server can be starting.
    if not named_server() and not (flow in DEPLOYMENT_OF_FLOW and find_served(None)):
        stack.enter_context(private_server(load_flow, password))
        if private:
            return private, None
        stack.close()
    served = find_served(url := _configured_url())
    return served.client_settings() if served else {"PREFECT_API_URL": url}, served


def _configured_url() -> str:
    import prefect.settings

    return prefect.settings.PREFECT_API_URL.value() or ""


def _forwarded_variables(secrets: list[str]) -> dict[str, str]:
    """What changes a run's results or its hardware must reach the worker as the command had it."""
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_FORWARDED) and name not in secrets and not name.startswith(SECRET_PREFIX)
    }


def _check_server(url: str, named: tuple[str, str] | None) -> None:
    import httpx
    from prefect import get_client

    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, RuntimeError) as error:
        where = f"Prefect server at {without_password(url)}"
        if "401" in str(error):
            secret = "PREFECT_API_KEY" if "/accounts/" in url else "PREFECT_API_AUTH_STRING"
            raise InputError(f"the {where} wants a password: set {secret}") from None
        undoing = f", or {named[1]}" if named else ""
        raise InputError(f"no Prefect server answers at {without_password(url)}: start it{undoing}") from None


def _flush_to_server() -> None:
    """Send what is queued while the server is still there to take it."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all()
    EventsWorker.drain_all()


def _stop_with_the_command() -> None:
    """Standard input closes when the command is interrupted or killed."""
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    finally:
        # Also when the command is gone and cannot see to it. It spares the libraries' slow exit handlers
        # too, while multiprocessing's tracker, which ignores this signal, still removes the semaphores.
        sys.stdout.flush()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.killpg(0, signal.SIGTERM)

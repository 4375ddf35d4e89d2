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

from capscope.flows.launcher import GRACE_SECONDS, Outcome
from capscope.flows.served import AUTH_VARIABLE, named_server, served_deployment, without_password
from capscope.flows.server import PRIVATE_VARIABLE, private_server, quick_client_settings
from capscope.formats.errors import InputError
from capscope.tasks.garbage import collect_rarely


def main(job_file: Path) -> None:
    collect_rarely()
    job = json.loads(job_file.read_bytes())
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs inherit it ignored
    threading.Thread(target=_stop_with_the_command, daemon=True).start()
    if secret := os.environ.get(AUTH_VARIABLE):  # the server is then the user's own, or about to be
        os.environ.setdefault("PREFECT_API_AUTH_STRING", secret)
    try:
        outcome = _run(job["flow"], job["parameters"])
    except InputError as error:
        outcome = Outcome("refused", str(error))
    except Exception as error:
        traceback.print_exc()
        outcome = Outcome("failed", " ".join(str(error).split()) or type(error).__name__)
    Path(job["outcome"]).write_text(json.dumps(asdict(outcome)))


def _run(flow: str, parameters: dict[str, Any]) -> Outcome:
    from prefect.settings import PREFECT_API_SSL_CERT_FILE, PREFECT_API_URL, temporary_settings

    named = named_server()
    with ExitStack() as stack:
        url, deployment = served_deployment(flow, PREFECT_API_URL.value()) or (PREFECT_API_URL.value(), None)
        if not url:  # left to itself, Prefect would start a server in every Dask worker
            url = stack.enter_context(private_server(lambda: resolve_name(flow)))
            os.environ.update(quick_client_settings() | {PRIVATE_VARIABLE: "1"})
            stack.enter_context(
                temporary_settings({PREFECT_API_SSL_CERT_FILE: os.environ["PREFECT_API_SSL_CERT_FILE"]})
            )
        os.environ["PREFECT_API_URL"] = url
        stack.enter_context(temporary_settings({PREFECT_API_URL: url}))
        _check_server(url, named)
        if deployment:
            from capscope.flows.deployments import run_deployed

            return run_deployed(deployment, parameters)
        result = resolve_name(flow)(**parameters)
        _flush_to_server()
    return Outcome("done", result=result)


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

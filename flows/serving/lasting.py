"""A lasting Prefect server with its UI and a worker."""

import ipaddress
import json
import os
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib import import_module
from typing import IO, TYPE_CHECKING, Any

import psutil
from filelock import Timeout

from capscope.base.errors import InputError
from capscope.base.storage import cache_folder
from capscope.flows.serving import lifeline
from capscope.flows.serving.access import certificate_for, kept_private, new_password, write_private
from capscope.flows.serving.served import (
    AUTH_VARIABLE,
    POOL,
    Served,
    address_file,
    password_file,
    prefect_home,
    serve_lock,
)
from capscope.flows.serving.server import NO_TELEMETRY, reachable_host, running_server, stop

if TYPE_CHECKING:
    from prefect.client.schemas.schedules import CronSchedule

# After a pause, every missed schedule is due at once.
_MAX_CONCURRENT_RUNS = 4


@dataclass(frozen=True)
class Service:
    """`password` is None where the user has set their own."""

    ui_url: str
    password: str | None
    processes: dict[str, subprocess.Popen[bytes]]


@contextmanager
def serving(
    host: str,
    port: int,
    parameters: Mapping[str, Mapping[str, Any]],
    crons: Mapping[str, str],
    timezone: str | None,
    log: IO[bytes],
    secrets: Mapping[str, str],
) -> Iterator[Service]:
    """Start the server, register the deployments with `parameters` and `crons`, and start the worker."""
    certificate = None if _checked_address(host, port).is_loopback else certificate_for(host)
    address, own = reachable_host(host), os.environ.get(AUTH_VARIABLE)
    ui_url = f"http{'s' if certificate else ''}://{f'[{address}]' if ':' in address else address}:{port}"
    password = own or kept_private(password_file(), new_password).read_text().strip()
    served = Served(f"{ui_url}/api", 0, str(certificate) if certificate else None, bool(own))
    os.environ.update(
        NO_TELEMETRY | served.client_settings()
    )  # Prefect reads these when it is first imported
    schedules = {name: _schedule(cron, timezone) for name, cron in crons.items()}
    settings = {
        AUTH_VARIABLE: password,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(cache_folder("prefect") / "ui"),
        "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "10",
    }
    with ExitStack() as stack:
        try:
            stack.enter_context(serve_lock().acquire(timeout=1))
        except Timeout:
            raise InputError(
                "`capscope serve` is already running; another needs its own PREFECT_HOME"
            ) from None
        address_file().unlink(missing_ok=True)
        prefect_home().chmod(0o700)  # whoever can write to its database can schedule any command
        load_flows = partial(import_module, "capscope.flows.runs")
        server = stack.enter_context(running_server(host, port, settings, load_flows, log, certificate))
        from capscope.flows.serving.deployments import register
        from capscope.flows.serving.flow_runs import crash_abandoned

        register(parameters, schedules)
        crash_abandoned()
        worker = stack.enter_context(_running_worker(log, secrets))
        write_private(address_file(), json.dumps(asdict(replace(served, worker_pid=worker.pid))))
        stack.callback(address_file().unlink, missing_ok=True)
        yield Service(ui_url, None if own else password, {"server": server, "worker": worker})


@contextmanager
def _running_worker(log: IO[bytes], secrets: Mapping[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    command = [*lifeline.command("prefect"), "--no-prompt", "worker", "start", "--pool", POOL]
    options = ["--type", "process", "--limit", str(_MAX_CONCURRENT_RUNS), "--install-policy", "never"]
    worker = subprocess.Popen(
        [*command, *options],
        env={
            "PREFECT_WORKER_QUERY_SECONDS": "2",
            "PREFECT_WORKER_PREFETCH_SECONDS": "2",
            **os.environ,
            **secrets,
        },
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
    )
    try:
        yield worker
    finally:
        descendants = []
        with suppress(psutil.NoSuchProcess):
            descendants = psutil.Process(worker.pid).children(recursive=True)
        stop(worker)
        for process in descendants:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _checked_address(host: str, port: int) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except OSError as error:
        raise InputError(f"--host {host}: {error.strerror}") from None
    if (found := ipaddress.ip_address(address[0])).is_unspecified and not os.environ.get(AUTH_VARIABLE):
        raise InputError(
            f"--host {host} would listen on every network: give the name by which workers reach this "
            f"machine, or set {AUTH_VARIABLE}=user:password"
        )
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}:{port} ({os.strerror(error.errno or 0)}): pass --port"
        ) from None
    return found


def _schedule(cron: str, timezone: str | None) -> "CronSchedule":
    from prefect.client.schemas.schedules import CronSchedule

    try:
        return CronSchedule(cron=cron, timezone=timezone)
    except ValueError:
        zone = f" in the time zone {timezone!r}" if timezone else ""
        raise InputError(
            f'{cron!r} is not a cron line{zone}: write five fields, such as "0 2 * * *"'
        ) from None

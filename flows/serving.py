"""A lasting Prefect server with its UI and a worker."""

import ipaddress
import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import IO, TYPE_CHECKING, Any

import psutil
from filelock import Timeout

from capscope.flows.served import AUTH_VARIABLE, POOL, address_file, serve_lock
from capscope.flows.server import NO_TELEMETRY, reachable_host, running_server, stop
from capscope.formats.errors import InputError
from capscope.formats.storage import cache_folder

if TYPE_CHECKING:
    from prefect.client.schemas.schedules import CronSchedule

# After a pause, every missed schedule is due at once.
_MAX_CONCURRENT_RUNS = 4


@dataclass(frozen=True)
class Service:
    ui_url: str
    processes: dict[str, subprocess.Popen[bytes]]


@contextmanager
def serving(
    host: str,
    port: int,
    parameters: Mapping[str, Mapping[str, Any]],
    crons: Mapping[str, str],
    timezone: str | None,
    log: IO[bytes],
) -> Iterator[Service]:
    """Start the server, register the deployments with `parameters` and `crons`, and start the worker."""
    _check_address(host, port)
    address = reachable_host(host)
    ui_url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
    # Prefect reads its settings when it is first imported.
    os.environ.update(NO_TELEMETRY, PREFECT_API_URL=f"{ui_url}/api")
    if secret := os.environ.get(AUTH_VARIABLE):
        os.environ["PREFECT_API_AUTH_STRING"] = secret
    schedules = {name: _schedule(cron, timezone) for name, cron in crons.items()}
    settings = {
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
        load_flows = partial(import_module, "capscope.flows.runs")
        server = stack.enter_context(running_server(host, port, settings, load_flows, log))
        from capscope.flows.deployments import register

        register(parameters, schedules)
        worker = stack.enter_context(_running_worker(log))
        address_file().write_text(f"{ui_url}/api")
        stack.callback(address_file().unlink, missing_ok=True)
        yield Service(ui_url, {"server": server, "worker": worker})


@contextmanager
def _running_worker(log: IO[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    command = [sys.executable, "-P", "-m", "prefect", "--no-prompt", "worker", "start", "--pool", POOL]
    options = ["--type", "process", "--limit", str(_MAX_CONCURRENT_RUNS), "--install-policy", "never"]
    worker = subprocess.Popen(
        [*command, *options],
        env={"PREFECT_WORKER_QUERY_SECONDS": "2", "PREFECT_WORKER_PREFETCH_SECONDS": "2", **os.environ},
        stdin=subprocess.DEVNULL,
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


def _check_address(host: str, port: int) -> None:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except OSError as error:
        raise InputError(f"--host {host}: {error.strerror}") from None
    if not ipaddress.ip_address(address[0]).is_loopback and not os.environ.get(AUTH_VARIABLE):
        raise InputError(
            f"whoever reaches {host}:{port} could run code on this machine: "
            f"set {AUTH_VARIABLE}=user:password to listen beyond loopback"
        )
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(
            f"cannot listen on {host}:{port} ({os.strerror(error.errno or 0)}): pass --port"
        ) from None


def _schedule(cron: str, timezone: str | None) -> "CronSchedule":
    from prefect.client.schemas.schedules import CronSchedule

    try:
        return CronSchedule(cron=cron, timezone=timezone)
    except ValueError:
        zone = f" in the time zone {timezone!r}" if timezone else ""
        raise InputError(
            f'{cron!r} is not a cron line{zone}: write five fields, such as "0 2 * * *"'
        ) from None

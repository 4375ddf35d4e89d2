"""Running `capscope` as a user does."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from capscope.flows.serving.server import NO_TELEMETRY, quick_client_settings
from capscope.warehouse.connection import connect, connect_for, fetch
from capscope.warehouse.layout import Warehouse
from support.forking import run_forked

BIN = Path(sys.executable).parent
FAULTS = str(Path(__file__).parent / "faults")
PATIENCE_SECONDS = 600
INLINE, ON_PREFECT = ("--executor", "inline"), ("--executor", "prefect")
RESULT_VIEWS = ["caption_analysis", "image_analysis", "image_tuples", "findings"]


def environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    own = {"PYTHONPATH": FAULTS, "OMP_NUM_THREADS": "1"} | quick_client_settings()
    home = {"PREFECT_HOME": str(Path(os.environ["CAPSCOPE_CACHE"]) / f"prefect-home-{os.getpid()}")}
    return inherited | NO_TELEMETRY | own | home | {name: str(value) for name, value in variables.items()}


class Capscope:
    """The command, bound to a warehouse and to environment variables."""

    def __init__(self, warehouse, **variables):
        self.warehouse = warehouse
        self.environment = environment(CAPSCOPE_WAREHOUSE=warehouse, **variables)

    def start(self, *arguments, within=(), **options):
        command = [*within, BIN / "capscope", *map(str, arguments)]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=self.environment, stdout=pipe, stderr=pipe, text=True, **options)

    def __call__(self, *arguments, status=0, **options):
        """What needs more of a process than its variables and its folder gets a new one."""
        if options.keys() - {"cwd"} or self.environment["PYTHONPATH"] != FAULTS:
            return self.finish(self.start(*arguments, **options), status)
        done = run_forked(list(map(str, arguments)), self.environment, PATIENCE_SECONDS, **options)
        return self._checked(done, status)

    def finish(self, process, status=0):
        try:
            out, err = process.communicate(timeout=PATIENCE_SECONDS)
        finally:
            process.kill()
        return self._checked(subprocess.CompletedProcess(process.args, process.returncode, out, err), status)

    def _checked(self, done, status):
        logs = "".join(log.read_text()[-4000:] for log in self.warehouse.glob("logs/*.log"))
        assert done.returncode == status, f"{done.stdout}\n{done.stderr}\n{logs}"
        assert "Traceback" not in done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--format", "json", **options).stdout)

    def rows(self, query, *parameters):
        with connect_for(Warehouse.open(self.warehouse), query) as connection:
            return fetch(connection, query, parameters)

    def column(self, query, *parameters):
        return [next(iter(row.values())) for row in self.rows(query, *parameters)]

    def has_used_prefect(self):
        return any("flow run" in log.read_text().lower() for log in self.warehouse.glob("logs/*.log"))

    def results(self, run="scenes"):
        """Every result row of a run, without what depends on where and under which name it ran."""
        chosen = "columns(lambda name: name not in ('run', 'path'))"
        with connect(Warehouse.open(self.warehouse), [run], relations=RESULT_VIEWS) as connection:
            return {
                view: fetch(connection, f"select {chosen} from {view} order by all") for view in RESULT_VIEWS
            }


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.5)
    return result


def family(process):
    root = psutil.Process(process.pid)
    return [root, *root.children(recursive=True)]


def alive(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(is_alive, processes))


def kill(processes):
    for process in alive(processes):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def listening_addresses(processes):
    sockets = [socket for process in alive(processes) for socket in process.net_connections("inet")]
    return {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}

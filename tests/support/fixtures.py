"""A real Prefect server and a real Dask cluster, started once and shared, since each start takes seconds."""

import json
import subprocess

import pytest
from filelock import FileLock

from capscope.flows.serving.server import PRIVATE_VARIABLE, free_port, private_server
from support.command import BIN, ON_PREFECT, Capscope, environment, family, kill
from support.scenes import Scenes, write_random_model


@pytest.fixture(scope="session")
def prefect_url(private_cache):
    with private_server(lambda _: None) as url:
        yield url


@pytest.fixture(scope="session")
def dask_address(private_cache, tmp_path_factory):
    """A `dask scheduler` and two `dask worker` processes."""
    from distributed import Client

    folder, port = tmp_path_factory.mktemp("dask"), free_port()
    address = f"tcp://127.0.0.1:{port}"
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--nthreads", "1", "--memory-limit", "0"]
    quiet = environment(
        DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False,
        DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL="1s",
        DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL="10s",
        DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL="10s",
    )
    with (folder / "dask.log").open("w") as log:
        processes = [
            subprocess.Popen([BIN / "dask", *command, *loopback], env=quiet, cwd=folder, stderr=log)
            for command in (["scheduler", "--port", str(port)], worker, worker)
        ]
    try:
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address
    finally:
        for process in processes:
            kill(family(process))
            process.wait()


@pytest.fixture(scope="session")
def on_cluster(dask_address):
    return ["--dask-address", dask_address]


@pytest.fixture(scope="session")
def on_server(prefect_url):
    return {"PREFECT_API_URL": prefect_url, PRIVATE_VARIABLE: 1}


@pytest.fixture
def capscope(tmp_path, on_server):
    return Capscope(tmp_path / "warehouse", **on_server)


@pytest.fixture
def offline(tmp_path):
    """With no Prefect server in use, so that small runs are inline."""
    return Capscope(tmp_path / "warehouse")


@pytest.fixture(scope="session")
def random_model(tmp_path_factory):
    return write_random_model(tmp_path_factory.mktemp("model") / "random.safetensors")


@pytest.fixture
def scenes(tmp_path, random_model):
    return Scenes(tmp_path, random_model).add(range(12))


@pytest.fixture(scope="session")
def undisturbed(private_cache, common_folder, random_model):
    """A first run of the twelve scenes, with nothing set up: it starts its own server and cluster."""
    folder = common_folder / "undisturbed"
    command, said = Capscope(folder / "warehouse"), folder / "said.json"
    with FileLock(common_folder / "undisturbed.lock"):
        if not said.exists():
            done = command("run", *Scenes(folder, random_model).add(range(12)).flags(), *ON_PREFECT)
            said.write_text(json.dumps([done.stdout, done.stderr]))
    command.said = json.loads(said.read_text())
    return command

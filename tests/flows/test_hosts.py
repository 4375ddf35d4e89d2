"""Workers that are not the command's own: in other folders, environments and network namespaces."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import Client

from capscope.base.errors import InputError
from capscope.base.hardware import Gpu
from capscope.flows.executors import probing
from capscope.flows.executors.cluster import Workers
from capscope.flows.executors.cluster_options import Cluster
from capscope.flows.serving.served import server_notice
from capscope.tasks.plan import Plan
from capscope.warehouse.layout import Warehouse
from support.command import BIN, Capscope, environment, family, kill, wait_for

HEAD, NODE = "10.9.0.1", "10.9.0.2"


def test_a_worker_of_another_release_is_refused_by_name(dask_address, prefect_url, tmp_path, monkeypatch):
    plan = Plan(Warehouse.create(tmp_path), "run", [])
    with Client(dask_address) as client:
        probing.Probe(plan, prefect_url, tmp_path).check(client)
        monkeypatch.setattr(probing, "release", lambda: "0.0.1")
        with pytest.raises(
            InputError, match=r"worker tcp://127\S+ on \S+ has capscope .*command has 0\.0\.1"
        ):
            probing.Probe(plan, prefect_url, None).check(client)


def test_analyses_get_every_core_of_a_machine_with_one_gpu(monkeypatch):
    monkeypatch.setattr("capscope.flows.executors.cluster.usable_gpus", lambda *_: [Gpu(0, memory=2**34)])
    monkeypatch.setattr("capscope.flows.executors.cluster.free_memory", lambda: 2**40)
    monkeypatch.setattr("capscope.flows.executors.worker_shapes.CPU_COUNT", 32)
    workers, shapes = Workers(Cluster()), []
    for uses_gpu in (True, False):
        workers.suit(uses_gpu=uses_gpu)
        shapes.append(workers._wanted_shape())
    assert [(one.workers, one.environment_of(0)["CUDA_VISIBLE_DEVICES"]) for one in shapes] == [
        (1, "0"),
        (16, ""),
    ]


def test_a_server_that_a_profile_names_is_said(tmp_path, monkeypatch):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.setenv("PREFECT_PROFILES_PATH", str(tmp_path / "profiles.toml"))
    assert server_notice() is None
    profile = 'active = "lab"\n[profiles.lab]\nPREFECT_API_URL = "https://me:secret@prefect.example/api"'
    (tmp_path / "profiles.toml").write_text(profile)
    assert "https://prefect.example/api" in server_notice()
    assert "prefect config unset PREFECT_API_URL" in server_notice()


class Machine:
    """A network namespace with a working folder, and a mount table, of its own."""

    def __init__(self, stack, folder):
        self.stack, self.folder = stack, folder
        folder.mkdir()
        self.entry = []
        holder = self.start("unshare", "--net", "--mount", "sleep", "3600")
        wait_for(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "sleep\n", "a namespace")
        self.pid, self.entry = (
            holder.pid,
            ["nsenter", f"--target={holder.pid}", "--net", "--mount", f"--wd={folder}"],
        )

    def start(self, *command, **variables):
        log = self.stack.enter_context((self.folder / "log").open("a"))
        command = [*self.entry, *map(str, command)]
        process = subprocess.Popen(command, env=environment(**variables), stdout=log, stderr=log)
        self.stack.callback(lambda: process.poll() is None and (kill(family(process)), process.wait()))
        return process

    def do(self, script):
        subprocess.run([*self.entry, "sh", "-ec", script], check=True)

    def has_said(self, text, times=1):
        wait_for(lambda: (self.folder / "log").read_text().count(text) >= times, text)


@pytest.fixture
def machines(tmp_path):
    trial = ["unshare", "--net", "--mount", "ip", "link", "add", "name", "one", "type", "veth"]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("this user may not make network namespaces")
    with ExitStack() as stack:
        head, node = (Machine(stack, tmp_path / name) for name in ("head", "node"))
        head.do(f"ip link add name wire type veth peer name wire netns {node.pid}")
        for machine, address in [(head, HEAD), (node, NODE)]:
            machine.do(f"ip address add {address}/24 dev wire; ip link set wire up; ip link set lo up")
        yield head, node


def test_workers_on_another_host(machines, scenes, undisturbed, tmp_path):
    head, node = machines
    scheduler, api = f"tcp://{HEAD}:8786", f"http://{HEAD}:4200/api"
    head.start(
        BIN / "dask", "scheduler", "--host", HEAD, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    )
    serving = (
        "from capscope.flows.serving.server import *\nwith running_server('0.0.0.0', 4200, {}, int) as s:"
    )
    head.start(sys.executable, "-c", f"{serving} print('serving', flush=True); s.wait()")
    joining = [BIN / "capscope", "worker", scheduler, "--workers", 1]
    first = node.start(*joining, PREFECT_HOME=node.folder)
    head.has_said("serving")

    def start(url):
        command = Capscope(tmp_path / "warehouse", PREFECT_API_URL=url)
        flags = [*scenes.flags(), "--dask-address", scheduler, "--shard-size", 3]
        return command, command.start("run", *flags, within=head.entry)

    node.do(f"mount -t tmpfs none {scenes.images}")
    command, process = start("http://127.0.0.1:4200/api")
    refusal = command.finish(process, status=2).stderr.splitlines()[-1]
    for fault in (f"worker tcp://{NODE}:", f"cannot read {scenes.images}", "cannot reach the Prefect server"):
        assert fault in refusal
    assert scenes.opened() == []

    node.do(f"umount {scenes.images}")
    scenes.fault(7).write_text("hang")
    command, process = start(api)
    wait_for(lambda: 7 in scenes.opened() or process.poll() is not None, "the first worker to be at work")
    kill(family(first))
    scenes.fault(7).unlink()
    node.start(*joining, PREFECT_HOME=node.folder)
    command.finish(process)
    assert command.results() == undisturbed.results()


def test_the_manuals_recipe_speaks_tls_and_admits_no_stranger(machines, scenes, undisturbed, tmp_path):
    head, node = machines
    address, shared = f"tls://{HEAD}:8786", {"PREFECT_HOME": head.folder / "prefect"}
    head.start(BIN / "capscope", "serve", "--host", HEAD, "--warehouse", tmp_path / "warehouse", **shared)
    head.start(BIN / "capscope", "scheduler", "--host", HEAD)
    node.start(BIN / "capscope", "worker", address, "--workers", 1, PREFECT_HOME=node.folder)
    head.has_said(f"The Prefect UI is at https://{HEAD}:4200")
    command = Capscope(tmp_path / "warehouse", **shared)
    command("run", *scenes.flags(), "--dask-address", address, within=head.entry)
    assert command.results() == undisturbed.results()

    stranger = Capscope(tmp_path / "other", CAPSCOPE_CACHE=tmp_path / "other-cache")
    for given in (address, f"tcp://{HEAD}:8786"):
        refusal = stranger("run", *scenes.flags(), "--dask-address", given, within=node.entry, status=2)
        assert "no Dask scheduler answers" in refusal.stderr
    asking = (
        f"import httpx; print(httpx.post('https://{HEAD}:4200/api/flows/filter', verify=False).status_code)"
    )
    assert subprocess.check_output([*node.entry, sys.executable, "-c", asking], text=True).strip() == "401"
    keys = list(Path(os.environ["CAPSCOPE_CACHE"]).glob("keys-*/*.pem"))
    assert len(keys) == 2 and not any(one.stat().st_mode & 0o077 for one in keys)

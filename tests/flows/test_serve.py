"""`capscope serve` through its API. test_ui.py has what is done in a browser."""

import asyncio
import sqlite3
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import httpx
import pytest

from capscope.flows.serving.server import free_port
from support.command import BIN, Capscope, environment, family, listening_addresses, wait_for
from support.scenes import Scenes
from support.served import Served

DEPLOYMENTS = {"pascal50s", "coco", "dataset", "import", "curate", "export", "rerun"}
NEW_YEAR = "0 0 1 1 *"
KEY = "Zq81-hunter2-Zq81"


@pytest.fixture(scope="module")
def served(tmp_path_factory, random_model, on_cluster):
    with Served(folder := tmp_path_factory.mktemp("served"), DOOR=KEY) as served:
        served.scenes = Scenes(folder, random_model).add(range(20, 24))
        yield served.start(*served.scenes.flags(), *on_cluster, "--schedule", NEW_YEAR)


def test_the_deployments_have_described_parameters_and_listen_on_loopback(served):
    deployments = {deployment["name"]: deployment for deployment in served.find("deployments")}
    assert deployments.keys() == DEPLOYMENTS
    assert [one["schedule"]["cron"] for one in deployments["dataset"]["schedules"]] == [NEW_YEAR]
    for deployment in deployments.values():
        schema = deployment["parameter_openapi_schema"]
        for group in [schema, *schema.get("definitions", {}).values()]:
            assert all(field.get("description") for field in group["properties"].values())
    assert listening_addresses(family(served.process)) == {"127.0.0.1"}
    assert served.api("GET", "admin/settings")["server"]["analytics_enabled"] is False
    foreign = httpx.get(f"{served.url}/api/health", headers={"Origin": "http://elsewhere.example"})
    assert "access-control-allow-origin" not in foreign.headers


def test_only_the_owner_gets_in(served):
    for auth in (None, ("owner", "guess")):
        for path in ("flow_runs/filter", f"deployments/{served.deployment()['id']}/create_flow_run"):
            assert httpx.post(f"{served.url}/api/{path}", json={}, auth=auth).status_code == 401
    assert served.password not in httpx.get(f"{served.url}/ui-settings").text
    file = served.home / "capscope-serve.password"
    assert str(file) in served.signing_in and served.password not in served.signing_in
    assert [one.stat().st_mode & 0o077 for one in (file, served.home)] == [0, 0]


def test_a_commands_own_server_and_cluster_admit_no_stranger(scenes, offline, dask_address):
    from distributed.comm import connect

    async def greet(address):
        unchecked = ssl.create_default_context()
        unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
        (await asyncio.wait_for(connect(address, ssl_context=unchecked), 1)).abort()

    asyncio.run(greet(dask_address))  # a plain scheduler answers anybody
    scenes.fault(0).write_text("hang")
    process = offline.start("run", *scenes.flags(), "--executor", "prefect", "--workers", 1)
    wait_for(scenes.opened, "the run to be at work")
    sockets = [one for member in family(process) for one in member.net_connections("inet")]
    ports, answers = {one.laddr.port for one in sockets if one.status == "LISTEN"}, []
    for port in ports:
        for protocol in ("tcp", "tls"):
            with pytest.raises(OSError):
                asyncio.run(greet(f"{protocol}://127.0.0.1:{port}"))
        with suppress(httpx.TransportError):
            answers.append(httpx.post(f"http://127.0.0.1:{port}/api/flow_runs/filter").status_code)
            assert httpx.get(f"http://127.0.0.1:{port}/json/identity.json").status_code in (401, 404)
    scenes.fault(0).unlink()
    offline.finish(process)
    assert len(ports) >= 4 and answers.count(401) == 1 and min(answers) >= 400


def test_the_counts_are_true_and_a_run_that_captions_nothing_fails(served, scenes):
    (scenes.images / "00.png").write_bytes(b"no image")
    scenes.fault(11).write_text("fail")
    given = {"images": str(scenes.images), "references": str(scenes.references), "more": {"shard_size": 1}}
    flow_run = served.ended(served.submit(**given, name="some"))
    [card] = served.cards(flow_run)
    assert (flow_run["state_type"], card["description"]) == ("FAILED", "10 captioned, 1 rejected, 1 failed")
    assert "Input/output error" in card["data"] and "## Rejected" in card["data"]

    for photo in scenes.images.iterdir():
        photo.write_bytes(photo.name.encode())
    scenes.fault(11).unlink()
    flow_run = served.ended(served.submit(**given, name="none"))
    [card] = served.cards(flow_run)
    assert (flow_run["state_type"], card["description"]) == ("FAILED", "0 captioned, 12 rejected, 0 failed")
    assert "no photo could be captioned" in flow_run["state"]["message"]


def test_a_command_takes_nothing_from_the_deployment_and_no_secret_reaches_the_server(served, tmp_path):
    model = tmp_path / "model.py"
    model.write_text("def say(images, token): return [f'{len(token)} dogs'] * len(images)")
    flags = ["run", "--images", served.scenes.images, "--model", f"python:{model}:say", "--workers", 1]
    command = Capscope(tmp_path / "warehouse", PREFECT_HOME=served.home, DOOR=KEY)
    for name, value, is_deployed in [("named", "env:DOOR", True), ("typed", f"{KEY}x", False)]:
        command(*flags, "--name", name, "--model-option", f"token={value}")
        assert (served.latest()["name"], bool(served.latest()["deployment_id"])) == (name, is_deployed)
    assert command.column("select scored_count from runs") == [0, 0]
    assert command.column("select distinct caption from captions where run = 'named'") == ["17 dogs"]
    files = [one for folder in (served.home, served.command.warehouse) for one in folder.rglob("*")]
    assert not [one for one in files if one.is_file() and KEY.encode() in one.read_bytes()]


def test_the_form_is_taken_while_others_write_to_the_database(served):
    path, is_over = f"deployments/{served.deployment('coco')['id']}/create_flow_run", threading.Event()
    later = {"state": {"type": "SCHEDULED", "state_details": {"scheduled_time": "2099-01-01T00:00:00Z"}}}

    def write():
        with closing(
            sqlite3.connect(served.home / "prefect.db", timeout=60, isolation_level=None)
        ) as database:
            while not is_over.wait(0.02):
                database.execute("update flow set updated = strftime('%Y-%m-%d %H:%M:%f', 'now')")

    with ThreadPoolExecutor(5) as pool:
        writing = pool.submit(write)
        answers = list(pool.map(lambda _: served.request("POST", path, later), range(30)))
        is_over.set()
    writing.result()
    assert [one.status_code for one in answers] == [201] * 30
    made = served.find("flow_runs", deployments={"name": {"any_": ["coco"]}})
    for one in made:
        served.api("DELETE", f"flow_runs/{one['id']}")
    assert len(made) == 30


def test_a_schedule_fires_twice_and_takes_up_only_new_images(served):
    [deployment] = served.find("deployments", deployments={"name": {"any_": ["dataset"]}})
    one_at_a_time = {"concurrency_limit": 1, "concurrency_options": {"collision_strategy": "CANCEL_NEW"}}
    served.api("PATCH", f"deployments/{deployment['id']}", one_at_a_time)
    served.scenes.opened()
    # As the UI adds one. Seconds, the sixth field, keep the test short.
    schedules = f"deployments/{deployment['id']}/schedules"
    [schedule] = served.api("POST", schedules, [{"schedule": {"cron": "* * * * * */5"}, "active": True}])

    def has_completed(image_count):
        return served.command.column(
            "select image_count from runs where status = 'complete' and run = 'scenes'"
        ) == [image_count]

    wait_for(lambda: has_completed(4), "the first scheduled run")
    assert served.scenes.opened() == [20, 21, 22, 23]
    served.scenes.add([24, 25])
    wait_for(lambda: has_completed(6), "the second scheduled run")
    served.api("DELETE", f"{schedules}/{schedule['id']}")
    assert served.scenes.opened() == [24, 25]


def test_prefect_deploy_registers_the_same_deployments(prefect_url):
    pool = {"name": "capscope", "type": "process"}
    httpx.post(f"{prefect_url}/work_pools/", json=pool, timeout=60).raise_for_status()
    command = [BIN / "prefect", "--no-prompt", "deploy", "--all"]
    subprocess.run(
        command, cwd=Path(__file__).parents[2], env=environment(PREFECT_API_URL=prefect_url), check=True
    )
    assert {one["name"] for one in httpx.post(f"{prefect_url}/deployments/filter").json()} == DEPLOYMENTS


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--host", "0.0.0.0"], "PREFECT_SERVER_API_AUTH_STRING"),
        (["--schedule", "coco=nightly"], "not a cron line"),
        (["--schedule", NEW_YEAR], "needs --images"),
        (["--schedule", f"flickr={NEW_YEAR}"], "the deployments are"),
    ],
)
def test_serve_refuses(offline, flags, cause):
    assert cause in offline("serve", "--port", free_port(), *flags, status=2).stderr


def test_registering_again_keeps_what_was_set_in_the_ui(prefect_url):
    from prefect.client.schemas.schedules import CronSchedule
    from prefect.settings import PREFECT_API_URL, temporary_settings

    from capscope.flows.serving.deployments import register

    def read():
        return httpx.get(f"{prefect_url}/deployments/name/capscope-run/coco", timeout=60).json()

    with temporary_settings({PREFECT_API_URL: prefect_url}):
        register({name: {} for name in DEPLOYMENTS}, {"coco": CronSchedule(cron=NEW_YEAR)})
        url = f"{prefect_url}/deployments/{read()['id']}"
        httpx.post(
            f"{url}/schedules", json=[{"schedule": {"cron": "0 0 2 2 *"}, "active": False}]
        ).raise_for_status()
        httpx.patch(url, json={"parameters": {"limit": 5}}).raise_for_status()
        register({name: {"warehouse": "elsewhere"} for name in DEPLOYMENTS}, {})
    assert [(one["schedule"]["cron"], one["active"]) for one in read()["schedules"]] == [("0 0 2 2 *", False)]
    assert read()["parameters"] == {"preset": "coco-val2014", "limit": 5, "warehouse": "elsewhere"}

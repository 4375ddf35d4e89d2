import signal
import subprocess
from pathlib import Path

import httpx
import pytest

from capscope.flows.server import free_port
from support.command import (
    BIN,
    PATIENCE_SECONDS,
    Capscope,
    alive,
    environment,
    family,
    kill,
    listening_addresses,
    wait_for,
)
from support.scenes import Scenes

DEPLOYMENTS = {"pascal50s", "coco", "dataset", "import", "rerun"}
NEW_YEAR = "0 0 1 1 *"


class Served:
    def __init__(self, folder, model, on_cluster):
        self.home, self.port = folder / "prefect", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.scenes = Scenes(folder, model).add(range(4))
        self.command = Capscope(folder / "warehouse", PREFECT_HOME=self.home)
        flags = [*self.scenes.flags(), *on_cluster, "--port", self.port, "--schedule", NEW_YEAR]
        self.process = self.command.start("serve", *flags)
        assert self.url in self.process.stdout.readline(), self.process.stderr.read()

    def api(self, method, path, body=None):
        def answer():  # 503 says that its database is busy, and Prefect's own client asks again too
            response = httpx.request(method, f"{self.url}/api/{path}", json=body, timeout=PATIENCE_SECONDS)
            return None if response.status_code == 503 else response

        response = wait_for(answer, "the server").raise_for_status()
        return response.json() if response.content else None

    def find(self, kind, **filters):
        return self.api("POST", f"{kind}/filter", filters)


@pytest.fixture(scope="module")
def served(tmp_path_factory, random_model, on_cluster):
    served = Served(tmp_path_factory.mktemp("served"), random_model, on_cluster)
    yield served
    processes = family(served.process)
    served.process.send_signal(signal.SIGINT)
    try:
        served.command.finish(served.process)
        wait_for(lambda: not alive(processes), "serve's processes to end")
    finally:
        kill(processes)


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


def test_retry_in_the_browser_recomputes_only_the_failed_shard(
    served, scenes, on_cluster, undisturbed, page, tmp_path
):
    command = Capscope(tmp_path / "warehouse", PREFECT_HOME=served.home)
    name = "<img src=x onerror=alert(1)> **bold**"
    scenes.fault(5).write_text("fail")
    failure = command("run", *scenes.flags(), "--name", name, "--shard-size", 2, *on_cluster, status=1)
    assert "caption 3 of 6" in failure.stderr
    assert command.rows("select status, image_count from runs") == [{"status": "partial", "image_count": 10}]
    assert command.column("select distinct run_status from findings") == ["partial"]

    [flow_run] = served.find("flow_runs", flow_runs={"state": {"type": {"any_": ["FAILED"]}}})
    [artifact] = served.find("artifacts", artifacts={"key": {"any_": ["failed-shards"]}})
    page.goto(f"{served.url}/v2/artifacts/artifact/{artifact['id']}")
    page.get_by_role("heading", name=f"Failed shards of {name}").wait_for()
    page.get_by_text("Images: 04, 05").wait_for()
    assert "Input/output error" in page.inner_text("body")

    scenes.fault(5).unlink()
    scenes.opened()
    page.goto(f"{served.url}/v2/runs/flow-run/{flow_run['id']}")
    page.get_by_role("button", name="Open menu").first.click()
    page.get_by_role("menuitem", name="Retry").click()
    page.get_by_role("alertdialog").get_by_role("button", name="Retry").click()
    wait_for(
        lambda: served.api("GET", f"flow_runs/{flow_run['id']}")["state_type"] == "COMPLETED", "the retry"
    )
    assert scenes.opened() == [4, 5]
    assert command.results(name) == undisturbed.results()
    assert {"progress", "markdown", "image"} <= {artifact["type"] for artifact in served.find("artifacts")}
    assert all(url.startswith((served.url, "data:", "blob:")) for url in page.requested)


def test_a_schedule_fires_twice_and_takes_up_only_new_images(served):
    [deployment] = served.find("deployments", deployments={"name": {"any_": ["dataset"]}})
    one_at_a_time = {"concurrency_limit": 1, "concurrency_options": {"collision_strategy": "CANCEL_NEW"}}
    served.api("PATCH", f"deployments/{deployment['id']}", one_at_a_time)
    # As the UI adds one. Seconds, the sixth field, keep the test short.
    schedules = f"deployments/{deployment['id']}/schedules"
    [schedule] = served.api("POST", schedules, [{"schedule": {"cron": "* * * * * */5"}, "active": True}])

    def has_completed(image_count):
        return served.command.column("select image_count from runs where status = 'complete'") == [
            image_count
        ]

    wait_for(lambda: has_completed(4), "the first scheduled run")
    assert served.scenes.opened() == [0, 1, 2, 3]
    served.scenes.add([4, 5])
    wait_for(lambda: has_completed(6), "the second scheduled run")
    served.api("DELETE", f"{schedules}/{schedule['id']}")
    assert served.scenes.opened() == [4, 5]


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

    from capscope.flows.deployments import register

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

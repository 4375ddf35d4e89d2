"""`capscope serve`, with its API and its UI as their users reach them."""

import shutil
import signal

import httpx

from capscope.base.storage import cache_folder
from capscope.flows.serving.server import free_port
from support.command import PATIENCE_SECONDS, Capscope, alive, family, kill, wait_for


class Served:
    def __init__(self, folder, **variables):
        self.home, self.port = folder / "prefect", free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = Capscope(folder / "warehouse", PREFECT_HOME=self.home, **variables)
        self.process = None
        # A database that a private server has migrated spares most of the first start.
        for template in cache_folder("prefect").glob("empty-*.db"):
            self.home.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(template, self.home / "prefect.db")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self, *flags):
        self.stop()
        self.process = self.command.start("serve", *flags, "--port", self.port)
        assert self.url in self.process.stdout.readline(), self.process.stderr.read()
        self.signing_in = self.process.stdout.readline()
        self.password = (self.home / "capscope-serve.password").read_text()
        return self

    def stop(self, how=signal.SIGINT):
        if self.process:
            process, processes, self.process = self.process, family(self.process), None
            process.send_signal(how)
            try:
                self.command.finish(process, 0 if how == signal.SIGINT else -how)
                wait_for(lambda: not alive(processes), "serve's processes to end")
            finally:
                kill(processes)

    def request(self, method, path, body=None):
        auth = tuple(self.password.split(":"))
        return httpx.request(method, f"{self.url}/api/{path}", json=body, auth=auth, timeout=PATIENCE_SECONDS)

    def api(self, method, path, body=None):
        response = self.request(method, path, body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def find(self, kind, **filters):
        return self.api("POST", f"{kind}/filter", filters)

    def deployment(self, name="dataset"):
        [found] = self.find("deployments", deployments={"name": {"any_": [name]}})
        return found

    def submit(self, deployment="dataset", **parameters):
        path = f"deployments/{self.deployment(deployment)['id']}/create_flow_run"
        return self.api("POST", path, {"parameters": parameters})

    def latest(self):
        """Of the flow runs that are not a schedule's."""
        return next(
            one
            for one in self.find("flow_runs", sort="EXPECTED_START_TIME_DESC")
            if not one["auto_scheduled"]
        )

    def ended(self, flow_run, attempt=1):
        def read():
            found = self.api("GET", f"flow_runs/{flow_run['id']}")
            has_ended = found["state_type"] in ("COMPLETED", "FAILED") and found["run_count"] >= attempt
            return found if has_ended or found["state_type"] == "CRASHED" else None

        return wait_for(read, "the flow run to end")

    def cards(self, flow_run):
        """As the UI asks for them."""
        chosen = {"flow_run_id": {"any_": [flow_run["id"]]}, "type": {"not_any_": ["result"]}}
        return self.find("artifacts", artifacts=chosen)


class Pages:
    """The UI's default pages, signed in."""

    def __init__(self, served, page):
        self.served, self.page = served, page
        page.goto(served.url)
        page.get_by_placeholder("admin:pass").fill(served.password)
        page.get_by_role("button", name="Login").click()
        page.get_by_role("link", name="Deployments").first.wait_for()

    def open_deployment(self, name="dataset"):
        self.page.goto(self.served.url)
        self.page.get_by_role("link", name="Deployments").first.click()
        self.page.get_by_role("link", name=name, exact=True).click()

    def run(self, how):
        self.open_deployment()
        self.page.get_by_role("button", name="Run", exact=True).click()
        self.page.get_by_role("menuitem", name=how).click()

    def submitting(self):
        return self.page.expect_response(lambda response: response.url.endswith("/create_flow_run"))

    def open_run(self, flow_run):
        self.page.goto(f"{self.served.url}/v2/runs/flow-run/{flow_run['id']}")

    def choose(self, flow_run, action):
        self.open_run(flow_run)
        self.page.get_by_role("button", name="Open menu").first.click()
        self.page.get_by_role("menuitem", name=action).click()
        with self.page.expect_response(lambda one: one.url.endswith(("/set_state", "/resume"))):
            dialog = self.page.get_by_role("alertdialog").or_(self.page.get_by_role("dialog"))
            dialog.get_by_role("button", name=action).click()

    def card(self, flow_run):
        """The text of its only card."""
        [card] = self.served.cards(flow_run)
        self.page.goto(f"{self.served.url}/v2/artifacts/artifact/{card['id']}")
        return wait_for(self.page.get_by_test_id("markdown-display").inner_text, "the card to be drawn")

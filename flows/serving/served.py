"""How a command finds the Prefect server that is in use, without importing Prefect."""

import json
import os
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

POOL = "capscope"
AUTH_VARIABLE = "PREFECT_SERVER_API_AUTH_STRING"
RUN_FLOW, IMPORT_FLOW = "capscope.flows.runs:caption_and_analyse", "capscope.flows.runs:import_and_analyse"
CURATE_FLOW, EXPORT_FLOW = "capscope.flows.runs:curate", "capscope.flows.runs:export"
RERUN_FLOW = "capscope.flows.runs:rerun"
DEPLOYMENT_OF_FLOW = {
    RUN_FLOW: "capscope-run/dataset",
    IMPORT_FLOW: "capscope-import/import",
    CURATE_FLOW: "capscope-curate/curate",
    EXPORT_FLOW: "capscope-export/export",
    RERUN_FLOW: "capscope-rerun/rerun",
}


def deployment_specs() -> dict[str, dict[str, Any]]:
    import yaml

    project = yaml.safe_load((Path(__file__).parents[2] / "prefect.yaml").read_bytes())
    return {spec["name"]: spec for spec in project["deployments"]}


@dataclass(frozen=True)
class Served:
    """A running `capscope serve`. `certificate` is set where it speaks TLS."""

    api_url: str
    worker_pid: int
    certificate: str | None
    has_users_password: bool

    def client_settings(self) -> dict[str, str]:
        password = os.environ.get(AUTH_VARIABLE) if self.has_users_password else password_file().read_text()
        settings = {
            "PREFECT_API_URL": self.api_url,
            "PREFECT_API_AUTH_STRING": password and password.strip(),
            "PREFECT_API_SSL_CERT_FILE": self.certificate,
        }
        return {name: value for name, value in settings.items() if value}

    def has_variables(self, names: Iterable[str]) -> bool:
        """Whether its worker has the same values as this process. They cannot be sent through Prefect."""
        import psutil

        with suppress(psutil.Error):
            theirs = psutil.Process(self.worker_pid).environ()
            return all(theirs.get(name) == os.environ.get(name) for name in names)
        return not names


def find_served(api_url: str | None) -> Served | None:
    """If `serve` is up, and the user has named no other server."""
    if not address_file().is_file():
        return None
    with suppress(Timeout), serve_lock().acquire(blocking=False):
        return None  # the file outlived a killed server
    served = Served(**json.loads(address_file().read_bytes()))
    is_other = api_url and api_url.rstrip("/").replace("//localhost:", "//127.0.0.1:") != served.api_url
    return None if is_other else served


def is_server_in_use() -> bool:
    return bool(named_server() or find_served(None))


def named_server() -> tuple[str, str] | None:
    """The address that the environment or the active Prefect profile names, and how to undo that."""
    if url := os.environ.get("PREFECT_API_URL"):
        return url, "unset PREFECT_API_URL"
    with suppress(OSError, KeyError, tomllib.TOMLDecodeError):
        file = Path(os.environ.get("PREFECT_PROFILES_PATH") or prefect_home() / "profiles.toml")
        profiles = tomllib.loads(file.read_text(encoding="utf-8"))
        profile = os.environ.get("PREFECT_PROFILE") or profiles["active"]
        if url := profiles["profiles"][profile]["PREFECT_API_URL"]:
            return url, f"run `prefect config unset PREFECT_API_URL`, since the profile {profile!r} names it"
    return None


def server_notice() -> str | None:
    """For a run that is about to leave this machine, or to go where a forgotten profile says."""
    if not (named := named_server()):
        return None
    url, undoing = named
    if is_loopback(urlsplit(url).hostname) and os.environ.get("PREFECT_API_URL"):
        return None
    return (
        f"The run's parameters, logs, findings and main figure go to the Prefect server at "
        f"{without_password(url)}. To keep them here, pass --executor inline, or {undoing}."
    )


def is_loopback(host: str | None) -> bool:
    return host in ("localhost", "::1") or str(host).startswith("127.")


def without_password(url: str) -> str:
    return re.sub("//[^/]*@", "//", url)


def address_file() -> Path:
    return prefect_home() / "capscope-serve.json"


def password_file() -> Path:
    return prefect_home() / "capscope-serve.password"


def serve_lock() -> FileLock:
    return FileLock(prefect_home() / "capscope-serve.lock")


def prefect_home() -> Path:
    return Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()

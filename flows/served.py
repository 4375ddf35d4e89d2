"""How a command finds the Prefect server that is in use, without importing Prefect."""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

POOL = "capscope"
AUTH_VARIABLE = "PREFECT_SERVER_API_AUTH_STRING"
RUN_FLOW, IMPORT_FLOW = "capscope.flows.runs:caption_and_analyse", "capscope.flows.runs:import_and_analyse"
_DEPLOYMENT_OF_FLOW = {RUN_FLOW: "capscope-run/dataset", IMPORT_FLOW: "capscope-import/import"}


def deployment_specs() -> dict[str, dict[str, Any]]:
    import yaml

    project = yaml.safe_load((Path(__file__).parents[1] / "prefect.yaml").read_bytes())
    return {spec["name"]: spec for spec in project["deployments"]}


def served_deployment(flow: str, api_url: str | None) -> tuple[str, str] | None:
    """The API address and deployment for a flow, if `serve` is up and the user has named no other server."""
    if flow not in _DEPLOYMENT_OF_FLOW or not address_file().is_file():
        return None
    with suppress(Timeout), serve_lock().acquire(blocking=False):
        return None  # the file outlived a killed server
    served = address_file().read_text()
    if api_url and api_url.rstrip("/").replace("//localhost:", "//127.0.0.1:") != served:
        return None
    return served, _DEPLOYMENT_OF_FLOW[flow]


def is_server_in_use() -> bool:
    return bool(named_server() or served_deployment(RUN_FLOW, None))


def named_server() -> tuple[str, str] | None:
    """The address that the environment or the active Prefect profile names, and how to undo that."""
    if url := os.environ.get("PREFECT_API_URL"):
        return url, "unset PREFECT_API_URL"
    with suppress(OSError, KeyError, tomllib.TOMLDecodeError):
        file = Path(os.environ.get("PREFECT_PROFILES_PATH") or _prefect_home() / "profiles.toml")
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
    return _prefect_home() / "capscope-serve.url"


def serve_lock() -> FileLock:
    return FileLock(_prefect_home() / "capscope-serve.lock")


def _prefect_home() -> Path:
    return Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()

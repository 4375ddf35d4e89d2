"""Starting and stopping a Prefect server. Only its own process imports Prefect, which takes seconds."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO

from capscope.base.storage import cache_folder, replacing
from capscope.flows.serving import lifeline
from capscope.flows.serving.served import AUTH_VARIABLE
from capscope.tasks.garbage import collect_rarely

LOOPBACK = "127.0.0.1"
# Set while flows run on a server that nobody can look at.
PRIVATE_VARIABLE = "_CAPSCOPE_PRIVATE_SERVER"
NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
_START_SECONDS = 300
_STOP_SECONDS = 10


class ServerError(RuntimeError):
    """The Prefect server did not start."""


@contextmanager
def running_server(
    host: str,
    port: int,
    settings: Mapping[str, str],
    meanwhile: Callable[[], object],
    log: IO[bytes] | None = None,
    certificate: Path | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """A server that is answering. `meanwhile` is called during the seconds that it takes to start."""
    # Pages of other sites may not call it from the user's browser.
    own_origins = ",".join(f"http://{name}:{port}" for name in (LOOPBACK, "localhost"))
    environment = {
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": own_origins,
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",  # the workers keep every core busy
        **os.environ,
        **NO_TELEMETRY,
        **settings,
    }
    command = [*lifeline.command("uvicorn"), "--factory", f"{__name__}:create_app"]
    options = ["--host", host, "--port", str(port), "--log-level", "warning", "--timeout-keep-alive", "60"]
    options += ["--ssl-certfile", str(certificate)] if certificate else []
    process = subprocess.Popen(
        [*command, *options], env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log
    )
    try:
        meanwhile()
        _wait_until_listening(process, reachable_host(host), port)
        yield process
    finally:
        stop(process)


@contextmanager
def private_server(meanwhile: Callable[[str], object], password: str | None = None) -> Iterator[str]:
    """The API address of a server for one command. Its database is thrown away afterwards."""
    template = cache_folder("prefect") / f"empty-{version('prefect')}.db"
    with tempfile.TemporaryDirectory(prefix="capscope-prefect-", ignore_cleanup_errors=True) as home:
        database, port = Path(home) / "prefect.db", free_port()
        if template.is_file():  # spares the migrations, which are most of a first start
            shutil.copyfile(template, database)
        settings = {
            "PREFECT_HOME": home,
            "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}",
            "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": str(not template.is_file()),
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
            "PREFECT_SERVER_UI_ENABLED": "false",
            "PREFECT__SERVER_EPHEMERAL": "1",  # no scheduler or other polling services
        } | ({AUTH_VARIABLE: password} if password else {})
        url = f"http://{LOOPBACK}:{port}/api"
        with running_server(LOOPBACK, port, settings, lambda: meanwhile(url)) as process:
            if not template.is_file():
                _save_database(database, template)
            try:
                yield url
            finally:
                process.kill()


def create_app() -> object:
    """Prefect's application, for uvicorn to call in the server's process."""
    collect_rarely()
    from prefect.server.api import server
    from prefect.server.database.dependencies import set_database_config
    from prefect.settings import PREFECT_API_DATABASE_CONNECTION_URL

    from capscope.flows.serving.gate import Gate, PatientSqlite

    if (url := PREFECT_API_DATABASE_CONNECTION_URL.value()).startswith("sqlite"):
        set_database_config(PatientSqlite(connection_url=url))
    return Gate(server.create_app())


def quick_client_settings() -> dict[str, str]:
    """For a server without TLS. Every task makes a client, which would parse all of certifi's authorities."""
    import certifi

    file = cache_folder("prefect") / "one-authority.pem"
    if not file.is_file():
        with replacing(file) as temporary:
            temporary.write_text("".join(certifi.contents().partition("-----END CERTIFICATE-----")[:2]))
    return {"PREFECT_API_SSL_CERT_FILE": str(file)}


def has_ui() -> bool:
    """Whether anybody could see this flow's artifacts."""
    return not os.environ.get(PRIVATE_VARIABLE)


def reachable_host(host: str) -> str:
    return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
    if process.stdin:
        process.stdin.close()


def _wait_until_listening(process: subprocess.Popen[bytes], host: str, port: int) -> None:
    """Uvicorn opens its port only once the application has started."""
    from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

    is_starting = retry_if_exception(lambda error: isinstance(error, OSError) and process.poll() is None)
    retrying = Retrying(
        retry=is_starting, stop=stop_after_delay(_START_SECONDS), wait=wait_fixed(0.1), reraise=True
    )
    try:
        retrying(socket.create_connection, (host, port), timeout=1).close()
    except OSError:
        raise ServerError(f"the Prefect server did not start on {host}:{port}") from None


def _save_database(database: Path, copy: Path) -> None:
    with (
        replacing(copy) as temporary,
        closing(sqlite3.connect(database)) as source,
        closing(sqlite3.connect(temporary)) as target,
    ):
        source.backup(target)

"""A real S3 server on loopback: SeaweedFS, with one key that may write and one that may only read."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from capscope.flows.serving.server import free_port
from support.command import Capscope, wait_for

SECRET = "s3cr3t-of-the-writer"
KEYS = {"WRITER": ["Admin", "Read", "Write", "List"], "READER": ["Read", "List"]}


class S3:
    def __init__(self, folder, program):
        self.folder, self.program, self.process = folder, program, None
        parts = [
            f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        ]
        self.ports = {part: free_port() for part in parts}
        self.url = f"http://127.0.0.1:{self.ports['s3.port']}"
        identities = [
            {"name": key, "credentials": [{"accessKey": key, "secretKey": SECRET}], "actions": actions}
            for key, actions in KEYS.items()
        ]
        (folder / "keys.json").write_text(json.dumps({"identities": identities}))

    def start(self):
        flags = {"dir": self.folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.config": "keys.json"}
        flags |= self.ports | {"master.telemetry": "false", "s3.port.iceberg": 0, "volume.max": 200}
        flags |= {"master.volumeSizeLimitMB": 512, "master.electionTimeout": "1s", "volume.preStopSeconds": 0}
        command = [self.program, "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        wait_for(self._stores, "the S3 server")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _stores(self):
        assert self.process.poll() is None, (self.folder / "server.log").read_text()[-2000:]
        with suppress(Exception):
            self.files.makedirs("data", exist_ok=True)
            self.files.pipe("data/ready", content := os.urandom(100_000))
            return self.files.cat("data/ready") == content
        return False

    @property
    def files(self):
        import s3fs

        once = {"retries": {"total_max_attempts": 1}}
        own = {"endpoint_url": self.url, "use_listings_cache": False, "config_kwargs": once}
        return s3fs.S3FileSystem(key="WRITER", secret=SECRET, **own)

    def place(self, local=None):
        """A new URL, with a copy of a local folder if one is given."""
        url = f"s3://data/{uuid.uuid4().hex[:8]}"
        for file in filter(Path.is_file, local.rglob("*") if local else ()):
            self.files.pipe(f"{url}/{file.relative_to(local)}", file.read_bytes())
        return url

    def command(self, warehouse, key="WRITER", **variables):
        """No other source of credentials is tried, and a failed request is sent only once more."""
        own = {"AWS_ENDPOINT_URL": self.url, "AWS_EC2_METADATA_DISABLED": "true", "AWS_MAX_ATTEMPTS": 2}
        own |= {"AWS_SHARED_CREDENTIALS_FILE": os.devnull, "AWS_CONFIG_FILE": os.devnull}
        own |= {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": key and SECRET}
        return Capscope(warehouse, **own | variables)


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    program = shutil.which("weed") or shutil.which("weed", path=Path(sys.prefix, "s3", "bin"))
    if not program:
        reason = "SeaweedFS's weed is not on the path; .ci/run installs it"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    server = S3(tmp_path_factory.mktemp("s3"), program)
    try:
        server.start()
        yield server
    finally:
        server.stop()

"""Running a flow for a command.

The flow, its server and its cluster live in a process group of their own. Their output goes to a log, and
however the command ends, the whole group ends with it.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from capscope.flows.serving.server import NO_TELEMETRY

GRACE_SECONDS = 8
_POLL_SECONDS = 0.2
OnProgress = Callable[[str, int, int], object]


@dataclass(frozen=True)
class Outcome:
    """`refused` is for bad input, `failed` for anything else that went wrong."""

    status: Literal["done", "failed", "refused"]
    message: str = ""
    result: Any = None


def launch(
    flow: str,
    parameters: Mapping[str, Any],
    *,
    log: Path,
    progress_file: Path,
    on_progress: OnProgress,
    secrets: Mapping[str, str] = {},
) -> Outcome:
    """Run `flow`, given as `module:function`, and report its progress until it ends."""
    log.parent.mkdir(parents=True, exist_ok=True)
    stale = read_progress(progress_file)
    with tempfile.TemporaryDirectory(prefix="capscope-") as folder, log.open("ab") as output:
        job, outcome = Path(folder) / "job.json", Path(folder) / "outcome.json"
        asked = {"flow": flow, "parameters": parameters, "outcome": str(outcome), "secrets": list(secrets)}
        job.write_text(json.dumps(asked, default=str))
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "capscope.flows.serving.launched", str(job)],
            env=os.environ | NO_TELEMETRY | {"TMPDIR": folder, **secrets},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            while not _ended_within(process, _POLL_SECONDS):
                if (progress := read_progress(progress_file)) and progress != stale:
                    on_progress(*progress)
        finally:
            _end_group(process)
        if not outcome.is_file():
            return Outcome("failed", f"the flow's process ended with status {process.returncode}")
        return Outcome(**json.loads(outcome.read_bytes()))


def training_progress_file(out: Path) -> Path:
    return out.with_name(f".{out.name}.progress")


def read_progress(file: Path) -> tuple[str, int, int] | None:
    with suppress(OSError, ValueError):  # absent, or caught half written
        stage, done, total = json.loads(file.read_bytes())
        return stage, done, total
    return None


def _ended_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _end_group(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin is not None
    try:
        process.stdin.close()  # asks it to stop, as the death of this process would
        _ended_within(process, GRACE_SECONDS)
        time.sleep(_POLL_SECONDS)  # for the rest of the group to heed its last signal
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

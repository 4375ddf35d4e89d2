"""Runs a module, and ends it with all its descendants when standard input closes, as it does however its
parent dies. A server that outlived a killed `serve` would hold the port, and a run would go on unseen.
"""

import os
import runpy
import sys
import threading
from contextlib import suppress

import psutil


def command(module: str) -> list[str]:
    """To be started with a pipe for standard input."""
    return [sys.executable, "-P", "-m", "capscope.flows.serving.lifeline", module]


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    for process in [*psutil.Process().children(recursive=True), psutil.Process()]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)

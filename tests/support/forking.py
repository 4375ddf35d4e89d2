"""Running the command in a process forked from one that has imported the libraries, which takes seconds."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *("capscope.cli.main", "capscope.cli.jobs", "capscope.report.html", "capscope.tasks.analysing"),
        *("capscope.metrics.scoring", "capscope.models.densecap.captioner", "numba.np.arraymath"),
        *("pandas", "sklearn.svm", "sklearn.model_selection", "sklearn.linear_model", "pytest"),
    ]
)


def run_forked(arguments, environment, timeout, cwd=None):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, "out"), Path(folder, "err")]
        process = _CONTEXT.Process(target=_main, args=[arguments, environment, cwd or Path.cwd(), streams])
        process.start()
        try:
            process.join(timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, *(one.read_text() for one in streams))


def _main(arguments, environment, cwd, streams):
    from capscope.cli.main import main

    for number, path in enumerate(streams, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    import_module("support.faults.sitecustomize")
    sys.argv = ["capscope", *arguments]
    main()

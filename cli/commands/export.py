"""`capscope export`."""

from typing import Any

import typer

from capscope.base.options import from_options
from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import FAILED, interrupt_on_stop_signals, say, say_aside, say_error
from capscope.flows.exporting.outcome import ExportFailedError
from capscope.flows.exporting.request import ExportRequest


@flags_of(ExportRequest, but="device")
def export(run: options.RunName, executor: options.Executor = "auto", **flags: Any) -> None:
    """Write a run as a data set with its photos, as a bundle, or as a file of results or of analyses.

    sidecar, imagefolder, webdataset and parquet --with-photos are data sets. The same command again writes
    only what is missing or has changed. A bundle is the whole run, for `import` in another warehouse.
    """
    from capscope.cli.flow_display import listening
    from capscope.flows.exporting.job import Export

    job = Export.checked(from_options(ExportRequest, flags | {"run": run}))
    interrupt_on_stop_signals()
    try:
        with listening() as listener:
            result = job.run(executor, listener.progress)
        for warning in result.warnings:
            say_aside(f"Warning: {warning}.")
        for image_id, path, reason in result.losses:
            say_aside(f"Left out {image_id} ({path}): {reason}.")
        say(result.sentence())
        result.refuse_failures()
    except ExportFailedError as error:
        say_error(f"{error}. The same command again does what is missing.")
        raise typer.Exit(FAILED) from None

"""`capscope run`."""

from typing import Annotated, Any

from typer import Argument

from capscope.base.options import from_options
from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import SummaryFormat
from capscope.flows.requests import PRESETS, RunRequest


@flags_of(RunRequest)
def run(
    preset: Annotated[
        str | None, Argument(metavar="[PRESET]", help=f"One of {', '.join(PRESETS)}, which is downloaded.")
    ] = None,
    executor: options.Executor = "auto",
    form: options.Format = SummaryFormat.TABLE,
    **flags: Any,
) -> None:
    """Caption a data set and analyse the captions. A rerun computes only what is missing."""
    from capscope.cli.jobs import run_job

    run_job(from_options(RunRequest, flags | {"preset": preset and preset.lower()}), executor, form)

"""`capscope import`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from capscope.base.options import from_options
from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import SummaryFormat
from capscope.flows.requests import ImportRequest


@flags_of(ImportRequest)
def import_(
    predictions: Annotated[Path, Argument(metavar="FILE", help="Another model's output.")],
    executor: options.Executor = "auto",
    form: options.Format = SummaryFormat.TABLE,
    **flags: Any,
) -> None:
    """Land another model's output and analyse it."""
    from capscope.cli.jobs import run_job

    run_job(from_options(ImportRequest, flags | {"predictions": predictions}), executor, form)

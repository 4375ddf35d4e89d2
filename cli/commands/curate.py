"""`capscope curate`."""

from typing import Annotated, Any

from typer import Argument

from capscope.base.options import from_options
from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import SummaryFormat
from capscope.flows.requests import KEPT_INPUTS, CurateRequest


@flags_of(CurateRequest, but=" ".join(["without", "objects", *KEPT_INPUTS["references"]]))
def curate(
    runs: Annotated[
        list[str], Argument(metavar="RUN...", help="The runs to choose from. In a tie the first wins.")
    ],
    executor: options.Executor = "auto",
    form: options.Format = SummaryFormat.TABLE,
    **flags: Any,
) -> None:
    """Make a new run of each photo's best caption, or of a dense run's selected set.

    A caption without a defect beats one with, and then the truer wins. A photo with only defective captions
    is dropped. The view `decisions` says what became of every caption.
    """
    from capscope.cli.jobs import run_job

    run_job(from_options(CurateRequest, flags | {"runs": runs}), executor, form)

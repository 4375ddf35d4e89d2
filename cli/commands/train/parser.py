"""`capscope train parser`."""

from typing import Any

from capscope.base.options import from_options
from capscope.cli import options
from capscope.cli.commands.train.job import Out, run_training
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import SummaryFormat
from capscope.flows.training_data import ParserTraining


@flags_of(ParserTraining)
def parser(
    out: Out,
    form: options.Format = SummaryFormat.TABLE,
    **flags: Any,
) -> None:
    """Train SPICE's scene-graph parser. CAPSCOPE_PARSER names the result for other commands."""
    run_training("train_parser", out, form, options=from_options(ParserTraining, flags))

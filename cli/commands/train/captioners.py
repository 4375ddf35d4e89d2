"""`capscope train densecap`, `nic` and `retrieval`."""

from typing import Any

from typer import Context

from capscope.base.options import from_options
from capscope.cli import options
from capscope.cli.commands.train.job import Out, run_training
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import SummaryFormat
from capscope.flows.executors.cluster_options import Cluster
from capscope.flows.training_data import TrainingData
from capscope.models.training.options import DenseCapTraining, WholeImageTraining


@flags_of(Cluster, "device")
@flags_of(DenseCapTraining)
@flags_of(TrainingData, but="limit")
def densecap(
    out: Out,
    form: options.Format = SummaryFormat.TABLE,
    **flags: Any,
) -> None:
    """Train a DenseCap on region descriptions, or on whole-image captions and object boxes."""
    training = from_options(DenseCapTraining, flags)
    # Its own limit chooses which images it keeps.
    run_training("train_densecap", out, form, options=training, data=_checked_data(flags | {"limit": None}))


@flags_of(Cluster)
@flags_of(WholeImageTraining)
@flags_of(TrainingData)
def whole_image(
    context: Context,
    out: Out,
    form: options.Format = SummaryFormat.TABLE,
    **flags: Any,
) -> None:
    """Train the model that the command is named after."""
    training, cluster = from_options(WholeImageTraining, flags), from_options(Cluster, flags)
    flow = f"train_{context.command.name}"
    run_training(flow, out, form, options=training, data=_checked_data(flags), cluster=cluster)


def _checked_data(flags: dict[str, Any]) -> TrainingData:
    data = from_options(TrainingData, flags)
    data.load()  # refuses bad input before Prefect starts
    return data

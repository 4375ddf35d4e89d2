"""`capscope check`."""

from typing import Annotated

from typer import Argument, Option

from capscope.cli import options
from capscope.cli.terminal import SummaryFormat


def check(
    source: Annotated[
        str | None,
        Argument(metavar="[PRESET|FILE]", help="A preset as for run, or predictions as for import."),
    ] = None,
    images: options.Images = None,
    references: options.References = None,
    model: Annotated[str | None, Option(metavar="M", help="A model to check too.")] = None,
    training_captions: options.TrainingCaptions = None,
    limit: options.Limit = None,
    min_score: options.ImportMinScore = None,
    box_format: options.BoxFormat = None,
    image_size: options.ImportImageSize = None,
    image_id: options.ImageId = None,
    columns: options.Columns = None,
    split: options.Split = None,
    training_split: options.TrainingSplit = None,
    reference_columns: options.ReferenceColumns = None,
    training_columns: options.TrainingColumns = None,
    form: options.Format = SummaryFormat.TABLE,
    cider_corpus: options.CiderCorpus = None,
    selector: options.Selector = None,
    name: Annotated[str | None, Option(hidden=True)] = None,
    warehouse: options.UnusedWarehouse = None,
) -> None:
    """Read a run's inputs and report counts, unmatched ids and bad records, running nothing."""
    flags = dict(locals())
    from capscope.cli.input_report import check_inputs

    check_inputs(flags, form)

"""`capscope run` and `capscope import`: from flags to a request."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from capscope.cli import options
from capscope.cli.options import DEFAULTS
from capscope.cli.terminal import SummaryFormat


def run(
    images: options.Images = None,
    references: options.References = None,
    model: options.Model = "starter",
    training_captions: options.TrainingCaptions = None,
    name: options.Name = None,
    limit: options.Limit = None,
    shard_size: options.ShardSize = None,
    replace: options.Replace = False,
    proposals: options.Proposals = DEFAULTS.proposals,
    min_score: options.MinScore = DEFAULTS.min_score,
    final_nms: options.FinalNms = DEFAULTS.final_nms,
    image_size: options.ImageSize = None,
    beams: options.Beams = None,
    length_penalty: options.LengthPenalty = DEFAULTS.length_penalty,
    reference_boxes: Annotated[
        bool, Option("--reference-boxes", help="Caption the references' boxes, not the model's own.")
    ] = False,
    max_references: options.MaxReferences = None,
    cider_corpus: options.CiderCorpus = None,
    paraphrases: options.Paraphrases = None,
    split: options.Split = None,
    training_split: options.TrainingSplit = None,
    reference_columns: options.ReferenceColumns = None,
    training_columns: options.TrainingColumns = None,
    device: options.Device = None,
    workers: options.WorkerCount = None,
    dask_address: options.DaskAddress = None,
    form: options.Format = SummaryFormat.TABLE,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
) -> None:
    """Caption a data set and analyse the captions. A rerun computes only what is missing."""
    flags = dict(locals())
    from capscope.cli.jobs import request_from, run_job
    from capscope.flows.requests import RunRequest

    run_job(request_from(RunRequest, flags), form)


def import_predictions(
    predictions: Annotated[Path, Argument(metavar="FILE", help="Another model's output.")],
    references: options.References = None,
    training_captions: options.TrainingCaptions = None,
    images: options.Images = None,
    name: options.Name = None,
    limit: options.Limit = None,
    shard_size: options.ShardSize = None,
    replace: options.Replace = False,
    min_score: Annotated[
        float | None,
        Option(help="Keep captions that score above this. By default only DenseCap's are cut, at -4."),
    ] = None,
    box_format: options.BoxFormat = None,
    image_size: Annotated[
        int | None, Option(help="Longer side that DenseCap resized to. By default the file's, or 720.")
    ] = None,
    image_id: options.ImageId = None,
    columns: options.Columns = None,
    max_references: options.MaxReferences = None,
    cider_corpus: options.CiderCorpus = None,
    paraphrases: options.Paraphrases = None,
    split: options.Split = None,
    training_split: options.TrainingSplit = None,
    reference_columns: options.ReferenceColumns = None,
    training_columns: options.TrainingColumns = None,
    workers: options.WorkerCount = None,
    dask_address: options.DaskAddress = None,
    form: options.Format = SummaryFormat.TABLE,
    warehouse: options.WarehouseFolder = options.DEFAULT_WAREHOUSE,
) -> None:
    """Land another model's output and analyse it."""
    flags = dict(locals())
    from capscope.cli.jobs import request_from, run_job
    from capscope.flows.requests import ImportRequest

    run_job(request_from(ImportRequest, flags), form)

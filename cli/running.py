"""`capscope run` and `capscope import`: from flags to a request."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from capscope.cli import options
from capscope.cli.options import DEFAULTS
from capscope.cli.terminal import SummaryFormat


def run(
    preset: Annotated[
        str | None, Argument(metavar="[PRESET]", help="pascal50s, coco-val2014 or coco-val2017, downloaded.")
    ] = None,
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
    precision: options.Precision = DEFAULTS.precision,
    reference_boxes: Annotated[
        bool, Option("--reference-boxes", help="Caption the references' boxes, not the model's own.")
    ] = False,
    mirror: Annotated[
        bool, Option("--mirror", help="Also caption each image mirrored, and measure the change.")
    ] = False,
    max_references: options.MaxReferences = None,
    cider_corpus: options.CiderCorpus = None,
    paraphrases: options.Paraphrases = None,
    selector: options.Selector = None,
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
    from capscope.cli.flags import request_from
    from capscope.cli.jobs import run_job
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
    min_score: options.ImportMinScore = None,
    box_format: options.BoxFormat = None,
    image_size: options.ImportImageSize = None,
    image_id: options.ImageId = None,
    columns: options.Columns = None,
    max_references: options.MaxReferences = None,
    cider_corpus: options.CiderCorpus = None,
    paraphrases: options.Paraphrases = None,
    selector: options.Selector = None,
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
    from capscope.cli.flags import request_from
    from capscope.cli.jobs import run_job
    from capscope.flows.requests import ImportRequest

    run_job(request_from(ImportRequest, flags), form)

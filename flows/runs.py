"""The flows that fill the warehouse. Their docstrings describe the fields of the Prefect UI's form."""

from pathlib import Path

from prefect import flow

from capscope.flows.pipeline import bring_up_to_date
from capscope.flows.requests import (
    Analysis,
    Captioning,
    Cluster,
    ImportRequest,
    PredictionLayout,
    Preset,
    RunRequest,
    stored_request,
)
from capscope.warehouse.layout import DEFAULT_FOLDER, Warehouse
from capscope.warehouse.runs import load_run


@flow(name="capscope-run", log_prints=True)
def caption_and_analyse(
    preset: Preset | None = None,
    images: Path | None = None,
    references: Path | None = None,
    model: str = "starter",
    training_captions: str | None = None,
    name: str | None = None,
    warehouse: Path = Path(DEFAULT_FOLDER),
    limit: int | None = None,
    shard_size: int | None = None,
    replace: bool = False,
    mirror: bool = False,
    captioning: Captioning = Captioning(),
    analysis: Analysis = Analysis(),
    cluster: Cluster = Cluster(),
) -> None:
    """Caption a data set's new and changed images, and analyse the captions.

    Args:
        preset: A standard data set, which is downloaded unless images and references are named.
        images: The folder of images.
        references: A file of reference captions, which also says which images to take.
        model: starter, densecap (the authors' checkpoint, downloaded), or the path of a checkpoint.
        training_captions: A file or visual-genome, for novelty. By default the checkpoint's own.
        name: The run's name in the warehouse. By default the preset's or the folder's.
        warehouse: The warehouse folder.
        limit: Take only the first so many images.
        shard_size: Images to a shard. By default at most 100, spread evenly over the workers.
        replace: Replace a run of this name that has another model or other settings.
        mirror: Also caption each image mirrored, and measure how much the tuples change.
        captioning: How the model captions.
        analysis: How references and training captions are read and used.
        cluster: Where the work is done.
    """
    bring_up_to_date(RunRequest(**locals()))


@flow(name="capscope-import", log_prints=True)
def import_and_analyse(
    predictions: Path,
    references: Path | None = None,
    training_captions: str | None = None,
    images: Path | None = None,
    name: str | None = None,
    warehouse: Path = Path(DEFAULT_FOLDER),
    limit: int | None = None,
    shard_size: int | None = None,
    replace: bool = False,
    layout: PredictionLayout = PredictionLayout(),
    analysis: Analysis = Analysis(),
    cluster: Cluster = Cluster(),
) -> None:
    """Land another model's output and analyse it.

    Args:
        predictions: A file or folder of captions.
        references: A file of reference captions.
        training_captions: The model's training captions, for novelty: a file, or visual-genome.
        images: The folder of images, for their sizes and for the report.
        name: The run's name in the warehouse. By default the file's.
        warehouse: The warehouse folder.
        limit: Take only the first so many images.
        shard_size: Images to a scoring shard. By default at most 1,000.
        replace: Replace a run of this name that came from another file or other settings.
        layout: What the predictions do not say of themselves.
        analysis: How references and training captions are read and used.
        cluster: Where the work is done.
    """
    bring_up_to_date(ImportRequest(**locals()))


@flow(name="capscope-rerun", log_prints=True)
def rerun(name: str, warehouse: Path = Path(DEFAULT_FOLDER), cluster: Cluster | None = None) -> None:
    """Do a run's failed shards, and whatever else it lacks, with the parameters that it had.

    Args:
        name: The run's name in the warehouse.
        warehouse: The warehouse folder.
        cluster: Where the work is done. By default where it was done before.
    """
    bring_up_to_date(stored_request(load_run(Warehouse.open(warehouse), name), warehouse, cluster))

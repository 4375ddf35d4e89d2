"""`capscope train`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from capscope.cli import options
from capscope.cli.terminal import SummaryFormat
from capscope.formats.errors import InputError

app = typer.Typer(help="Train a model.", no_args_is_help=True, rich_markup_mode=None)

Images = Annotated[Path, Option(metavar="DIR", help="The folder of images.")]
References = Annotated[Path, Option(metavar="FILE", help="The captions to learn from.")]
Out = Annotated[Path, Option(metavar="PATH", help="The checkpoint to write.")]
Recipe = Annotated[str, Option(metavar="best|published", help="published follows the paper.")]
Encoder = Annotated[str | None, Option(metavar="NAME", help="A timm model. By default the recipe's.")]
Epochs = Annotated[int | None, Option(min=1, help="Passes over the data. By default the recipe's.")]
LearningRate = Annotated[float | None, Option(help="By default the recipe's.")]
MinWordCount = Annotated[int | None, Option(help="Rarer words become <UNK>. By default the recipe's.")]
ValidationShare = Annotated[float, Option(help="The share of images held out to choose the best epoch.")]
Seed = Annotated[int, Option(min=0, help="Fixes the first weights and the order of the data.")]


@app.command()
def densecap(
    images: Images,
    references: References,
    out: Out,
    recipe: Recipe = "best",
    encoder: Encoder = None,
    fine_tune: Annotated[bool, Option("--fine-tune", help="Train the encoder too.")] = False,
    objects: Annotated[
        Path | None, Option(metavar="FILE", help="COCO object boxes, for references that have none.")
    ] = None,
    detector: Annotated[
        str | None, Option(metavar="NAME", help="A detector on the model hub, for images without boxes.")
    ] = None,
    image_size: options.ImageSize = None,
    epochs: Epochs = None,
    learning_rate: LearningRate = None,
    min_word_count: MinWordCount = None,
    validation_share: ValidationShare = 0.05,
    limit: options.Limit = None,
    split: options.Split = None,
    reference_columns: options.ReferenceColumns = None,
    seed: Seed = 0,
    device: options.Device = None,
    form: options.Format = SummaryFormat.TABLE,
    warehouse: options.UnusedWarehouse = None,
) -> None:
    """Train a DenseCap on region descriptions, or on whole-image captions and object boxes.

    Run again after an interruption, it goes on where it stopped.
    """
    flags = dict(locals())
    from capscope.cli.training_jobs import train_captioner
    from capscope.models.densecap.options import DenseCapTraining

    train_captioner("train_densecap", DenseCapTraining, flags)


def _whole_image_command(kind: str, summary: str) -> None:
    @app.command(kind, help=f"{summary}\n\nRun again after an interruption, it goes on where it stopped.")
    def command(
        images: Images,
        references: References,
        out: Out,
        recipe: Recipe = "best",
        encoder: Encoder = None,
        glove: Annotated[
            Path | None, Option(metavar="FILE", help="Word vectors to start from, in GloVe's text format.")
        ] = None,
        epochs: Epochs = None,
        learning_rate: LearningRate = None,
        min_word_count: MinWordCount = None,
        validation_share: ValidationShare = 0.05,
        limit: options.Limit = None,
        split: options.Split = None,
        reference_columns: options.ReferenceColumns = None,
        seed: Seed = 0,
        dask_address: options.DaskAddress = None,
        workers: options.WorkerCount = None,
        device: options.Device = None,
        form: options.Format = SummaryFormat.TABLE,
        warehouse: options.UnusedWarehouse = None,
    ) -> None:
        flags = dict(locals())
        from capscope.cli.training_jobs import train_whole_image

        train_whole_image(f"train_{kind}", flags)


_whole_image_command("nic", "Train NIC, an LSTM that writes one caption for a whole image.")
_whole_image_command("retrieval", "Train a joint embedding that gives an image one of its training captions.")


@app.command()
def parser(
    factual: Annotated[Path, Option(metavar="DIR", help="The folder with FACTUAL's train.csv and dev.csv.")],
    out: Out,
    sentences: Annotated[
        Path | None, Option(metavar="FILE", help="More examples: JSON Lines of caption and tuples.")
    ] = None,
    epochs: Epochs = None,
    seed: Seed = 0,
    form: options.Format = SummaryFormat.TABLE,
    warehouse: options.UnusedWarehouse = None,
) -> None:
    """Train SPICE's scene-graph parser. CAPSCOPE_PARSER names the result for other commands."""
    from capscope.cli.training_jobs import train

    for path in (factual / "train.csv", factual / "dev.csv", sentences):
        if path is not None and not path.is_file():
            raise InputError(f"{path} does not exist")
    train(
        "train_parser",
        {"factual": factual, "sentences": sentences, "epochs": epochs, "seed": seed},
        out,
        form,
    )

"""`capscope search`, which needs no orchestrator."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from capscope.cli import options
from capscope.cli.terminal import SummaryFormat
from capscope.formats.errors import InputError


def search(
    model: Annotated[str, Option(metavar="M", help="A checkpoint of `capscope train retrieval`.")],
    text: Annotated[str | None, Argument(help="Find the images of --images that fit this text.")] = None,
    image: Annotated[
        Path | None, Option(metavar="FILE", help="Find the training captions that fit this image.")
    ] = None,
    images: options.Images = None,
    references: Annotated[
        Path | None,
        Option(metavar="FILE", help="With a text, search only its images. Without, measure recall on them."),
    ] = None,
    top: Annotated[int, Option(min=1, help="How many to find.")] = 10,
    split: options.Split = None,
    reference_columns: options.ReferenceColumns = None,
    device: options.Device = None,
    form: options.Format = SummaryFormat.TABLE,
    warehouse: options.UnusedWarehouse = None,
) -> None:
    """Find images for a text or captions for an image, or measure recall both ways."""
    if text is not None and not text.strip():
        raise InputError("the text to search for is empty")
    if image is not None and (text or images or references):
        raise InputError("--image searches the model's own captions: give no text, --images or --references")
    if image is None and not (images and (text or references)):
        raise InputError(
            "give a text and --images DIR to find images, --image FILE to find captions, "
            "or --images DIR and --references FILE to measure recall"
        )
    from capscope.cli import searches
    from capscope.formats.datasets import load_dataset

    if image is not None:
        searches.find_captions(model, image, top, device, form)
        return
    dataset = load_dataset(images, references, columns=options.column_names(reference_columns), split=split)
    if text:
        searches.find_images(model, text, dataset, top, device, form)
    else:
        searches.measure_recall(model, dataset, device, form)

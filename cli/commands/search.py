"""`capscope search`, which needs no orchestrator."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from capscope.base.errors import InputError
from capscope.base.options import from_options
from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.left_out import say_left_out
from capscope.cli.terminal import RowFormat, SummaryFormat, print_json, print_rows, print_table
from capscope.flows.executors.cluster_options import Cluster
from capscope.formats.readers.options import ReferenceOptions

if TYPE_CHECKING:
    from capscope.models.retrieval.bank import Match
    from capscope.models.retrieval.captioner import Retrieval


@flags_of(Cluster, "device")
@flags_of(ReferenceOptions, but="reference_box_format")
def search(
    model: Annotated[str, Option(metavar="M", help="A checkpoint of `capscope train retrieval`.")],
    text: Annotated[str | None, Argument(help="Find the images of --images that fit this text.")] = None,
    image: Annotated[
        Path | None, Option(metavar="FILE", help="Find the training captions that fit this image.")
    ] = None,
    images: Annotated[Path | None, Option(metavar="DIR", help="The folder of images.")] = None,
    references: Annotated[
        Path | None,
        Option(metavar="FILE", help="With a text, search only its images. Without, measure recall on them."),
    ] = None,
    top: Annotated[int, Option(min=1, help="How many to find.")] = 10,
    form: options.Format = SummaryFormat.TABLE,
    **flags: Any,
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
    from capscope.cli.flow_display import StageDisplay
    from capscope.formats.datasets import dataset_of
    from capscope.formats.images import read_image

    if image is not None:
        pixels = read_image(image, exif="apply")
        _print_matches("caption", _loaded(model, flags["device"]).find_captions(pixels, top), form)
        return
    dataset = dataset_of(images, references, from_options(ReferenceOptions, flags), use="texts")
    retrieval = _loaded(model, flags["device"])
    with StageDisplay() as display:
        if text:
            matches = retrieval.find_images(text, dataset, top, display.show)
        else:
            figures = retrieval.measure_recall(dataset, display.show)
    say_left_out(dataset.warnings, dataset.rejected)
    if text:
        _print_matches("path", matches, form)
    elif form is SummaryFormat.JSON:
        print_json(figures)
    else:
        print_table(["figure", "value"], figures.items())


def _loaded(model: str, device: str | None) -> "Retrieval":
    from capscope.models.checkpoint import inspect_checkpoint

    checkpoint = inspect_checkpoint(model)
    if checkpoint.kind != "retrieval":
        raise InputError(
            f"search needs a model from `capscope train retrieval`, and {model} is a {checkpoint.kind} model"
        )
    from capscope.models.device import find_device
    from capscope.models.retrieval.captioner import Retrieval

    return Retrieval.load(checkpoint, find_device(device))


def _print_matches(column: str, matches: list["Match"], form: SummaryFormat) -> None:
    rows = [(rank, match.similarity, match.found) for rank, match in enumerate(matches, 1)]
    print_rows(["rank", "similarity", column], rows, RowFormat(form))

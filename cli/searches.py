"""The work of `capscope search`."""

from pathlib import Path
from typing import TYPE_CHECKING

from capscope.cli.flow_display import StageDisplay
from capscope.cli.terminal import RowFormat, SummaryFormat, print_json, print_rows, print_table, say_aside
from capscope.formats.errors import InputError
from capscope.formats.images import read_image
from capscope.formats.records import Dataset
from capscope.models.checkpoint import inspect_checkpoint
from capscope.report.wording import counted

if TYPE_CHECKING:
    from capscope.models.retrieval.bank import Match
    from capscope.models.retrieval.captioner import Retrieval

_REJECTIONS_SHOWN = 10


def find_captions(model: str, image: Path, top: int, device: str | None, form: SummaryFormat) -> None:
    pixels = read_image(image)
    _print_matches("caption", _loaded(model, device).find_captions(pixels, top), form)


def find_images(
    model: str, text: str, dataset: Dataset, top: int, device: str | None, form: SummaryFormat
) -> None:
    retrieval = _loaded(model, device)
    with StageDisplay() as display:
        matches = retrieval.find_images(text, dataset, top, display.show)
    _say_what_was_left_out(dataset)
    _print_matches("path", matches, form)


def measure_recall(model: str, dataset: Dataset, device: str | None, form: SummaryFormat) -> None:
    retrieval = _loaded(model, device)
    with StageDisplay() as display:
        figures = retrieval.measure_recall(dataset, display.show)
    _say_what_was_left_out(dataset)
    if form is SummaryFormat.JSON:
        print_json(figures)
    else:
        print_table(["figure", "value"], figures.items())


def _loaded(model: str, device: str | None) -> "Retrieval":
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


def _say_what_was_left_out(dataset: Dataset) -> None:
    for warning in dataset.warnings:
        say_aside(f"Warning: {warning}.")
    for source, record, reason in dataset.rejected[:_REJECTIONS_SHOWN]:
        say_aside(f"Left out {record} ({source}): {reason}.")
    if more := dataset.rejected[_REJECTIONS_SHOWN:]:
        say_aside(f"Left out {counted(len(more), 'more record')}.")

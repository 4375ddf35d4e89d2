"""`capscope caption` and `capscope parse`, which need no orchestrator."""

import io
import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from capscope.cli import options
from capscope.cli.options import DEFAULTS
from capscope.formats.errors import InputError
from capscope.models.settings import CaptionSettings


class CaptionFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    DENSECAP = "densecap"


def caption(
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Image files, or folders of them.")],
    model: options.Model = "starter",
    proposals: options.Proposals = DEFAULTS.proposals,
    min_score: options.MinScore = DEFAULTS.min_score,
    final_nms: options.FinalNms = DEFAULTS.final_nms,
    image_size: options.ImageSize = None,
    beams: options.Beams = None,
    length_penalty: options.LengthPenalty = DEFAULTS.length_penalty,
    precision: options.Precision = DEFAULTS.precision,
    boxes: Annotated[
        list[str] | None,
        Option("--box", metavar="X,Y,W,H", help="Caption this box, in 0-based pixels. Repeatable."),
    ] = None,
    selected: options.Selected = False,
    selector: options.Selector = None,
    device: options.Device = None,
    form: Annotated[
        CaptionFormat,
        Option("--format", case_sensitive=False, help="densecap is the original's results.json."),
    ] = CaptionFormat.TABLE,
    warehouse: options.UnusedWarehouse = None,
) -> None:
    """Caption images and print the captions."""
    from capscope.cli.direct_captions import caption_files, selecting

    settings = CaptionSettings(proposals, min_score, final_nms, image_size, beams, length_penalty, precision)
    choose = selecting(selector) if selected or selector else None
    caption_files(images, model, settings, boxes or [], choose, device, form)


def parse(
    file: Annotated[Path, Argument(help="One caption a line; - reads standard input.")],
    warehouse: options.UnusedWarehouse = None,
) -> None:
    """Print each caption's scene-graph tuples, as JSON Lines."""
    from capscope.metrics.spice.parser import parse_captions

    try:
        text = (sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not UTF-8 text (byte {error.start}): save it as UTF-8") from None
    captions = [line.removesuffix("\n") for line in io.StringIO(text, newline=None)]
    for line, tuples in zip(captions, parse_captions(captions), strict=True):
        print(json.dumps({"caption": line, "tuples": tuples}))

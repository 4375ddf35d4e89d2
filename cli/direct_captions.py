"""The work of `capscope caption`."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import typer

from capscope.cli.flow_display import StageDisplay
from capscope.cli.terminal import BAD_INPUT, FAILED, print_json, print_table, say, say_aside, say_error
from capscope.flows.inputs import find_model
from capscope.formats.datasets import load_dataset
from capscope.formats.downloads.fetching import Listener
from capscope.formats.errors import InputError
from capscope.formats.geometry.densecap_frame import DENSECAP_IMAGE_SIZE
from capscope.formats.geometry.densecap_results import densecap_result
from capscope.formats.images import UnreadableImageError, read_image
from capscope.formats.records import Box, Caption
from capscope.models.captioner import RegionCaptioner, load_captioner
from capscope.models.checkpoint import CheckpointInfo
from capscope.models.settings import CaptionSettings

Chooser = Callable[[list[Caption]], list[Caption]]


class _Captioned(NamedTuple):
    path: Path
    size: tuple[int, int]
    captions: list[Caption]


def caption_files(
    paths: list[Path],
    model: str,
    settings: CaptionSettings,
    boxes: list[str],
    choose: Chooser | None,
    device: str | None,
    form: str,
) -> None:
    files, given = _image_files(paths), [_box(text) for text in boxes]
    checkpoint = _find_model(model)
    if given and checkpoint.kind != "densecap":
        raise InputError("--box needs a DenseCap model")
    captioner = load_captioner(checkpoint.path, device)
    results = []
    for path in files:
        try:
            pixels = read_image(path)
        except UnreadableImageError as error:
            say_error(str(error))
            continue
        captions = (
            captioner.caption_boxes(pixels, given, settings)
            if given and isinstance(captioner, RegionCaptioner)
            else captioner.caption([pixels], settings)[0]
        )
        size = pixels.shape[1], pixels.shape[0]
        results.append(_Captioned(path, size, choose(captions) if choose else captions))
        if form == "table":
            _print_captions(results[-1])
    if form == "json":
        print_json([_as_json(result) for result in results])
    elif form == "densecap":
        print_json(_as_densecap(results, model, checkpoint.resolve(settings)))
    if len(results) < len(files):
        raise typer.Exit(FAILED if results else BAD_INPUT)


def selecting(path: Path | None) -> Chooser:
    """Keeps the captions that the selector at `path`, or the shipped one, picks, in their own order."""
    from capscope.metrics.selection.selector import Selector
    from capscope.metrics.spice.parser import parse_captions

    selector = Selector.load(path)

    def choose(captions: list[Caption]) -> list[Caption]:
        selection = selector.select(captions, parse_captions([caption.text for caption in captions]))
        return [captions[position] for position in sorted(selection.order[: selection.count])]

    return choose


def _find_model(model: str) -> CheckpointInfo:
    with StageDisplay() as display:
        return find_model(model, Listener(say_aside, display.show))


def _image_files(paths: list[Path]) -> list[Path]:
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if not path.is_dir():
            files.append(path)
            continue
        listed = load_dataset(path, None)
        files += [image.path for image in listed.images if image.path]
        for warning in [*listed.warnings, *(f"{one.record}: {one.reason}" for one in listed.rejected)]:
            say_aside(f"Warning: {warning}.")
    return files


def _box(text: str) -> Box:
    try:
        box = Box(*map(float, text.replace(",", " ").split()))
    except (TypeError, ValueError):
        raise InputError(f"a box is four numbers, X,Y,W,H, not {text!r}") from None
    if not all(map(math.isfinite, box)) or box.w <= 0 or box.h <= 0:
        raise InputError(f"the box {text} needs a width and a height above 0")
    return box


def _print_captions(result: _Captioned) -> None:
    say(f"{result.path} ({result.size[0]} x {result.size[1]})")
    rows = [
        (
            rank,
            None if caption.score is None else f"{caption.score:.2f}",
            caption.text,
            *([round(value) for value in caption.box] if caption.box else [None] * 4),
        )
        for rank, caption in enumerate(result.captions, 1)
    ]
    print_table(["rank", "score", "caption", *Box._fields], rows, right=[1])
    say()


def _as_json(result: _Captioned) -> dict[str, Any]:
    captions = [
        {"caption": caption.text, "score": caption.score, **(caption.box._asdict() if caption.box else {})}
        for caption in result.captions
    ]
    width, height = result.size
    return {"file_name": result.path.name, "width": width, "height": height, "captions": captions}


def _as_densecap(results: list[_Captioned], model: str, settings: dict[str, Any]) -> dict[str, Any]:
    image_size = settings.get("image_size", DENSECAP_IMAGE_SIZE)
    return {
        "opt": {
            "checkpoint": model,
            "image_size": image_size,
            "num_proposals": settings.get("proposals"),
            "min_score": settings.get("min_score"),
            "final_nms_thresh": settings.get("final_nms"),
        },
        "results": [densecap_result(one.path.name, one.captions, one.size, image_size) for one in results],
    }

"""`capscope caption`, which needs no orchestrator."""

import math
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Exit, Option

from capscope.base.errors import InputError
from capscope.base.options import chosen_options, from_options
from capscope.base.scrubbing import scrubbing
from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.left_out import say_left_out
from capscope.cli.terminal import BAD_INPUT, FAILED, print_json, print_table, say, say_aside, say_error
from capscope.flows.requests import ModelOptions, RunRequest
from capscope.formats.records import Box, Caption, Exif
from capscope.models.backends.base import Backend
from capscope.models.backends.registry import find_backend
from capscope.models.backends.writer import Writer


class CaptionFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    DENSECAP = "densecap"


class _Captioned(NamedTuple):
    path: Path
    size: tuple[int, int]
    captions: list[Caption]
    answers: list[dict[str, Any]]


@flags_of(RunRequest, "selector device exif")
@flags_of(ModelOptions, but="reference_boxes")
@flags_of(RunRequest, "model")
def caption(
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Image files, or folders of them.")],
    boxes: Annotated[
        list[str] | None,
        Option("--box", metavar="X,Y,W,H", help="Caption this box, in 0-based pixels. Repeatable."),
    ] = None,
    selected: options.Selected = False,
    form: Annotated[
        CaptionFormat,
        Option("--format", case_sensitive=False, help="densecap is the original's results.json."),
    ] = CaptionFormat.TABLE,
    **flags: Any,
) -> None:
    """Caption images and print the captions."""
    from capscope.cli.flow_display import listening

    choose = _selecting(flags["selector"]) if selected or flags["selector"] else None
    files, given = _image_files(images), [_box(text) for text in boxes or []]
    with listening() as listener, scrubbing():
        backend = find_backend(flags["model"], chosen_options(from_options(ModelOptions, flags)))
        if isinstance(backend, Writer) and backend.take_given_boxes(bool(given)) and not given:
            raise InputError("--regions references is for `capscope run`: here, name boxes with --box")
        backend.prepare(listener)
        if given and not backend.describes_boxes:
            raise InputError("--box needs a DenseCap model")
        backend.load(flags["device"])
    results: list[_Captioned] = []
    output, review = sys.stdout, backend.review() if isinstance(backend, Writer) else None

    def show(result: _Captioned) -> None:
        results.append(result._replace(captions=choose(result.captions)) if choose else result)
        if review:
            review.add(result.path.name, result.answers, [one.text for one in result.captions], [])
        if form is CaptionFormat.TABLE:
            with redirect_stdout(output):
                _print_captions(results[-1])

    exif: Exif = flags["exif"] or ("ignore" if form is CaptionFormat.DENSECAP else "apply")
    has_failed = _caption_files(backend, files, given or None, exif, show)
    for warning in review.warnings() if review else []:
        say_aside(f"Warning: {warning}.")
    if form is CaptionFormat.JSON:
        print_json([_as_json(result) for result in results])
    elif form is CaptionFormat.DENSECAP:
        print_json(_as_densecap(results, flags["model"], backend.settings(), exif))
    if len(results) < len(files):
        raise Exit(FAILED if results or has_failed else BAD_INPUT)


def _caption_files(
    backend: Backend,
    files: list[Path],
    boxes: list[Box] | None,
    exif: Exif,
    show: Callable[[_Captioned], None],
) -> bool:
    """Shows each in the files' order. Returns whether the model failed on any."""
    from capscope.cli.flow_display import printing_aside
    from capscope.formats.images import UnreadableImageError, read_pixels
    from capscope.models.answering.describing import Photo, describe, jpeg_taker

    unshown: deque[int] = deque()
    ended: dict[int, tuple[tuple[int, int], Any]] = {}
    failed = []

    def photos() -> Iterator[Photo]:
        for number, path in enumerate(files):
            try:
                pixels = read_pixels(path, exif, jpeg_taker(backend))
            except UnreadableImageError as error:
                say_error(str(error))
                continue
            unshown.append(number)
            yield Photo(number, *pixels, boxes=boxes)

    def on_done(number: int, size: tuple[int, int], found: Any) -> None:
        ended[number] = size, found
        while unshown and unshown[0] in ended:
            path, (size, found) = files[unshown[0]], ended.pop(unshown.popleft())
            if isinstance(found, Exception):
                failed.append(path)
                say_error(f"{path.name}: {found}")
            else:
                show(_Captioned(path, size, found.captions, found.answers))

    with printing_aside(), scrubbing():
        describe(backend, photos(), on_done)
    return bool(failed)


def _selecting(path: Path | None) -> Callable[[list[Caption]], list[Caption]]:
    """Keeps the captions that the selector at `path`, or the shipped one, picks, in their own order."""
    from capscope.metrics.selection.selector import Selector
    from capscope.metrics.spice.parser import parse_captions

    selector = Selector.load(path)

    def choose(captions: list[Caption]) -> list[Caption]:
        selection = selector.select(captions, parse_captions([caption.text for caption in captions]))
        return [captions[position] for position in sorted(selection.order[: selection.count])]

    return choose


def _image_files(paths: list[Path]) -> list[Path]:
    from capscope.base.sources import matching_files
    from capscope.formats.datasets import load_dataset
    from capscope.formats.naming.embedded import may_hold_photos

    files = []
    for path in paths:
        if not (path.exists() or matching_files(path)):
            raise InputError(f"{path} does not exist")
        if path.is_file() and not may_hold_photos(path):
            files.append(path)
            continue
        listed = load_dataset(path, None)
        files += [image.path for image in listed.images if image.path]
        say_left_out(listed.warnings, listed.rejected)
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
    found = {"file_name": result.path.name, "width": width, "height": height, "captions": captions}
    return found | ({"answers": result.answers} if result.answers else {})


def _as_densecap(
    results: list[_Captioned], model: str, settings: dict[str, Any], exif: Exif
) -> dict[str, Any]:
    from capscope.formats.geometry.densecap_frame import DENSECAP_IMAGE_SIZE
    from capscope.formats.geometry.densecap_results import densecap_result

    image_size = settings.get("image_size", DENSECAP_IMAGE_SIZE)
    return {
        "opt": {
            "checkpoint": model,
            "image_size": image_size,
            "num_proposals": settings.get("proposals"),
            "min_score": settings.get("min_score"),
            "final_nms_thresh": settings.get("final_nms"),
            "exif": exif,
        },
        "results": [densecap_result(one.path.name, one.captions, one.size, image_size) for one in results],
    }

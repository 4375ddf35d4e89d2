"""What the terminal says of a request's inputs: at length for `check`, briefly before a run."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any

from capscope.cli.flags import request_from
from capscope.cli.flow_display import StageDisplay
from capscope.cli.terminal import SummaryFormat, print_json, print_table, say, say_aside
from capscope.flows.inputs import Inputs, read_inputs
from capscope.flows.requests import PRESETS, ImportRequest, RunRequest
from capscope.formats.downloads.fetching import Listener
from capscope.formats.errors import InputError
from capscope.formats.images import UnreadableImageError, read_image
from capscope.formats.records import ImageEntry, Rejection
from capscope.report.wording import counted

_REJECTIONS_LISTED = 50
_REJECTIONS_MENTIONED = 3
_DECODING_THREADS = 8


@dataclass
class InputReport:
    counts: dict[str, int | str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    rejected: list[Rejection] = field(default_factory=list)


def read_with_progress(request: RunRequest | ImportRequest, *, needs_images: bool = True) -> Inputs:
    with StageDisplay() as display:
        return read_inputs(request, Listener(say_aside, display.show), needs_images=needs_images)


def announce(inputs: Inputs, limit: int | None) -> InputReport:
    """Say what is wrong with the inputs now, not hours later."""
    report = _report(inputs, limit)
    say_aside(f"Read {', '.join(f'{name}: {_shown(count)}' for name, count in report.counts.items())}.")
    for warning in report.warnings:
        say_aside(f"Warning: {warning}.")
    if report.rejected:
        say_aside(f"Leaving out {counted(len(report.rejected), 'record')}; `capscope check` lists them.")
    for source, record, reason in report.rejected[:_REJECTIONS_MENTIONED]:
        say_aside(f"  {source}, {record}: {reason}")
    return report


def check_inputs(flags: Mapping[str, Any], form: SummaryFormat) -> None:
    source = flags["source"]
    request: RunRequest | ImportRequest
    if source is None or source.lower() in PRESETS:
        if not (
            source or flags["images"] or flags["references"] or flags["training_captions"] or flags["model"]
        ):
            raise InputError("name what to check: a preset, a file of predictions, --images or --references")
        request = request_from(RunRequest, {**flags, "preset": source})
    else:
        request = request_from(ImportRequest, {**flags, "predictions": source})
    inputs = read_with_progress(request, needs_images=False)
    report = _report(inputs, request.limit)
    if inputs.predictions is None:
        report.rejected += _undecodable([image for image in inputs.dataset.images if image.path])
    if inputs.training and request.training_captions:
        captions = inputs.training.captions
        report.counts["training captions"] = sum(1 for _ in captions)
        report.rejected += getattr(captions, "rejected", [])
        report.warnings += getattr(captions, "warnings", [])
    report.counts["bad records"] = len(report.rejected)
    if form is SummaryFormat.JSON:
        counts = {name.replace(" ", "_"): count for name, count in report.counts.items()}
        print_json(
            asdict(report) | {"counts": counts, "rejected": [one._asdict() for one in report.rejected]}
        )
        return
    print_table(
        ["input", "found"], [(name, _shown(count)) for name, count in report.counts.items()], right=[1]
    )
    for warning in report.warnings:
        say(f"Warning: {warning}.")
    for source, record, reason in report.rejected[:_REJECTIONS_LISTED]:
        say(f"{source}, {record}: {reason}")
    if len(report.rejected) > _REJECTIONS_LISTED:
        say(f"... and {len(report.rejected) - _REJECTIONS_LISTED:,} more; --format json lists all.")


def _report(inputs: Inputs, limit: int | None) -> InputReport:
    report = InputReport({}, list(inputs.dataset.warnings), list(inputs.dataset.rejected))
    entries = inputs.dataset.images
    if (predictions := inputs.predictions) is not None:
        sizes = [(image.entry, len(image.captions)) for image in islice(predictions, limit)]
        entries = [entry for entry, _ in sizes]
        report.counts |= {"layout": predictions.layout, "captions": sum(size for _, size in sizes)}
        if predictions.below_min_score:
            report.counts["captions below the minimum score"] = predictions.below_min_score
        report.warnings += predictions.warnings
        report.rejected += predictions.rejected
    report.counts |= {
        "images": len(entries),
        "images with references": sum(bool(entry.references) for entry in entries),
        "references": sum(len(entry.references) for entry in entries),
    }
    return report


def _undecodable(images: list[ImageEntry]) -> list[Rejection]:
    def fault(image: ImageEntry) -> Rejection | None:
        assert image.path is not None
        try:
            read_image(image.path)
        except (UnreadableImageError, OSError) as error:
            reason = error.reason if isinstance(error, UnreadableImageError) else str(error.strerror)
            return Rejection(str(image.path), image.image_id, reason)
        return None

    rejected = []
    with StageDisplay() as display, ThreadPoolExecutor(_DECODING_THREADS) as pool:
        for number, rejection in enumerate(pool.map(fault, images), 1):
            display.show("decode images", number, len(images))
            rejected += [rejection] if rejection else []
    return rejected


def _shown(count: int | str) -> str:
    return count if isinstance(count, str) else f"{count:,}"

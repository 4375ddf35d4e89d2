"""`capscope check`."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from capscope.base.errors import InputError
from capscope.base.options import from_options
from capscope.cli import options
from capscope.cli.derived_flags import flags_of
from capscope.cli.terminal import SummaryFormat, print_json, print_table, say
from capscope.flows.requests import PRESETS, AnyRequest, ImportRequest, RunRequest
from capscope.formats.records import ImageEntry, Rejection
from capscope.warehouse.layout import FOLDER_VARIABLE

if TYPE_CHECKING:
    from capscope.flows.inputs import Inputs

_REJECTIONS_LISTED = 50
_DECODING_THREADS = 8


@flags_of(RunRequest, but="preset", unset=True)
@flags_of(ImportRequest, but="predictions")
def check(
    source: Annotated[
        str | None,
        Argument(metavar="[PRESET|FILE]", help="A preset as for run, or predictions as for import."),
    ] = None,
    executor: options.Executor = "auto",
    form: options.Format = SummaryFormat.TABLE,
    warehouse: Annotated[
        Path | None,
        Option(envvar=FOLDER_VARIABLE, metavar="DIR", help="The warehouse that the run would use."),
    ] = None,
    **flags: Any,
) -> None:
    """Read a run's inputs and report counts, unmatched ids and bad records, running nothing."""
    from capscope.cli.flow_display import listening
    from capscope.flows.inputs import read_inputs
    from capscope.flows.planning import plan_run
    from capscope.flows.request_counts import count_requests

    flags["warehouse"] = warehouse
    request: AnyRequest
    if source is not None and source.lower() not in PRESETS:
        request = from_options(ImportRequest, flags | {"predictions": source})
    elif source or any(
        flags[name] for name in ("images", "references", "training_captions", "model", "analyses", "from_run")
    ):
        request = from_options(RunRequest, flags | {"preset": source and source.lower()})
    else:
        raise InputError("name what to check: a preset, a file of predictions, --images or --references")
    with listening() as listener:
        inputs = read_inputs(request, listener, is_check=True)
        analyses = [stage.source for stage in plan_run(inputs, with_model=False).stages.values()]
    report = inputs.report
    if inputs.predictions is None:
        report.rejected += _undecodable([image for image in inputs.dataset.images if image.path])
    count_requests(inputs)
    if inputs.training and request.training_captions:
        captions = inputs.training.captions
        report.counts["training captions"] = sum(1 for _ in captions)
        report.rejected += getattr(captions, "rejected", [])
        report.warnings += getattr(captions, "warnings", [])
    report.counts["bad records"] = len(report.rejected)
    (_print_json if form is SummaryFormat.JSON else _print_report)(inputs, analyses)


def _print_json(inputs: "Inputs", analyses: list[str]) -> None:
    report = inputs.report
    counts = {name.replace(" ", "_"): count for name, count in report.counts.items()}
    found = {
        "counts": counts,
        "warnings": report.warnings,
        "rejected": [r._asdict() for r in report.rejected],
    }
    print_json(found | {"analyses": analyses, "skipped": inputs.record.skipped})


def _print_report(inputs: "Inputs", analyses: list[str]) -> None:
    from capscope.cli.left_out import shown_count
    from capscope.cli.summary import say_skipped

    report = inputs.report
    print_table(["input", "found"], [(name, shown_count(n)) for name, n in report.counts.items()], right=[1])
    say(f"Analyses: {', '.join(analyses)}.")
    say_skipped(inputs.record.skipped)
    for warning in report.warnings:
        say(f"Warning: {warning}.")
    for source, record, reason in report.rejected[:_REJECTIONS_LISTED]:
        say(f"{source}, {record}: {reason}")
    if len(report.rejected) > _REJECTIONS_LISTED:
        say(f"... and {len(report.rejected) - _REJECTIONS_LISTED:,} more; --format json lists all.")


def _undecodable(images: list[ImageEntry]) -> list[Rejection]:
    from capscope.cli.flow_display import StageDisplay
    from capscope.formats.images import UnreadableImageError, read_image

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

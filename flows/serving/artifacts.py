"""What a run shows in the Prefect UI. It lists cards in no order, so a flow run has one at a time."""

import base64
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

from prefect import get_client, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas.filters import ArtifactFilter
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import Pause

from capscope.analyses.finding import Finding
from capscope.base.secrets import scrubbed
from capscope.base.wording import counted, format_interval, format_value, listed
from capscope.flows.exporting.outcome import ExportFailedError, ExportResult
from capscope.flows.pipeline import ShardsFailedError
from capscope.flows.serving.form import in_form_words
from capscope.flows.serving.server import has_ui
from capscope.report.answers import answers_of_run, doubts, skipped_for, skipped_notes
from capscope.report.cleaning import cleaning_of
from capscope.report.evidence import rests_on
from capscope.report.photo_counts import PhotoCounts, count_photos
from capscope.report.relevance import Shape, declared_findings, shape_of
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.runs import RunRecord

_MOST_LISTED = 20
_CURES = (
    "If the cause lies in a file, in your code or in a server, mend it and choose **Retry** in the flow "
    "run's menu (⋮). To change a parameter, choose **Copy to new run** there."
)


@contextmanager
def showing_failure(kind: Any, flow_run: FlowRun) -> Iterator[None]:
    """Around an attempt. The cards of the one before it no longer hold."""
    _clear(flow_run)
    try:
        yield
    except (ShardsFailedError, ExportFailedError):
        raise  # the outcome's card has said more
    except Pause:
        _show(flow_run, "paused", "Paused. Resume goes on from the finished shards.", [])
        raise
    except Exception as error:
        cause = as_text(in_form_words(kind, scrubbed(str(error) or type(error).__name__)))
        _show(flow_run, "failure", "Its cause, and the cure", ["# The run failed", f"Cause: {cause}", _CURES])
        raise


def show_outcome(warehouse: Warehouse, record: RunRecord, kind: Any, flow_run: FlowRun) -> None:
    if not has_ui():
        return
    counts, name = count_photos(warehouse, record.run), as_text(record.run)
    get_run_logger().info("%s", counts.sentence())
    if record.failed_shards():
        key, sections = "failed-shards", [f"# Failed shards of {name}", counts.sentence(), *_failures(record)]
        sections += ["# Findings so far", "These cover only the work that is done."] * bool(counts.captioned)
    elif record.status != "complete" and not counts.captioned:
        key, sections = "failure", [f"# {name} has no captions", counts.sentence(), _CURES]
    else:
        key, sections = "findings", [f"# Findings of {name}", counts.sentence()]
    sections += _findings(warehouse, record, kind, counts) if counts.captioned else _left_out(counts)
    _show(flow_run, key, counts.phrase(), sections)


def show_export(result: ExportResult, flow_run: FlowRun) -> None:
    get_run_logger().info("%s", result.sentence())
    faults = [result.failure] * bool(result.failure) + [
        f"Left out {one[0]}: {one[2]}" for one in result.losses
    ]
    lines = [f"- {_escaped(line)}" for line in [*result.warnings, *faults][:_MOST_LISTED]]
    title = "# The export is incomplete" if faults else "# Export"
    sections = [title, _escaped(result.sentence()), "\n".join(lines), *[_CURES] * bool(faults)]
    _show(flow_run, "failure" if faults else "export", title[2:], sections)


def show_image(png: Path, title: str) -> None:
    create_markdown_artifact(f"# {title}\n\n{_embedded(png.read_bytes(), title)}", description=title)


def as_text(text: str) -> str:
    """A code span on one line, in which Markdown gives no meaning to HTML, links or emphasis."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.split())} {fence}"


def _show(flow_run: FlowRun, key: str, description: str, sections: list[str]) -> None:
    if has_ui():
        _clear(flow_run)
        create_markdown_artifact("\n\n".join(sections) or description, key=key, description=description)


def _clear(flow_run: FlowRun) -> None:
    if has_ui():
        with get_client(sync_client=True) as client:
            for one in client.read_artifacts(
                artifact_filter=ArtifactFilter.model_validate({"flow_run_id": {"any_": [flow_run.id]}})
            ):
                client.delete_artifact(one.id)


def _failures(record: RunRecord) -> Iterator[str]:
    """Not a table, whose cells would end at a bar in a file's name."""
    yield (
        "Mend the cause, and choose **Retry** in the flow run's menu (⋮). It computes only what is missing. "
        "If you change the model's code, it captions every photo again."
    )
    for shard in (failed := record.failed_shards())[:_MOST_LISTED]:
        yield from (f"## {shard['shard']}", f"Cause: {as_text(shard['error'])}")
        if ids := shard.get("image_ids"):
            yield f"Images: {as_text(', '.join(ids[:100]))}" + f" and {len(ids) - 100:,} more" * (
                len(ids) > 100
            )
    if more := failed[_MOST_LISTED:]:
        yield f"The view `shards` has {counted(len(more), 'more failed shard')}."


def _findings(warehouse: Warehouse, record: RunRecord, request: Any, counts: PhotoCounts) -> Iterator[str]:
    from capscope.report.figures import main_figure_png

    with OpenRun.named(warehouse, record.run) as run:
        rows = run.fetch("select * from findings where value is not null")
        shape, declared = shape_of(run), declared_findings(run.snapshot)
        [(scored,)] = run.rows("select count(*) from staging.scores")
        cleaning = cleaning_of(run)
    if cleaning.decisions:
        yield f"**Curated.** {_escaped(cleaning.decisions_sentence())}"
    if cleaning.defects:
        yield f"**Defects.** {_escaped(cleaning.defects_sentence())}"
    for answer in answers_of_run(rows, declared, shape):
        if answer.statements:
            get_run_logger().info("%s: %s", answer.title, answer.statements[0])
            said = in_form_words(request, " ".join(map(str, answer.statements)))
            yield f"**{answer.title}.** {_escaped(said)}"
    skipped = skipped_notes(skipped_for(shape.kind, record.skipped, declared.values()))
    if notes := dict.fromkeys([*record.warnings, *record.notes.values(), *doubts(scored), *skipped]):
        yield "## To keep in mind"
        yield "\n".join(f"- {_escaped(in_form_words(request, note))}" for note in notes)
    yield from _left_out(counts)
    if figure := main_figure_png(warehouse, record.run):
        yield _embedded(figure, "The thesis's four-panel figure")
    shown = [row for row in rows if shape.kind in declared[row["finding"]].kinds]
    topics = list(dict.fromkeys(row["topic"] for row in shown))
    for topic, own in groupby(
        sorted(shown, key=lambda row: topics.index(row["topic"])), lambda row: row["topic"]
    ):
        yield from (f"## {_escaped(topic)}", _table(list(own), declared, shape))


def _left_out(counts: PhotoCounts) -> Iterator[str]:
    lines = [
        f"- {counted(len(ids), 'photo')}: {_escaped(reason)} ({_escaped(listed(ids))})"
        for reason, ids in counts.reasons.items()
    ]
    lines += [
        f"- {counted(count, 'record')}: {_escaped(why)}" for why, count in counts.other_records.most_common()
    ]
    if lines:
        more = ["- The view `rejected` has the rest."] * (len(lines) > _MOST_LISTED)
        yield from ("## Rejected", "\n".join(lines[:_MOST_LISTED] + more))


def _table(rows: Sequence[dict[str, Any]], declared: dict[str, Finding], shape: Shape) -> str:
    width = 5 if shape.kind == "dense" and any(row["published_as"] for row in rows) else 4
    lines: Iterable[Sequence[str]] = [
        ("finding", "value", "95 % interval", "rests on", "in the thesis"),
        ["---"] * width,
        *(
            (
                _escaped(declared[row["finding"]].plain_label or row["label"]),
                format_value(row["value"], row["unit"]),
                format_interval(row),
                _escaped(_basis(row, shape)),
                _escaped(row["published_as"] or ""),
            )
            for row in rows
        ),
    ]
    return "\n".join(f"| {' | '.join(line[:width])} |" for line in lines)


def _basis(row: dict[str, Any], shape: Shape) -> str:
    return ". ".join(filter(None, [rests_on([row["image_count"]], row["of_captions"], shape), row["caveat"]]))


def _embedded(png: bytes, description: str) -> str:
    """The UI cannot read the worker's files, and on an image's own card it prints the whole address."""
    return f"![{description}](data:image/png;base64,{base64.b64encode(png).decode()})"


def _escaped(text: str) -> str:
    """For prose that may quote a user's text. A web address would become a link even so."""
    plain = " ".join(text.split())
    return (
        as_text(plain).replace("|", "\\|")
        if re.search(r"://|www\.|@", plain)
        else re.sub(r"[^\w\s,;“”]|_", _sign, plain)
    )


def _sign(sign: re.Match[str]) -> str:
    return f"\\{sign[0]}" if sign[0].isascii() and sign[0] not in ".:()'%-/=" else sign[0]

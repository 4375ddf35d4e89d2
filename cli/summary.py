"""What the terminal says of a finished run."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from capscope.base.wording import both_ends, counted, format_value, listed
from capscope.cli.terminal import SummaryFormat, print_json, say, warehouse_flag
from capscope.report.answers import answers_of_run, doubts, skipped_for, skipped_notes
from capscope.report.cleaning import Cleaning, cleaning_of
from capscope.report.evidence import rests_on
from capscope.report.relevance import declared_findings, shape_of
from capscope.sql import literal
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.open_run import OpenRun

_REJECTIONS_SHOWN = 3
_ADDED_SHOWN = 6
_EXAMPLE_LENGTH = 60


def print_summary(
    warehouse: Warehouse,
    name: str,
    form: SummaryFormat,
    *,
    already_said: list[str],
    report: Path | None = None,
) -> None:
    """About ten lines. The view `findings` has every figure."""
    with OpenRun.named(warehouse, name) as opened:
        [run] = opened.fetch("select * exclude (request, signatures, settings) from runs")
        findings = opened.fetch("select * exclude (run) from findings")
        shards = opened.fetch("select * exclude (run) from shards")
        rejected = opened.fetch(f"select * from rejected order by record limit {_REJECTIONS_SHOWN}")
        shape, snapshot, cleaning = shape_of(opened), opened.snapshot, cleaning_of(opened)
    notes = snapshot.records[0].notes
    if form is SummaryFormat.JSON:
        print_json(
            run
            | {"warehouse": str(warehouse.root), "findings": findings, "shards": shards, "notes": notes}
            | {"defects": cleaning.defects, "decisions": cleaning.decisions}
        )
        return
    say()
    say(_counts(run, shards))
    declared = declared_findings(snapshot)
    added = {finding["name"] for one in snapshot.records[0].analyses for finding in one["findings"]}
    lines = [
        (answer.title if place == 0 else "", str(statement))
        for answer in answers_of_run(findings, declared, shape)
        for place, statement in enumerate(one for one in answer.statements if one.is_main)
    ]
    own = [
        f"{row['label']}: {format_value(row['value'], row['unit'])} "
        f"({rests_on([row['image_count']], row['of_captions'], shape)})"
        for row in findings
        if row["finding"] in added and row["value"] is not None
    ]
    lines += [("Your own", f"{listed(own, most=_ADDED_SHOWN)}.")] if own else []
    lines += _cleaning_lines(cleaning)
    for title, sentence in lines:
        say(f"  {title:<12}{sentence}")
    for note in notes.values():
        say(f"Note: {note}.")
    for row in rejected:
        say(f"Rejected {row['record']} ({row['source']}): {row['reason']}")
    if run["rejected_count"] > len(rejected):
        say(f"... and {run['rejected_count'] - len(rejected):,} more, in the view `rejected`.")
    say_skipped(skipped_for(shape.kind, run["skipped"], declared.values()))
    for warning in [*run["warnings"], *doubts(run["scored_count"])]:
        if warning not in already_said:
            say(f"Warning: {warning}.")
    flag, query = (
        warehouse_flag(warehouse),
        f"select label, value, image_count from findings where run = {literal(name)}",
    )
    say(f"Every figure: capscope sql {_quoted(query)}{flag}")
    if report:
        say(f"Next, to see the captions on the photos, open {report}")
    else:
        say(f"Next: capscope report{flag} {'-- ' * name.startswith('-')}{shlex.quote(name)}")


def _cleaning_lines(cleaning: Cleaning) -> Iterator[tuple[str, str]]:
    if cleaning.decisions:
        yield "Decisions", cleaning.decisions_sentence()
    width = max((len(f"{one['count']:,}") for one in cleaning.decisions), default=0)
    for one in cleaning.decisions:
        yield "", f"{one['count']:>{width},} {one['decision']:<8}from {one['source_run']!r}: {one['reason']}"
    if cleaning.defects is not None:
        yield "Defects", cleaning.defects_sentence()
    for kind in cleaning.defects or ():
        [one] = kind["examples"]
        text = both_ends(one["caption"] or "", _EXAMPLE_LENGTH)
        yield (
            "",
            f"{kind['defect']}: {text!r} (image {one['image_id']!r}; {one['detail']})",
        )


def say_skipped(skipped: dict[str, str]) -> None:
    for note in skipped_notes(skipped):
        say(f"{note[0].upper()}{note[1:]}.")


def _counts(run: dict[str, Any], shards: list[dict[str, Any]]) -> str:
    text = f"Run {run['run']!r} is {run['status']}: {counted(run['caption_count'], 'caption')} of "
    text += counted(run["image_count"], "image")
    if "references" not in run["skipped"]:
        text += f"; scored {run['scored_count']} of {run['image_count']}"
    if run["rejected_count"]:
        text += f"; {counted(run['rejected_count'], 'record')} rejected"
    done = sum(shard["status"] == "done" for shard in shards)
    return f"{text}. " + (f"Computed {counted(done, 'shard')}." if shards else "Nothing was left to compute.")


def _quoted(query: str) -> str:
    """Double quotes read better around SQL, where the shell gives nothing inside them a meaning."""
    return shlex.quote(query) if set(query) & set('"$`\\!') else f'"{query}"'

"""What the terminal says of a finished run."""

import shlex
from typing import Any

from capscope.cli.terminal import SummaryFormat, print_json, print_table, say
from capscope.report.wording import counted, format_interval, format_value
from capscope.sql import literal
from capscope.warehouse.connection import Snapshot, fetch
from capscope.warehouse.layout import DEFAULT_FOLDER, Warehouse

_REJECTIONS_SHOWN = 3
# Beside the thesis's figures. The view `findings` and the report have all.
_TOPICS = {"Standard scores", "Mirroring"}
_OTHERS = {
    "words_per_caption",
    "redundant_percent",
    "spice_all_mean",
    "selected_size_mean",
    "spice_selected_mean",
    "svm_roc_auc",
}


def print_summary(warehouse: Warehouse, name: str, form: SummaryFormat, *, already_said: list[str]) -> None:
    snapshot = Snapshot.take(warehouse, [name])
    shown = _OTHERS | {finding["name"] for one in snapshot.records[0].analyses for finding in one["findings"]}
    with snapshot.connect(["runs", "findings", "shards"]) as connection:
        [run] = fetch(connection, "select * exclude (request, signatures, settings) from runs")
        findings = fetch(connection, "select * exclude (run) from findings")
        shards = fetch(connection, "select * exclude (run) from shards")
        rejected = fetch(connection, f"select * from rejected order by record limit {_REJECTIONS_SHOWN}")
    if form is SummaryFormat.JSON:
        print_json(run | {"warehouse": str(warehouse.root), "findings": findings, "shards": shards})
        return
    say()
    print_table(
        ["finding", "value", "95 % interval", "thesis"],
        [
            (row["label"], format_value(row["value"], row["unit"]), format_interval(row), row["published_as"])
            for row in findings
            if row["value"] is not None
            and (row["published_as"] or row["topic"] in _TOPICS or row["finding"] in shown)
        ],
        right=(1, 2, 3),
    )
    say()
    say(_counts(run, shards))
    if run["scored_count"] and run["caption_count"] > run["image_count"]:
        say("BLEU, METEOR, ROUGE-L, CIDEr and SPICE are of each image's best-scored caption.")
    for row in rejected:
        say(f"Rejected {row['record']} ({row['source']}): {row['reason']}")
    if run["rejected_count"] > len(rejected):
        say(f"... and {run['rejected_count'] - len(rejected):,} more, in the view `rejected`.")
    say_skipped(run["skipped"])
    for warning in run["warnings"]:
        if warning not in already_said:
            say(f"Warning: {warning}.")
    query = f"select image_id, caption, score from caption_analysis where run = {literal(name)} limit 10"
    say(f"Results are in {warehouse.root}. Try:")
    say(f"  capscope sql {_quoted(query)}{warehouse_flag(warehouse)}")


def say_skipped(skipped: dict[str, str]) -> None:
    for analysis, reason in skipped.items():
        say(f"Skipped{'' if analysis in ('training', 'references') else f' {analysis}'}: {reason}.")


def warehouse_flag(warehouse: Warehouse) -> str:
    is_default = warehouse.root == warehouse.root.cwd() / DEFAULT_FOLDER
    return "" if is_default else f" --warehouse {shlex.quote(str(warehouse.root))}"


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

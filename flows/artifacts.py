"""What a run shows in the Prefect UI."""

import base64
import string
from collections.abc import Iterable, Sequence
from pathlib import Path

from prefect.artifacts import create_image_artifact, create_markdown_artifact

from capscope.report.wording import format_interval, format_value
from capscope.warehouse.connection import connect, fetch
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import RunRecord

# Character references, since the UI's Markdown also renders HTML and turns bare addresses into links.
_AS_TEXT = str.maketrans({character: f"&#{ord(character)};" for character in string.punctuation + "\r\n"})


def show_findings(warehouse: Warehouse, record: RunRecord) -> None:
    with connect(warehouse, [record.run], relations=["findings"]) as connection:
        findings = fetch(connection, "select * from findings where value is not null")
    rows = [
        (
            row["label"],
            format_value(row["value"], row["unit"]),
            format_interval(row),
            row["published_as"] or "",
        )
        for row in findings
    ]
    notes = [_text(note) for note in [*record.warnings, *record.skipped.values()]]
    title = f"# Findings of {_text(record.run)} ({record.status})"
    table = _table(("finding", "value", "95 % interval", "thesis"), rows)
    create_markdown_artifact("\n\n".join([title, *notes, table]), key="findings", description="Findings")


def show_failed_shards(record: RunRecord) -> None:
    rows = [
        (shard["shard"], shard["error"], ", ".join(shard["image_ids"])) for shard in record.failed_shards()
    ]
    text = f"# Failed shards of {_text(record.run)}\n\nRetry recomputes these alone.\n\n"
    table = _table(("shard", "cause", "images"), rows)
    create_markdown_artifact(text + table, key="failed-shards", description="Failed shards")


def show_image(png: Path, description: str) -> None:
    """Embedded, since the UI cannot read the worker's files."""
    create_image_artifact(
        f"data:image/png;base64,{base64.b64encode(png.read_bytes()).decode()}", description=description
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _text(text: str) -> str:
    return text.translate(_AS_TEXT)

"""What a run shows in the Prefect UI."""

import base64
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from prefect.artifacts import create_image_artifact, create_markdown_artifact

from capscope.report.wording import format_interval, format_value
from capscope.warehouse.connection import fetch
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.own_parts import run_snapshot
from capscope.warehouse.runs import RunRecord


def show_findings(warehouse: Warehouse, record: RunRecord) -> None:
    from capscope.report.figures import main_figure_png

    with run_snapshot(warehouse, record.run).connect(["findings"]) as connection:
        findings = fetch(connection, "select * from findings where value is not null")
    rows = [
        (
            row["label"].replace("*", "\\*"),
            format_value(row["value"], row["unit"]),
            format_interval(row),
            row["published_as"] or "",
        )
        for row in findings
    ]
    notes = [as_text(note) for note in [*record.warnings, *record.skipped.values()]]
    title = f"# Findings of {as_text(record.run)} ({record.status})"
    table = _table(("finding", "value", "95 % interval", "thesis"), rows)
    create_markdown_artifact("\n\n".join([title, *notes, table]), key="findings", description="Findings")
    if figure := main_figure_png(warehouse, record.run):
        show_image(figure, "The thesis's four-panel figure")


def show_failed_shards(record: RunRecord) -> None:
    """Not a table, whose cells would end at a bar in a file's name."""
    sections = [f"# Failed shards of {as_text(record.run)}", "Retry recomputes these alone."]
    for shard in record.failed_shards():
        sections += [f"## {shard['shard']}", f"Cause: {as_text(shard['error'])}"]
        if shard.get("image_ids"):
            sections.append(f"Images: {as_text(', '.join(shard['image_ids']))}")
    create_markdown_artifact("\n\n".join(sections), key="failed-shards", description="Failed shards")


def show_image(png: Path | bytes, description: str) -> None:
    """Embedded, since the UI cannot read the worker's files."""
    content = png.read_bytes() if isinstance(png, Path) else png
    create_image_artifact(
        f"data:image/png;base64,{base64.b64encode(content).decode()}", description=description
    )


def as_text(text: str) -> str:
    """A code span on one line, in which Markdown gives no meaning to HTML, links or emphasis."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {' '.join(text.split())} {fence}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *rows])

"""A comparison as CSV, Markdown and LaTeX. Names and labels stay text in each."""

import csv
import io
import re
from typing import TYPE_CHECKING

from capscope.base.wording import on_one_line
from capscope.formats.spreadsheet import protect
from capscope.report.compare import grid
from capscope.report.compare.latex import as_latex
from capscope.report.compare.scores import Row

if TYPE_CHECKING:
    from capscope.report.compare.comparison import Comparison

ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}
_CSV_SUFFIXES = {"": "value", "_low": "low", "_high": "high"}
_CSV_BASES = ("_images", "_captions")
# An underscore inside a word is no emphasis.
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|&$~#!]|(?<![^\W_])_|_(?![^\W_])")


def as_csv(comparison: "Comparison") -> str:
    """Unscaled and unrounded. A metric's `_p` is the corrected p-value against the baseline or the best."""
    keys = _CSV_SUFFIXES | ({} if grid.is_single(comparison) else {"_p": "p_value"})
    measured = [column["metric"] + suffix for column in comparison.columns for suffix in keys]
    measured += [column["metric"] + suffix for column in comparison.columns for suffix in _CSV_BASES]
    split = [comparison.split_by] if comparison.split_by else []
    header = ["run"]
    for name in [*grid.label_names(comparison), *split]:
        header.append(f"{name} ({len(header) + 1})" if name in [*header, "images", *measured] else name)
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(map(protect, [*header, "images", *measured]))
    for block in grid.blocks(comparison):
        for line in block.lines:
            names = [line.run, *line.labels, *["(all)" if block.group is None else block.group] * len(split)]
            values = [cell and cell[key] for cell in line.cells for key in keys.values()]
            for column, cell in zip(comparison.columns, line.cells, strict=True):
                values += [cell and cell["image_count"], cell and protect(column["of_captions"])]
            writer.writerow([*map(protect, names), block.image_count, *values])
    return text.getvalue()


def as_markdown(comparison: "Comparison") -> str:
    split = [comparison.split_by] if comparison.split_by else []
    names = ["run", *grid.label_names(comparison)]
    headings = [_escaped(grid.heading(column)) + ARROWS[column["better"]] for column in comparison.columns]
    rows = [
        [*map(_escaped, split + names), *headings],
        ["---"] * len(split + names) + ["---:"] * len(headings),
    ]
    for block in grid.blocks(comparison, for_paper=True):
        part = [block.title.removeprefix(f"{comparison.split_by}: ")] * len(split)
        for line in block.lines:
            cells = (_cell(comparison, *pair) for pair in zip(comparison.columns, line.cells, strict=True))
            rows.append([*map(_escaped, [*part, line.run, *line.labels]), *cells])
        for name, texts in block.footers.items():
            rows.append([*map(_escaped, [*part, f"({name})", *[""] * len(names[1:]), *texts])])
    legend = grid.legend(comparison, {"best": "Bold", "tied": "italic", "differs": "†"}, for_paper=True)
    paragraphs = "".join(
        f"\n{_escaped(text)}\n" for text in [" ".join(legend), *grid.verdict_lines(comparison)]
    )
    if signed := [
        f"- {_escaped(subject)}: {_code(text)}\n" for subject, text in grid.signature_lines(comparison)
    ]:
        paragraphs += "".join(["\nSignatures:\n\n", *signed])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + paragraphs


def _cell(comparison: "Comparison", column: Row, cell: Row | None) -> str:
    if cell is None:
        return "–"
    value, spread = grid.number(column, cell, for_paper=True)
    for mark in grid.marks(comparison, cell):
        value = {"best": "**{}**", "tied": "*{}*", "differs": "{}†"}[mark].format(value)
    return f"{value} ±{spread}" if spread else value


def _code(text: str) -> str:
    """Between more backticks than it holds in a row. Markdown drops the spaces that keep them apart."""
    fence = "`" + max(re.findall("`+", text), default="")
    return f"{fence}{' ' * ('`' in text)}{on_one_line(text)}{' ' * ('`' in text)}{fence}"


def _escaped(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", on_one_line(text))


WRITERS = {"csv": as_csv, "markdown": as_markdown, "latex": as_latex}

"""A comparison in the terminal."""

import shutil
import sys
import textwrap
from collections.abc import Iterator

from capscope.base.wording import counted, format_interval, format_value, listed
from capscope.cli.terminal import print_table, say
from capscope.report.compare import grid
from capscope.report.compare.comparison import Comparison
from capscope.report.compare.scores import Row
from capscope.report.compare.tables import ARROWS
from capscope.report.evidence import span

_SIGNS: dict[grid.Mark, str] = {"best": "*", "tied": "~", "differs": "†"}
_LONGEST_CAPTION = 200


def print_comparison(result: Comparison, *, with_images: bool) -> None:
    is_pair = len(result.runs) == 2 and not result.split_by
    (_print_pair if is_pair else _print_table)(result)
    if result.verdicts or result.ties:
        say()
    for sentence in filter(None, [*grid.verdict_lines(result), grid.ties_sentence(result)]):
        say(sentence)
    if not with_images or grid.is_single(result):
        return
    say()
    pair = "" if is_pair else f", from A, {result.a!r}, to B, {result.b!r}"
    if not result.changed_images:
        say(f"No image changed in {result.changed_by}{pair}.")
        return
    say(f"The images that changed most in {result.changed_by}{pair}:")
    rows = [
        [*row.values()][:-2] + [_shortened(row[side]) for side in ("caption_a", "caption_b")]
        for row in result.changed_images
    ]
    print_table(["image", "A", "B", "B - A", "A's best caption", "B's best caption"], rows)


def gate_lines(result: Comparison) -> Iterator[str]:
    """What `--fail-if-worse` found, and what it could not test."""
    columns = {column["metric"]: column for column in result.columns if column["better"]}
    for cell in result.regressions:
        column, value = columns[cell["metric"]], cell["value"]
        values = (format_value(one, column["unit"]) for one in (value, value - cell["difference"]))
        where = "" if cell["group"] is None else f" where {result.split_by} is {cell['group']}"
        yield (
            f"Worse: {cell['run']!r} in {column['label']} ({cell['metric']}){where}, "
            f"{' against '.join(values)} of {result.baseline!r} "
            f"(p = {cell['p_value']:.3f}, {counted(cell['image_count'], 'image')})."
        )
    tested = {(cell["run"], cell["metric"]) for cell in result.scores if cell["p_value"] is not None}
    for run in (one["run"] for one in result.runs if one["run"] != result.baseline):
        if untested := [metric for metric in columns if (run, metric) not in tested]:
            yield f"Not tested: {run!r} in {listed(untested, most=len(untested))}."
    if result.is_worse is False:
        yield f"No run is worse than {result.baseline!r} beyond chance."


def _print_pair(result: Comparison) -> None:
    say(f"A is {result.a!r} and B is {result.b!r}, on {counted(result.shared_image_count, 'shared image')}.")
    say()
    [block], differences = grid.blocks(result), {row["metric"]: row for row in result.metrics}
    rows = []
    for at, column in enumerate(result.columns):
        cells, unit = [line.cells[at] for line in block.lines], column["unit"]
        tested = differences.get(column["metric"], dict.fromkeys(("difference", "low", "p_value")))
        rows.append(
            [
                column["label"] + ARROWS[column["better"]],
                *(format_value(cell["value"] if cell else None, unit) for cell in cells),
                format_value(tested["difference"], unit),
                format_interval(tested),
                format_value(tested["p_value"], "score"),
                span(cell["image_count"] for cell in cells if cell),
                *[column["of_captions"]] * result.has_several_captions,
            ]
        )
    names = ["metric", "A", "B", "B - A", "95 % interval", "p", "images"]
    print_table(names + ["of captions"] * result.has_several_captions, rows, right=range(1, len(names)))
    say()
    say(f"Each p is corrected for {counted(result.test_count, 'comparison')}.")
    labels = {column["metric"]: f"“{column['label']}”" for column in result.columns}
    for differs, words in ((True, "differ"), (False, "cannot be told apart")):
        if found := [labels[cell["metric"]] for cell in result.scores if cell["differs"] is differs]:
            say(f"The runs {words} in {listed(found, most=len(found))}.")
    for sentence in grid.reservations(result):
        say(sentence)


def _print_table(result: Comparison) -> None:
    names = ["run", *grid.label_names(result)]
    for block in grid.blocks(result):
        if block.title:
            say(block.title)
        starts = [[line.run, *line.labels] for line in block.lines]
        starts += [[f"({name})", *[""] * len(names[1:])] for name in block.footers]
        columns = [
            [
                grid.heading(one) + ARROWS[one["better"]],
                *(_cell(result, one, ln.cells[at]) for ln in block.lines),
                *(texts[at] for texts in block.footers.values()),
            ]
            for at, one in enumerate(result.columns)
        ]
        taken = sum(max(map(len, column)) + 2 for column in zip(names, *starts, strict=True))
        for piece in _fitting(columns, taken):
            headings, *cells = zip(*piece, strict=True)
            rows = [[*start, *own] for start, own in zip(starts, cells, strict=True)]
            print_table([*names, *headings], rows, right=range(len(names), len(names) + len(piece)))
            say()
    for sentence in grid.legend(result, _SIGNS, for_paper=False):
        say(sentence)


def _cell(result: Comparison, column: Row, cell: Row | None) -> str:
    if cell is None:
        return ""
    value, spread = grid.number(column, cell, for_paper=False)
    signs = "".join(_SIGNS[mark] for mark in grid.marks(result, cell))
    return signs + value + (f" ±{spread}" if spread else "")


def _fitting(columns: list[list[str]], taken: int) -> Iterator[list[list[str]]]:
    """A table that is wider than the terminal goes on below, since folded numbers cannot be read."""
    room = shutil.get_terminal_size().columns - taken if sys.stdout.isatty() else sys.maxsize
    piece, used = list[list[str]](), 0
    for column in columns:
        width = max(map(len, column)) + 2
        if piece and used + width > room:
            yield piece
            piece, used = [], 0
        piece.append(column)
        used += width
    yield piece


def _shortened(caption: str | None) -> str | None:
    is_long = caption is not None and len(caption) > _LONGEST_CAPTION
    return textwrap.shorten(caption or "", _LONGEST_CAPTION, placeholder=" …") if is_long else caption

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

_SIGNS: dict[grid.Mark, str] = {"best": "*", "tied": "~", "differs": "†"}
_LONGEST_CAPTION = 200


def print_comparison(result: Comparison, *, with_images: bool) -> None:
    if result.metrics and not result.split_by:
        _print_pair(result)
    else:
        _print_table(result)
    if not with_images:
        return
    say()
    pair = "" if result.metrics and not result.split_by else f", from A, {result.a!r}, to B, {result.b!r}"
    if not result.changed_images:
        say(f"No image changed in {result.changed_by}{pair}.")
        return
    say(f"The images that changed most in {result.changed_by}{pair}:")
    rows = [
        [*row.values()][:-2] + [_shortened(row[side]) for side in ("caption_a", "caption_b")]
        for row in result.changed_images
    ]
    print_table(["image", "A", "B", "B - A", "A's best caption", "B's best caption"], rows)


def _print_pair(result: Comparison) -> None:
    say(f"A is {result.a!r} and B is {result.b!r}, on {counted(result.shared_image_count, 'shared image')}.")
    say()
    rows = [
        (
            row["label"],
            *(format_value(row[key], row["unit"]) for key in ("a", "b", "difference")),
            format_interval(row),
            format_value(row["p_value"], "score"),
        )
        for row in result.metrics
    ]
    print_table(["metric", "A", "B", "B - A", "95 % interval", "p"], rows, right=range(1, 6))
    say()
    say(f"Each p is of one test alone. Corrected for {counted(result.test_count, 'main metric')}:")
    labels = {column["metric"]: column["label"] for column in result.columns}
    for differs, words in ((True, "differ"), (False, "cannot be told apart")):
        if found := [labels[cell["metric"]] for cell in result.scores if cell["differs"] is differs]:
            say(f"  The runs {words} in {listed(found, most=len(found))}.")
    if unranked := [column["label"] for column in result.columns if not column["is_ranked"]]:
        say(f"  They are not ranked on {listed(unranked, most=len(unranked))}. {grid.NOT_RANKED}")


def _print_table(result: Comparison) -> None:
    names = ["run", *grid.label_names(result)]
    for block in grid.blocks(result):
        if block.title:
            say(block.title)
        starts = [[line.run, *line.labels] for line in block.lines]
        columns = [
            [
                grid.heading(one) + ARROWS[one["better"]],
                *(_cell(result, one, ln.cells[at]) for ln in block.lines),
            ]
            for at, one in enumerate(result.columns)
        ]
        taken = sum(max(map(len, column)) + 2 for column in zip(names, *starts, strict=True))
        for piece in _fitting(columns, taken):
            headings, *cells = zip(*piece, strict=True)
            rows = [[*start, *own] for start, own in zip(starts, cells, strict=True)]
            print_table([*names, *headings], rows, right=range(len(names), len(names) + len(piece)))
            say()
    leading = [
        column for column in result.columns if column["better"] and column["is_ranked"]
    ] or result.columns
    lead = next((column for column in leading if column["metric"] == result.changed_by), leading[0])
    for sentence in [*grid.legend(result, _SIGNS, for_paper=False), grid.verdict(result, lead)]:
        say(sentence)
    if sentence := grid.ties_sentence(result):
        say(sentence)


def _cell(result: Comparison, column: Row, cell: Row | None) -> str:
    if cell is None:
        return ""
    value, spread = grid.number(column, cell, for_paper=False)
    signs = "".join(_SIGNS[mark] for mark in grid.marks(result, column, cell))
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

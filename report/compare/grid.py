"""A comparison laid out as rows and columns, with the words that explain it, for every format alike."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from capscope.base.wording import counted, listed
from capscope.report.compare.scores import Row

if TYPE_CHECKING:
    from capscope.report.compare.comparison import Comparison

Mark = Literal["best", "tied", "differs"]
NOT_RANKED = (
    "The runs rest on different references, objects or settings, "
    "or the measure was not checked on such texts."
)


class Line(NamedTuple):
    run: str
    labels: list[str]
    cells: list[Row | None]


class Block(NamedTuple):
    """`title` is empty for a table that is not split."""

    group: str | None
    image_count: int
    title: str
    lines: list[Line]


def label_names(comparison: "Comparison") -> list[str]:
    return list(dict.fromkeys(name for run in comparison.runs for name in run["labels"]))


def blocks(comparison: "Comparison") -> Iterator[Block]:
    cells = {(cell["group"], cell["run"], cell["metric"]): cell for cell in comparison.scores}
    labels = label_names(comparison)
    for part in comparison.groups:
        group, count = part["group"], part["image_count"]
        lines = [
            Line(
                run["run"],
                [run["labels"].get(name, "") for name in labels],
                [cells.get((group, run["run"], column["metric"])) for column in comparison.columns],
            )
            for run in comparison.runs
        ]
        title = f"{'All' if group is None else f'{comparison.split_by}: {group}'} ({counted(count, 'image')})"
        yield Block(group, count, title if comparison.split_by else "", lines)


def marks(comparison: "Comparison", column: Row, cell: Row) -> list[Mark]:
    if comparison.baseline is not None:
        is_so: dict[Mark, bool] = {"best": cell["is_best"], "differs": cell["differs"]}
    else:
        is_tied = column["better"] and cell["differs"] is False and not cell["is_best"]
        is_so = {"best": cell["is_best"], "tied": is_tied}
    return [mark for mark, holds in is_so.items() if holds]


def number(column: Row, cell: Row, *, for_paper: bool) -> tuple[str, str]:
    """The value, and half the width of its interval if it has one."""
    scale = column["paper_scale"] if for_paper else 1
    decimals = 3 if column["unit"] == "score" and scale == 1 else 1
    if cell["low"] is None:
        is_whole = column["unit"] == "count" and cell["value"] == round(cell["value"])
        return f"{scale * cell['value']:z.{0 if is_whole else decimals}f}", ""
    return (
        f"{scale * cell['value']:z.{decimals}f}",
        f"{scale * (cell['high'] - cell['low']) / 2:.{decimals}f}",
    )


def heading(column: Row) -> str:
    return column["label"] + " (%)" * (column["unit"] == "%")


def legend(comparison: "Comparison", signs: dict[Mark, str], *, for_paper: bool) -> list[str]:
    """`signs` says how the format shows each mark."""
    scaled = [column["label"] for column in comparison.columns if for_paper and column["paper_scale"] != 1]
    unranked = [column["label"] for column in comparison.columns if not column["is_ranked"]]
    tested = (
        f"{signs['tied']} cannot be told apart from it"
        if comparison.baseline is None
        else f"{signs['differs']} differs from the baseline, {comparison.baseline}"
    )
    return [
        f"Scores are of the {counted(comparison.shared_image_count, 'image')} that all runs share, "
        "± half the width of their 95 % interval.",
        *([f"Multiplied by 100: {listed(scaled, most=len(scaled))}."] if scaled else []),
        f"{signs['best']} is the best of its column, and {tested} (paired tests at 5 %, corrected for "
        f"{counted(comparison.test_count, 'comparison')}).",
        *([f"Not ranked: {listed(unranked, most=len(unranked))}. {NOT_RANKED}"] if unranked else []),
    ]


def verdict(comparison: "Comparison", column: Row, *, with_value: bool = True) -> str:
    """On all the shared images: who is best in this column, and whether that is more than chance."""
    if not column["is_ranked"]:
        return f"No run is ranked on {column['label']}. {NOT_RANKED}"
    cells = [one for one in comparison.scores if (one["group"], one["metric"]) == (None, column["metric"])]
    cells.sort(key=lambda cell: cell["value"], reverse=column["better"] != "lower")
    top, tested = cells[0], [cell for cell in cells if cell["differs"] is not None]
    text = f"{top['run']} has the {'best' if column['better'] else 'highest'} {column['label']}"
    text += f", {number(column, top, for_paper=False)[0]}{' %' * (column['unit'] == '%')}"
    text = text if with_value else f"{top['run']} is best"
    if not tested:
        return f"{text}."
    against, tied = tested[0]["against"], [cell["run"] for cell in tested if not cell["differs"]]
    other = "it" if against == top["run"] else against
    if tied:
        return f"{text}, but {listed(tied)} cannot be told apart from {other}."
    others = listed(cell["run"] for cell in tested)
    if against == top["run"]:
        return f"{text}, and its lead over {others} is more than chance."
    return f"{text}, and {others} {'differ' if tested[1:] else 'differs'} from {against} by more than chance."


def ties_sentence(comparison: "Comparison") -> str:
    pairs = [f"{first} from {second}" for first, second in comparison.ties]
    return f"Nothing in the table tells {listed(pairs, 'or')}." if pairs else ""

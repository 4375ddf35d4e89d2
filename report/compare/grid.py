"""A comparison laid out as rows and columns, with the words that explain it, for every format alike."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from capscope.base.wording import counted, listed
from capscope.report.compare.scores import Row
from capscope.report.compare.signatures import CLEANING
from capscope.report.compare.verdict import NOT_RANKED
from capscope.report.evidence import span

if TYPE_CHECKING:
    from capscope.report.compare.comparison import Comparison

Mark = Literal["best", "tied", "differs"]
# By how a part of a signature starts, what a reader must know who sets its scores beside published ones.
_OWN_IMPLEMENTATIONS = {
    "spice:": "SPICE, and what rests on it here, is capscope's own implementation and not the Java tool's. "
    "Their means are close, but their scores are not interchangeable."
}


class Line(NamedTuple):
    run: str
    labels: list[str]
    cells: list[Row | None]


class Block(NamedTuple):
    """`title` is empty for a table that is not split. `footers` say what each column rests on, by a name."""

    group: str | None
    image_count: int
    title: str
    lines: list[Line]
    footers: dict[str, list[str]]


def label_names(comparison: "Comparison") -> list[str]:
    return list(dict.fromkeys(name for run in comparison.runs for name in run["labels"]))


def is_single(comparison: "Comparison") -> bool:
    return len(comparison.runs) == 1


def blocks(comparison: "Comparison", *, for_paper: bool = False) -> Iterator[Block]:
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
        footers = _footers(comparison, lines, None if for_paper else count)
        yield Block(group, count, title if comparison.split_by else "", lines, footers)


def _footers(comparison: "Comparison", lines: list[Line], said_count: int | None) -> dict[str, list[str]]:
    """Only what `said_count` and a run's one caption an image do not already say."""
    columns = zip(*(line.cells for line in lines), strict=True)
    counts = [{cell["image_count"] for cell in cells if cell} for cells in columns]
    footers = {}
    if set().union(*counts) - {said_count}:
        footers["images"] = [span(own) if own else "" for own in counts]
    if comparison.has_several_captions:
        footers["of captions"] = [column["of_captions"] for column in comparison.columns]
    return footers


def marks(comparison: "Comparison", cell: Row) -> list[Mark]:
    if comparison.baseline is not None:
        is_so: dict[Mark, bool] = {"best": cell["is_best"], "differs": cell["differs"]}
    else:
        place = cell["group"], cell["metric"]
        has_best = any(one["is_best"] and (one["group"], one["metric"]) == place for one in comparison.scores)
        is_tied = has_best and cell["differs"] is False and not cell["is_best"]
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
    total, fewer, scaled = comparison.shared_image_count, defaultdict(list), defaultdict(list)
    for column in comparison.columns:
        if column["image_count"] < total:
            fewer[column["image_count"]].append(f"“{column['label']}”")
        if for_paper and column["paper_scale"] != 1:
            scaled[column["paper_scale"]].append(f"“{column['label']}”")
    exceptions = "".join(f"; {_all_of(labels)} of only {count:,}" for count, labels in fewer.items())
    if for_paper and fewer:  # whose tables have that row
        exceptions = ", or of fewer where the row “images” says so"
    shared = "" if is_single(comparison) else " that all runs share"
    sentences = [f"Scores are of {counted(total, 'image')}{shared}{exceptions}."]
    if any(cell["low"] is not None for cell in comparison.scores):
        sentences.append("± is half the width of the 95 % interval from resampling the images.")
    sentences += [f"Multiplied by {scale}: {_all_of(labels)}." for scale, labels in scaled.items()]
    if not is_single(comparison):
        tested = (
            f"{signs['tied']} cannot be told apart from it"
            if comparison.baseline is None
            else f"{signs['differs']} differs from the baseline, {comparison.baseline}"
        )
        sentences.append(
            f"{signs['best']} is the best of its column, and {tested} (paired tests at 5 %, corrected for "
            f"{counted(comparison.test_count, 'comparison')})."
        )
    return [*sentences, *reservations(comparison), *(_own_implementations(comparison) if for_paper else ())]


def _own_implementations(comparison: "Comparison") -> list[str]:
    parts = [part for row in comparison.signatures for part in row["signature"].split("|")]
    return [
        note for start, note in _OWN_IMPLEMENTATIONS.items() if any(one.startswith(start) for one in parts)
    ]


def signature_lines(comparison: "Comparison") -> Iterator[tuple[str, str]]:
    """What each signature is of, and the signature. Runs are named only where theirs differ."""
    labels = {column["metric"]: f"“{column['label']}”" for column in comparison.columns}
    variants = Counter(row["name"] for row in comparison.signatures)
    for row in comparison.signatures:
        subject = (
            "Text cleaning" if row["name"] == CLEANING else _all_of([labels[one] for one in row["metrics"]])
        )
        yield subject + f" of {_all_of(row['runs'])}" * (variants[row["name"]] > 1), row["signature"]


def _all_of(names: list[str]) -> str:
    return listed(names, most=len(names))


def reservations(comparison: "Comparison") -> Iterator[str]:
    """Why a column has no best, and what to know before reading one."""
    aim = "go by" if is_single(comparison) else "call a run best"
    reasons = {
        f"Not ranked: {{}}. {NOT_RANKED}": lambda column: not column["is_ranked"],
        f"Too few images to {aim}: {{}}.": lambda column: column["has_too_few_images"],
        "No best, because the leader says much less that is true, or much more that is false: {}.": (
            lambda column: column["is_traded"] and not column["has_too_few_images"]
        ),
    }
    for reason, holds in reasons.items():
        if names := [f"“{column['label']}”" for column in comparison.columns if holds(column)]:
            yield reason.format(_all_of(names))
    labels = {column["metric"]: column["label"] for column in comparison.columns}
    for cell in comparison.scores:
        if cell["caveat"] and cell["group"] is None:
            yield f"“{labels[cell['metric']]}” of {cell['run']}: {cell['caveat']}"
    yield from (f"Note: {note}." for note in comparison.notes)


def verdict_lines(comparison: "Comparison") -> list[str]:
    return [
        f"How {one['question']}? {one['sentence']}" if one["question"] else one["sentence"]
        for one in comparison.verdicts
    ]


def ties_sentence(comparison: "Comparison") -> str:
    pairs = [f"{first} from {second}" for first, second in comparison.ties]
    return f"Nothing in the table tells {listed(pairs, 'or')}." if pairs else ""

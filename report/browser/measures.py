"""The values of single images that the browser shows and sorts by."""

from collections import defaultdict
from collections.abc import Sequence

from capscope.analyses.finding import DENSE, KINDS, QUESTIONS, Kind
from capscope.report.answers import spoken
from capscope.report.compare.side import Side
from capscope.report.reader import Row
from capscope.report.relevance import declared_findings
from capscope.warehouse.connection import fetch
from capscope.warehouse.open_run import OpenRun

_WORDS = r"len(regexp_extract_all(caption, '\S+'))"
_OWN = {"words": ("captions", _WORDS), "score": ("captions", "case when rank = 1 then score end")}
_OWN_WORDING = {
    "words": ("Words", "The length of a caption."),
    "caption_count": ("Captions", "The captions that the image kept."),
    "score": ("Model's score", "The model's score of its first caption."),
}
_MOST_SHOWN = 4


def image_measures(side: Side, image_ids: list[str], kind: Kind) -> dict[str, Row]:
    """By image. A caption's column gives its mean."""
    sources = {name: (view, f'"{name}"') for name, view in side.measures().items()} | _OWN
    declared = (column for one in side.snapshot.catalogue.declarations.values() for column in one.columns)
    kinds = {"caption_count": DENSE} | {column.name: column.kinds for column in declared if column.shown}
    columns = defaultdict(list)
    for name, (view, value) in sources.items():
        if kind in kinds.get(name, KINDS):
            columns[view].append(f'round(avg(({value})::double), 6) as "{name}"')
    queries = [f"select image_id, {', '.join(each)} from {view} group by 1" for view, each in columns.items()]
    values: dict[str, Row] = {image: {} for image in image_ids}
    with OpenRun(side.snapshot, image_ids) as run, run.connect(*queries) as connection:
        for row in (row for query in queries for row in fetch(connection, query)):
            values[row.pop("image_id")] |= {name: one for name, one in row.items() if _is_number(one)}
    for measure, own in side.on_shared.items():
        for image in values.keys() & own.keys():
            values[image][measure] = round(own[image], 6)
    return values


def described(sides: Sequence[Side], names: set[str], asked: str) -> list[Row]:
    """In the order of the menu. A user's column needs no label, and one of ours without any is no measure."""
    added = {c["name"] for side in sides for one in side.record.analyses for c in one["columns"]}
    found = [
        {"name": name, "label": label or name.replace("_", " ").capitalize(), "meaning": meaning}
        for name, (label, meaning) in _wording(sides).items()
        if name in names and (label or name in added or name == asked)
    ]
    return sorted(found, key=lambda one: one["label"].lower())


def label_of(sides: Sequence[Side], measure: str) -> str:
    return _wording(sides).get(measure, ("",))[0] or measure


def shown(sides: Sequence[Side], kind: Kind, names: set[str]) -> list[str]:
    """Those beside a run's text. The others show when the images are sorted by them."""
    findings = declared_findings(sides[0].snapshot)
    said = [one for question in QUESTIONS for one in spoken(findings, question, kind) if kind in one.heads]
    measures = [one.measure for one in said if one.measure in names]
    return measures[:_MOST_SHOWN] + ["words"] * (kind == "paragraph")


def _wording(sides: Sequence[Side]) -> dict[str, tuple[str, str]]:
    """Each measure's label and meaning. A column without a label has those of the headline that it gives."""
    findings = [one for side in sides for one in declared_findings(side.snapshot).values()]
    declared = [one for side in sides for one in side.snapshot.catalogue.declarations.values()]
    columns = {c.name: (c.label, c.meaning) for one in declared for c in one.columns if c.shown}
    own = {one.measure: (one.label, one.meaning) for one in findings if one.heads and one.measure}
    return own | {name: one for name, one in columns.items() if one[0] or name not in own} | _OWN_WORDING


def _is_number(value: float | None) -> bool:
    return value is not None and abs(value) < float("inf")

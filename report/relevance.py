"""What kind of output a run holds, and which findings suit that kind, as they declare it."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from capscope.analyses.finding import QUESTIONS, Finding, Kind
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.open_run import OpenRun

_SHAPE_QUERY = r"""
select
    case
        when count(box_frame) > 0 or avg(caption_count) >= 1.5 then 'dense'
        when avg(len(regexp_extract_all(best_caption, '\S+'))) >= 25 then 'paragraph'
        else 'single'
    end,
    count(*),
    coalesce(max(caption_count) > 1, false)
from staging.stg_images
"""


class Shape(NamedTuple):
    """Of a run, or of the images that several share. `has_several` says that some image has two captions."""

    kind: Kind
    image_count: int
    has_several: bool


def shape_of(run: OpenRun) -> Shape:
    return Shape(*run.rows(_SHAPE_QUERY)[0])


def leading_kind(kinds: Collection[Kind]) -> Kind:
    """A table is laid out for the longest kind of output in it."""
    return "dense" if "dense" in kinds else "paragraph" if "paragraph" in kinds else "single"


def declared_findings(snapshot: Snapshot) -> dict[str, Finding]:
    """All that the view `findings` can list, also those of analyses that the run lacks."""
    declarations = snapshot.catalogue.declarations.values()
    return {finding.name: finding for declared in declarations for finding in declared.findings}


def headlines(findings: Iterable[Finding], kinds: Collection[Kind]) -> list[Finding]:
    """The columns of a table that the user has not chosen them for, question by question."""
    kind, order = leading_kind(kinds), [*QUESTIONS, ""]
    heading = (one for one in findings if {*one.heads} & {*kinds})
    return sorted(heading, key=lambda one: (kind not in one.heads, order.index(one.question)))


def answering(findings: Iterable[Finding], question: str, kind: Kind) -> list[Finding]:
    """The most telling first. The terminal, the tables and the page all go by this order."""
    own = (one for one in findings if one.question == question)
    return sorted(own, key=lambda one: (not suits(one, kind), one.priority))


def suits(finding: Finding, kind: Kind) -> bool:
    """Whether it is among the answers for that kind of run."""
    return kind in (finding.heads or finding.kinds)


def merits(findings: Iterable[Finding], kind: Kind) -> list[Finding]:
    """Those by which one image's captions are better than another's."""
    return [
        one
        for one in answering(findings, QUESTIONS[0], kind)
        if one.measure and one.sentence and one.better == "higher" and suits(one, kind)
        if one.ranks_paragraphs or kind != "paragraph"
    ]

"""The report of one run or of several: one HTML file that needs no network."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from capscope.analyses.finding import QUESTIONS
from capscope.base.storage import replacing
from capscope.report.answers import spoken
from capscope.report.browser.choice import Wanted
from capscope.report.browser.entries import Source
from capscope.report.browser.gallery import Gallery, fill_gallery
from capscope.report.charts import PREDICTORS
from capscope.report.compare import choices
from capscope.report.compare.comparison import Comparison, compare_sides, notes_of, open_sides
from capscope.report.compare.side import Side
from capscope.report.corpus_check import partial_corpus_signs
from capscope.report.example import example_of
from capscope.report.facts import commonest_facts, denied_objects
from capscope.report.figures import as_images, drawings_of_run, drawings_of_runs, save_figures
from capscope.report.findings_table import topics
from capscope.report.first_screen import first_screen
from capscope.report.inventions import invented_objects, judged_counts, truth_of
from capscope.report.photos import Photos
from capscope.report.reader import RunReader
from capscope.report.relevance import Shape, leading_kind
from capscope.report.rendering import render
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.open_run import OpenRun

DEFAULT_SAMPLE = 150
MAX_BYTES = 25_000_000
_BROWSER_BYTES = 80_000  # the browser's own markup and notes, which an empty gallery leaves out
_MOST_FOUR_PANELS = 4
_MOST_CHANGED = 10  # as many as `compare` lists
_ONLY_FOR_PAPER = {"tuples"}  # the page has these as links


@dataclass(frozen=True)
class Written:
    """The figures that were saved, and what the reader should know about the browser's photos and sample."""

    figures: list[Path]
    notes: list[str]


def write_report(
    warehouse: Warehouse,
    runs: str | Sequence[str],
    out: Path,
    *,
    by: str | None = None,
    axis: str | None = None,
    baseline: str | None = None,
    metrics: Sequence[str] = (),
    images: Path | None = None,
    sample: int = DEFAULT_SAMPLE,
    figure_folder: Path | None = None,
    figure_format: str = "png",
    max_bytes: int = MAX_BYTES,
) -> Written:
    """Write the report, whole or not at all.

    Args:
        metrics: added to the usual ones of the table of scores.
        images: a folder to look for the photos in, before the place where the run read them.
        sample: the most photos in the browser, which holds the text of many more images. It holds fewer of
            both if they would pass `max_bytes`.
        figure_folder: where to save each figure too, as png, svg or pdf.
    """
    names = [runs] if isinstance(runs, str) else list(runs)
    sides = open_sides(warehouse, names)
    kind, is_single = leading_kind({side.kind for side in sides}), len(sides) == 1
    shared = sorted(sides[0].images) if is_single else choices.scored_images(sides)[0]
    shape = Shape(kind, len(shared), any(side.shape.has_several for side in sides))
    chosen = choices.chosen_metrics(sides, ()) + (choices.chosen_metrics(sides, metrics) if metrics else [])
    known = choices.known_findings(sides)
    comparison, figures = None, [sides[0].stored]
    if by or not is_single:
        further = [one.name for question in QUESTIONS for one in spoken(known, question, kind)]
        comparison, whole = compare_sides(
            sides, by=by, axis=axis, baseline=baseline, metrics=chosen, top=_MOST_CHANGED, further=further
        )
        figures = figures if is_single else whole.figures
    with ExitStack() as stack:
        readers = [RunReader(stack.enter_context(OpenRun(side.snapshot)), is_single) for side in sides]
        sources = [Source(*pair, Photos(pair[1].record, images)) for pair in zip(readers, sides, strict=True)]
        top = first_screen(readers, sides, comparison, dict(zip(names, figures, strict=True)), known, shape)
        example = example_of(readers[0], sources[0].photos) if is_single else None
        contents = _contents(readers, sides, comparison, shared)
        if comparison and not is_single:
            dense = [(place, readers[place]) for place, side in enumerate(sides) if side.kind == "dense"]
            drawings = drawings_of_runs(comparison, top.trade, dict(dense[:_MOST_FOUR_PANELS]))
        else:
            drawings = drawings_of_run(readers[0], example, contents["facts"][0])
        contents |= {
            "kind": kind,
            "top": top,
            "example": example,
            "figures": {
                name: as_images(one) for name, one in drawings.items() if name not in _ONLY_FOR_PAPER
            },
            "chosen": list(dict.fromkeys(chosen)),
            "order_by": comparison.changed_by if comparison and by and not comparison.split_by else "",
        }
        offenders = [row["image_ids"] for row in contents["invented"]]
        wanted = Wanted(shared, list(_named_images(contents)), offenders, top.quoted, sample)
        room = max_bytes - len(render(sides, contents, Gallery(), [])) - _BROWSER_BYTES
        gallery = fill_gallery(sources, wanted, kind, room)
        notes = gallery.notes(sample, max_bytes)
        with replacing(out) as temporary:
            temporary.write_bytes(render(sides, contents, gallery, notes))
    return Written(save_figures(drawings, figure_folder, figure_format) if figure_folder else [], notes)


def _contents(
    readers: Sequence[RunReader], sides: Sequence[Side], comparison: Comparison | None, shared: list[str]
) -> dict[str, Any]:
    thesis, others = topics(readers, sides)
    contents = {
        "readers": readers,
        "comparison": comparison,
        "shared_count": len(shared),
        "truth": truth_of(readers),
        "invented": invented_objects(readers, shared),
        "judged_counts": judged_counts(readers, shared),
        "facts": list(map(commonest_facts, readers)),
        "analysis_notes": notes_of(sides),
        "denied": list(map(denied_objects, readers)),
        "corpus_signs": [
            (reader.record, signs) for reader in readers if (signs := partial_corpus_signs(reader))
        ],
        "thesis_topics": thesis,
        "other_topics": others,
        "cleanings": [reader.cleaning() for reader in readers],
        "rejections": [reader.query("rejections") for reader in readers],
    }
    if readers[1:]:
        return contents
    [reader] = readers
    return contents | {
        "counts": reader.query("thesis_counts")[0],
        "distance_examples": reader.query("distance_examples"),
        "overlap_examples": reader.query("overlap_examples"),
        "predictors": [row | {"name": PREDICTORS[row["predictor"]]} for row in reader.view("predictors")],
    }


def _named_images(contents: dict[str, Any]) -> Iterator[str]:
    if example := contents["example"]:
        yield example.image["image_id"]
    if comparison := contents["comparison"]:
        yield from (row["image_id"] for row in comparison.changed_images)
    for notice in contents["top"].notices:
        yield from notice.pieces[1::2]
    for cleaning in contents["cleanings"]:
        yield from (one["image_id"] for kind in cleaning.defects or () for one in kind["examples"])

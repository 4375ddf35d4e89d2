"""The report of one run or of several: one HTML file that needs no network."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from capscope.analyses.finding import QUESTIONS, Kind
from capscope.base import wording
from capscope.base.storage import replacing
from capscope.report import measures
from capscope.report.answers import answers, answers_of_run, spoken
from capscope.report.charts import PREDICTORS
from capscope.report.compare import choices, grid
from capscope.report.compare.comparison import Comparison, compare_sides, open_sides
from capscope.report.compare.side import Side
from capscope.report.corpus_check import partial_corpus_signs
from capscope.report.figures import as_svg, draw_comparison, draw_figures, save_figures
from capscope.report.findings_table import topics
from capscope.report.gallery import Gallery, Source, data_url, fill_gallery
from capscope.report.inventions import invented_objects, judged_counts, truth_of
from capscope.report.overview import notices
from capscope.report.photos import Photos
from capscope.report.privacy import Paths
from capscope.report.reader import RunReader
from capscope.report.relevance import Shape, declared_findings, leading_kind
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.open_run import OpenRun

DEFAULT_SAMPLE = 150
MAX_BYTES = 25_000_000
_BROWSER_BYTES = 80_000  # the browser's own markup and notes, which an empty gallery leaves out
_LONGEST_TEXT = 1000
_MOST_FOUR_PANELS = 4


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
        sample: the most images to show in the browser. Fewer are shown if they would pass `max_bytes`.
        figure_folder: where to save each figure too, as png, svg or pdf.
    """
    names = [runs] if isinstance(runs, str) else list(runs)
    sides = open_sides(warehouse, names)
    kind, is_single = leading_kind({side.kind for side in sides}), len(sides) == 1
    shared = sorted(sides[0].images) if is_single else choices.scored_images(sides)[0]
    chosen = [
        *choices.chosen_metrics(sides, ()),
        *(choices.chosen_metrics(sides, metrics) if metrics else ()),
    ]
    comparison, said, known = None, None, choices.known_findings(sides)
    if by or not is_single:
        further = [one.name for question in QUESTIONS for one in spoken(known, question, kind)]
        comparison, whole = compare_sides(
            sides, by=by, axis=axis, baseline=baseline, metrics=chosen, top=0, further=further
        )
        shape = Shape(kind, len(shared), comparison.has_several_captions)
        runs_figures = dict(zip(names, whole.figures, strict=True))
        said = None if is_single else answers(runs_figures, known, shape, comparison.verdicts)
    with ExitStack() as stack:
        readers = [RunReader(stack.enter_context(OpenRun(side.snapshot)), is_single) for side in sides]
        sources = [Source(*pair, Photos(pair[1].record, images)) for pair in zip(readers, sides, strict=True)]
        if is_single:
            figures = draw_figures(readers[0], sources[0].photos)
        else:
            assert comparison
            dense = [(place, readers[place]) for place, side in enumerate(sides) if side.kind == "dense"]
            figures = draw_comparison(comparison, dict(dense[:_MOST_FOUR_PANELS]))
        contents = _contents(readers, sides, comparison, kind) | {
            "figures": {name: data_url("image/svg+xml", as_svg(figure)) for name, figure in figures.items()},
            "invented": (invented := invented_objects(readers, shared)),
            "judged_counts": judged_counts(readers, shared),
            "answers": said
            or answers_of_run(
                readers[0].findings.values(), declared_findings(sides[0].snapshot), sides[0].shape
            ),
            "shared_count": len(shared),
            "chosen": list(dict.fromkeys(chosen)),
        }
        render = partial(_render, sides, contents)
        room = max_bytes - len(render(Gallery(), [])) - _BROWSER_BYTES
        gallery = fill_gallery(sources, shared, kind, [row["image_ids"] for row in invented], sample, room)
        notes = gallery.notes(min(sample, len(shared)), max_bytes)
        with replacing(out) as temporary:
            temporary.write_bytes(render(gallery, notes))
    return Written(save_figures(figures, figure_folder, figure_format) if figure_folder else [], notes)


def _contents(
    readers: Sequence[RunReader], sides: Sequence[Side], comparison: Comparison | None, kind: Kind
) -> dict[str, Any]:
    thesis, others = topics(readers, sides)
    contents = {
        "readers": readers,
        "kind": kind,
        "truth": truth_of(readers),
        "comparison": comparison,
        "notices": notices(readers, sides, comparison),
        "analysis_notes": list(dict.fromkeys(note for one in sides for note in one.record.notes.values())),
        "corpus_signs": [
            (reader.record, signs) for reader in readers if (signs := partial_corpus_signs(reader))
        ],
        "thesis_topics": thesis,
        "other_topics": others,
        "cleanings": [reader.cleaning() for reader in readers],
        "rejections": [reader.query("rejections") for reader in readers],
    }
    if comparison and len(readers) > 1:
        errors = [reader.query("tuple_errors") for reader in readers]
        return contents | {"tuple_errors": errors}
    [reader] = readers
    return contents | {
        "distance_examples": reader.query("distance_examples"),
        "overlap_examples": reader.query("overlap_examples"),
        "predictors": [row | {"name": PREDICTORS[row["predictor"]]} for row in reader.view("predictors")],
    }


def _render(sides: Sequence[Side], contents: dict[str, Any], gallery: Gallery, notes: list[str]) -> bytes:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "data"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "value": lambda row: wording.format_value(row["value"], row["unit"]),
        "interval": wording.format_interval,
        "counted": wording.counted,
        "listed": wording.listed,
        "both_ends": wording.both_ends,
        "measure_label": partial(measures.label_of, sides),
        "pathless": Paths(side.record for side in sides).hidden,
        # No caption or warning, however long, may take the file past its size.
        "clipped": lambda text: text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…",
    }
    setup = {
        "runs": [{"name": side.record.run, "kind": side.kind} for side in sides],
        "measures": measures.described(sides, gallery.measures),
        "shown": measures.shown(sides, contents["kind"], gallery.measures),
        "merit": gallery.merit,
        "absent": "invented" if contents["truth"] == "objects" else "unreferenced",
        "invented": [[row["object"], len(row["image_ids"]), row["listed"]] for row in contents["invented"]],
    }
    page = environment.get_template("report.html").render(
        contents, gallery=gallery, notes=notes, setup=setup, grid=grid
    )
    return page.encode(errors="backslashreplace")

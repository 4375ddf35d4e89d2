"""A run's report: one HTML file that needs no network."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from capscope.formats.storage import replacing
from capscope.report import wording
from capscope.report.charts import PREDICTORS
from capscope.report.corpus_check import partial_corpus_signs
from capscope.report.figures import as_svg, draw_figures, save_figures
from capscope.report.gallery import Gallery, data_url, fill_gallery
from capscope.report.photos import Photos
from capscope.report.reader import RunReader, open_run
from capscope.warehouse.layout import Warehouse

DEFAULT_SAMPLE = 150
MAX_BYTES = 25_000_000
_BROWSER_BYTES = 50_000  # the browser's own markup and notes, which an empty gallery leaves out
_LONGEST_TEXT = 1000
_HEADLINES = {
    "dense": [
        "captions_per_image",
        "distance_0_percent",
        "spice_0_percent",
        "spice_all_mean",
        "spice_selected_mean",
        "redundant_percent",
        "selected_size_mean",
        "words_used",
    ],
    "single": ["cider", "bleu_4", "spice", "distance_0_percent", "words_used", "words_per_caption"],
}


@dataclass(frozen=True)
class Written:
    """The figures that were saved, and what the reader should know about the browser's photos and sample."""

    figures: list[Path]
    notes: list[str]


def write_report(
    warehouse: Warehouse,
    run: str,
    out: Path,
    *,
    images: Path | None = None,
    sample: int = DEFAULT_SAMPLE,
    figure_folder: Path | None = None,
    figure_format: str = "png",
    max_bytes: int = MAX_BYTES,
) -> Written:
    """Write the report, whole or not at all.

    Args:
        images: a folder to look for the photos in, before the place where the run read them.
        sample: the most images to show in the browser. Fewer are shown if they would pass `max_bytes`.
        figure_folder: where to save each figure too, as png, svg or pdf.
    """
    with open_run(warehouse, run) as reader:
        photos = Photos(reader.record, images)
        figures = draw_figures(reader, photos)
        urls = {name: data_url("image/svg+xml", as_svg(figure)) for name, figure in figures.items()}
        render = partial(_render, figures=urls, **_contents(reader))
        room = max_bytes - len(render(gallery=Gallery(), notes=[])) - _BROWSER_BYTES
        gallery = fill_gallery(reader, photos, sample, room)
        notes = _gallery_notes(gallery, min(sample, reader.overview["image_count"]), photos, max_bytes)
        with replacing(out) as temporary:
            temporary.write_bytes(render(gallery=gallery, notes=notes))
    return Written(save_figures(figures, figure_folder, figure_format) if figure_folder else [], notes)


def _contents(reader: RunReader) -> dict[str, Any]:
    measured = {name: row for name, row in reader.findings.items() if row["value"] is not None}
    headlines = _HEADLINES["dense" if reader.overview["most_captions"] > 1 else "single"]
    return {
        "record": reader.record,
        "model": Path(reader.record.model).name,
        "overview": reader.overview,
        "why_missing": reader.why_missing,
        "obstacle": reader.obstacle,
        "findings": list(reader.findings.values()),
        "measured": measured,
        "added_topics": {finding.topic for declared in reader.added for finding in declared.findings},
        "headlines": [measured[name] for name in headlines if name in measured][:5],
        "corpus_signs": partial_corpus_signs(reader),
        "distance_examples": reader.query("distance_examples"),
        "overlap_examples": reader.query("overlap_examples"),
        "predictors": [row | {"name": PREDICTORS[row["predictor"]]} for row in reader.view("predictors")],
        "rejections": reader.query("rejections"),
    }


def _gallery_notes(gallery: Gallery, asked: int, photos: Photos, max_bytes: int) -> list[str]:
    notes = [
        f"No photo is shown of {wording.counted(count, 'image')}: {problem}."
        for problem, count in gallery.problems.most_common()
    ]
    if gallery.resized_count:
        notes.append(
            f"The boxes of {wording.counted(gallery.resized_count, 'image')} are in DenseCap's resized "
            f"frame, taken to be {photos.image_size} pixels on its longer side. An import with --images "
            "places them without that assumption."
        )
    if len(gallery.entries) < asked:
        notes.append(
            f"The browser holds {len(gallery.entries):,} images, not {asked:,}, "
            f"to keep the file under {max_bytes / 1e6:g} MB."
        )
    return notes


def _render(**contents: Any) -> bytes:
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
        # No caption or warning, however long, may take the file past its size.
        "clipped": lambda text: text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…",
    }
    return environment.get_template("report.html").render(contents).encode(errors="backslashreplace")

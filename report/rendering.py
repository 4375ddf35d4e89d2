"""Fills the page's templates."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from capscope.analyses.builtin.defects import WORDED
from capscope.base import wording
from capscope.report.browser import measures
from capscope.report.browser.gallery import Gallery
from capscope.report.compare import grid
from capscope.report.compare.side import Side
from capscope.report.privacy import Paths, file_name

_LONGEST_TEXT = 1000


def render(sides: Sequence[Side], contents: dict[str, Any], gallery: Gallery, notes: list[str]) -> bytes:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "data"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.globals |= {"grid": grid, "held_images": gallery.ids, "defect_words": WORDED}
    environment.filters |= {
        "value": lambda row: wording.format_value(row["value"], row["unit"]),
        # Resampling images that all agree gives no width, which is no certainty.
        "interval": lambda row: "" if row["low"] == row["high"] else wording.format_interval(row),
        "counted": wording.counted,
        "listed": wording.listed,
        "both_ends": wording.both_ends,
        "thousands": "{:,}".format,
        "file_name": file_name,
        "measure_label": partial(measures.label_of, sides),
        "pathless": Paths(side.record for side in sides).hidden,
        # No caption or warning, however long, may take the file past its size.
        "clipped": lambda text: text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…",
    }
    setup = _setup(sides, contents, gallery)
    page = environment.get_template("report.html").render(contents, gallery=gallery, notes=notes, setup=setup)
    return page.encode(errors="backslashreplace")


def _setup(sides: Sequence[Side], contents: dict[str, Any], gallery: Gallery) -> dict[str, Any]:
    """What the script needs besides the images. `totals` has the count behind each link of a chart."""
    objects = [[row["object"], len(row["image_ids"]), row["counts"]] for row in contents["invented"]]
    return {
        "runs": [{"name": side.record.run, "kind": side.kind} for side in sides],
        "measures": measures.described(sides, gallery.measures, contents["order_by"]),
        "shown": measures.shown(sides, contents["kind"], gallery.measures),
        "sort": contents["order_by"] or gallery.merit,
        "absent": "invented" if contents["truth"] == "objects" else "unreferenced",
        "defects": WORDED,
        "imageCount": gallery.total,
        "exhibit": gallery.exhibit,
        "totals": {
            "object": objects,
            "claim": _totals([own["unsupported"] for own in contents["facts"]]),
            "denied": _totals(contents["denied"]),
        },
    }


def _totals(facts: list[list[dict[str, Any]]]) -> list[list]:
    """Each run's count. That of all runs together is not known, since they may share images."""
    counts = [{row["fact"]: row["image_count"] for row in own} for own in facts]
    return [[fact, None, [own.get(fact) for own in counts]] for fact in sorted(set().union(*counts))]

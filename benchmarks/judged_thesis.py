"""The default judge on DenseCap's real output: memorised against creative, and selected against all."""

import json
import random
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.judging import chances_of
from benchmarks.measuring import Result, shown
from capscope import api
from capscope.analyses.builtin.judge_options import UsesJudge
from capscope.formats.records import Box, Caption
from capscope.formats.truth_labels import Labelled
from capscope.metrics.selection.selector import Selector
from capscope.metrics.spice.parser import parse_captions
from capscope.metrics.spice.scoring import References
from capscope.warehouse.connection import fetch

_OF_ALL, _OF_SELECTED = 4, 2  # boxes of a photo; each takes as long as a whole photo
_CAPTIONS = """
select image_id, path, caption, x, y, w, h, is_selected, levenshtein = 0 as is_memorised
from caption_analysis inner join image_analysis using (run, image_id) order by image_id, rank
"""


def run(data: Path, scale: float = 1.0) -> Iterator[Result]:
    (judge := UsesJudge()).prepare()
    outputs, draws = data / "densecap-outputs", random.Random(0)
    yield from _ten_best(judge, data, scale)
    images = _captions(outputs / "train2014_50.results.json", outputs / "images", data, scale)
    of_all = [row for own in images for row in draws.sample(own, _OF_ALL)]
    selected = ([row for row in own if row["is_selected"]] for own in images)
    picked = [row for own in selected for row in draws.sample(own, min(_OF_SELECTED, len(own)))]
    _judge(judge, of_all + picked)
    yield from _answers("boxes", of_all, picked, judge.calibration.threshold(is_box=True))


def _ten_best(judge: UsesJudge, data: Path, scale: float) -> Iterator[Result]:
    """They have no boxes, so they are judged on the whole photo. The selector has not seen these photos."""
    listed = json.loads((data / "coco/captions_test.json").read_bytes())
    references = defaultdict(list)
    for one in listed["annotations"]:
        references[str(one["image_id"])].append(one["caption"])
    images = _captions(
        data / "densecap-outputs/val2014_top10.jsonl", data / "coco/images", data, scale, references
    )
    _judge(judge, rows := [row for own in images for row in own])
    threshold = judge.calibration.threshold(is_box=False)
    yield from _answers("ten best captions", rows, [row for row in rows if row["is_selected"]], threshold)
    ways = {
        "of the captions that are not marked": lambda own: [row for row in own if row["p_true"] >= threshold],
        "of the captions in the order of p_true": lambda own: sorted(own, key=lambda row: -row["p_true"]),
    }
    plain = np.array([_selected_spice(own, references[own[0]["image_id"]]) for own in images])
    for name, way in ways.items():
        spice = np.array([_selected_spice(way(own) or own, references[own[0]["image_id"]]) for own in images])
        gain = shown(lambda at, spice=spice: (spice - plain)[at].mean(), range(len(images)), "+.3f")
        yield Result(
            f"the selector's choice {name}",
            note=f"SPICE {spice.mean():.3f} against {plain.mean():.3f}: {gain}",
        )


def _captions(
    said: Path, photos: Path, data: Path, scale: float, among: dict | None = None
) -> list[list[dict]]:
    # The warnings are of images that are left out here.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        corpus = data / "visual-genome/phrases.txt"
        api.import_run(said, images=photos, training_captions=corpus, warehouse=folder, executor="inline")
        with api.connect(folder) as connection:
            images = defaultdict(list)
            for row in fetch(connection, _CAPTIONS):
                if row["path"] and (among is None or row["image_id"] in among):
                    images[row["image_id"]].append(row)
    return [*images.values()][: max(2, round(len(images) * scale))]


def _judge(judge: UsesJudge, rows: list[dict]) -> None:
    boxes = (None if row["x"] is None else Box(*(row[side] for side in "xywh")) for row in rows)
    texts = [
        Labelled(Path(row["path"]), row["caption"], True, box=box)
        for row, box in zip(rows, boxes, strict=True)
    ]
    for row, chance in zip(rows, chances_of(judge, texts), strict=True):
        row["p_true"] = chance


def _answers(kind: str, of_all: list[dict], selected: list[dict], threshold: float) -> Iterator[Result]:
    memorised, creative = ([row for row in of_all if row["is_memorised"] == one] for one in (True, False))
    for names, groups in (
        ("memorised, creative", (memorised, creative)),
        ("selected, all", (selected, of_all)),
    ):
        first, second = ([row for row in group if not np.isnan(row["p_true"])] for group in groups)
        chances = np.array([row["p_true"] for row in first + second])
        is_first, photos = np.arange(len(chances)) < len(first), [row["path"] for row in first + second]
        notes = [
            f"{name} {values[is_first].mean():.3f}, {values[~is_first].mean():.3f}, "
            f"lead {_lead(values, is_first, photos)}"
            for name, values in (("p_true", chances), ("not marked", chances >= threshold))
        ]
        work = f"{kind} of {len({*photos})} photos: {names} ({len(first)}, {len(second)})"
        yield Result(work, note="; ".join(notes))


def _lead(values: np.ndarray, is_first: np.ndarray, photos: list[str]) -> str:
    return shown(
        lambda at: values[at][is_first[at]].mean() - values[at][~is_first[at]].mean(), photos, "+.3f"
    )


def _selected_spice(rows: list[dict], references: list[str]) -> float:
    texts = [row["caption"] for row in rows]
    order, count = Selector.load().select(list(map(Caption, texts)), parses := parse_captions(texts))
    truth = References(one for parse in parse_captions(references) for one in parse)
    return truth.counts([one for place in order[:count] for one in parses[place]]).f

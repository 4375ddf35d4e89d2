"""Import and analysis of 90 captions for each image of COCO val2014.

Of an image's captions 72 are DenseCap's, and 18 are drawn from word bigrams. It has its real references.
"""

import json
import random
import tempfile
from itertools import chain, islice
from pathlib import Path

from benchmarks.measuring import CAPSCOPE, Cost, Result, best_seconds, cost_of
from benchmarks.phrases import drawn_phrases, real_captions
from capscope.formats.datasets import load_dataset
from capscope.formats.records import ImageEntry
from capscope.warehouse.connection import connect
from capscope.warehouse.layout import Warehouse

_REAL_PER_IMAGE, _DRAWN_PER_IMAGE = 72, 18
_START_UP_IMAGES = 2
_PLAIN_AGGREGATE = "select avg(one.spice) from (select unnest(caption_scores) as one from parts.scores)"


def run(data: Path, scale: float = 1.0) -> list[Result]:
    images = load_dataset(None, data / "coco/captions_val2014.json.gz").images
    count = round(len(images) * scale)
    rows = count * (_REAL_PER_IMAGE + _DRAWN_PER_IMAGE)
    with tempfile.TemporaryDirectory() as root:
        _import(data, images[:_START_UP_IMAGES], Path(root, "compiles the kernels"))
        whole = _import(data, images[:count], folder := Path(root, "whole"))
        note = f"{whole}; {_distinct_captions(folder):,} distinct captions"
        aggregate, findings = (
            best_seconds([CAPSCOPE, "sql", query, "--warehouse", folder])
            for query in (_PLAIN_AGGREGATE, "select * from findings")
        )
    work = f"import of {count:,} images with {rows:,} captions"
    return [
        Result(work, None, whole.seconds, note),
        Result("findings of that run", aggregate, findings),
    ]


def _import(data: Path, images: list[ImageEntry], folder: Path) -> Cost:
    folder.mkdir()
    corpus = data / "visual-genome/phrases.txt"
    predictions, references = folder / "predictions.jsonl", folder / "references.json"
    references.write_text(json.dumps({one.image_id: [text for text, *_ in one.references] for one in images}))
    real, drawn = (
        list(chain.from_iterable(real_captions(data))),
        drawn_phrases(corpus, len(images) * _DRAWN_PER_IMAGE),
    )
    chance = random.Random(0)
    with predictions.open("w") as file:
        for image in images:
            start = chance.randrange(len(real) - _REAL_PER_IMAGE)
            texts = [*real[start : start + _REAL_PER_IMAGE], *islice(drawn, _DRAWN_PER_IMAGE)]
            boxes = [[chance.randrange(1, 300) for _ in "xywh"] for _ in texts]
            scores = [round(chance.gauss(0, 1.5), 3) for _ in texts]
            file.write(
                json.dumps({"image_id": image.image_id, "captions": texts, "boxes": boxes, "scores": scores})
                + "\n"
            )
    flags = [
        "--references",
        references,
        "--training-captions",
        corpus,
        "--box-format",
        "xywh",
        "--min-score=-100",
    ]
    return cost_of([CAPSCOPE, "import", predictions, *flags, "--warehouse", folder])


def _distinct_captions(folder: Path) -> int:
    with connect(Warehouse.open(folder), relations=["parts.novelty"]) as connection:
        return int(connection.sql("select count(*) from parts.novelty").fetchall()[0][0])

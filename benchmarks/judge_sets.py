"""The public sets on which a judge is measured, as labelled texts."""

import gzip
import json
import random
import re
from collections import defaultdict
from pathlib import Path

from capscope.formats.truth_labels import Labelled, read_labels

_SUGARCREPE_PHOTOS, _PAIRS_OF_A_PHOTO = 150, 3


def faithscore(data: Path) -> list[Labelled]:
    return read_labels(
        data / "truth-labels/faithscore_claims.json", [data / "truth-labels/faithscore-images"]
    )


def mhaldetect(data: Path) -> list[Labelled]:
    return read_labels(data / "truth-labels/mhaldetect.json", [data / "coco/images"])


def repope(data: Path, *, is_denied: bool = False) -> list[Labelled]:
    """Its questions as statements, or as their denials."""
    found = []
    for row in json.loads((data / "truth-labels/repope.json").read_bytes()):
        article, name = re.fullmatch(r"Is there (an?) (.*) in the \w+\?", row["item"]).groups()
        text = f"There is {'no' if is_denied else article} {name}."
        found.append(Labelled(data / "coco/images" / row["image"], text, bool(row["label"]) != is_denied))
    return found


def sugarcrepe(data: Path, scale: float) -> list[Labelled]:
    """A seeded sample. Each true caption is followed by its false one."""
    texts, pairs = (
        read_labels(data / "truth-labels/sugarcrepe.json", [data / "coco/images"]),
        defaultdict(list),
    )
    for pair in zip(texts[::2], texts[1::2], strict=True):
        pairs[pair[0].photo].append(pair)
    draws = random.Random(1)
    photos = draws.sample(sorted(pairs), _SUGARCREPE_PHOTOS)[: max(2, round(_SUGARCREPE_PHOTOS * scale))]
    chosen = (draws.sample(pairs[photo], min(_PAIRS_OF_A_PHOTO, len(pairs[photo]))) for photo in photos)
    return [text for own in chosen for pair in own for text in pair]


def flickr_ratings(data: Path, scale: float) -> list[dict]:
    """The rows of Flickr8k-Expert for a seeded share of its photos, each with its `photo`."""
    with gzip.open(data / "spice/official_flickr8k_expert.jsonl.gz") as file:
        rows = defaultdict(list)
        for row in map(json.loads, file):
            rows[row["image_id"]].append(row | {"photo": data / "flickr8k/images" / f"{row['image_id']}.jpg"})
    photos = random.Random(0).sample(sorted(rows), len(rows))
    return [row for photo in photos[: max(2, round(len(rows) * scale))] for row in rows[photo]]

"""How well image_match and the claims agree with people, and with where a caption's box is."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import kendalltau

from benchmarks.claims import held_out_agreement
from benchmarks.judge_sets import flickr_ratings
from benchmarks.measuring import Result, scored, shown, written
from capscope.formats.datasets import load_dataset
from capscope.formats.predictions import open_predictions
from capscope.formats.text import words

_BOXES = 10
_WORD_BANDS = ((4, 9), (10, 14), (15, 28))


def run(data: Path, scale: float = 1.0) -> Iterator[Result]:
    for name, (precision, recall, f) in held_out_agreement(data).items():
        note = f"precision {precision:.1f}, recall {recall:.1f}, F {f:.1f}"
        yield Result(f"{name} against the scene graphs of 100 paragraphs", note=note)
    yield from _ratings(data, scale)
    yield _own_boxes(data, scale)
    yield from _threshold_by_length(data, scale)
    yield _descriptions(data, scale)


def _ratings(data: Path, scale: float) -> Iterator[Result]:
    rows = flickr_ratings(data, scale)
    photos, ratings = [row["photo"] for row in rows], np.array([row["ratings"] for row in rows])
    scores = matches(photos, [{"caption": row["test"]} for row in rows], [row["refs"] for row in rows])
    for metric in ("image_match", "ref_image_match"):
        own = np.array([one[metric] for one in scores])
        note = f"tau-c {shown(lambda at, own=own: tau(own[at], ratings[at]), photos, '.1f')}"
        yield Result(f"{metric} on {len(rows):,} pairs of Flickr8k-Expert", note=note)


def tau(scores: np.ndarray, ratings: np.ndarray) -> float:
    """Each caption has three ratings."""
    return 100 * kendalltau(np.repeat(scores, 3), ratings.ravel(), variant="c")[0]


def _own_boxes(data: Path, scale: float) -> Result:
    outputs = data / "densecap-outputs"
    images = list(open_predictions(outputs / "train2014_50.results.json", images=outputs / "images"))
    own = [(one.entry.path, caption) for one in images for caption in one.captions[:_BOXES]]
    own, chance = own[: max(2 * _BOXES, round(len(own) * scale))], random.Random(0)
    others = [chance.choice([one for one in own if one[0] != path]) for path, _ in own]
    pairs = zip(own * 2, own + others, strict=True)
    records = [{"caption": said.text, "bbox": list(shown.box)} for (_, said), (_, shown) in pairs]
    scores = matches([path for path, _ in own + others], records, None, "--exif=ignore", "--box-format=xywh")
    right, wrong = np.reshape([one["image_match"] for one in scores], (2, -1))
    note = f"{np.mean(right > wrong):.1%} score higher on their own box than on one of another photo"
    return Result(f"{len(own)} captions of DenseCap", note=note)


def _threshold_by_length(data: Path, scale: float) -> Iterator[Result]:
    """On photos that the calibration never saw."""
    images = load_dataset(data / "coco/images", data / "coco/captions_test.json").images
    images = images[: max(2, round(len(images) * scale))]
    texts = [(number, one.text) for number, image in enumerate(images) for one in image.references]
    records = [{"caption": text} for _, text in texts]
    own, other = (
        matches([images[number - shift].path for number, _ in texts], records, None) for shift in (0, 1)
    )
    for fewest, most in _WORD_BANDS:
        verdicts = [
            (right["is_probably_wrong"], wrong["is_probably_wrong"])
            for (_, text), right, wrong in zip(texts, own, other, strict=True)
            if fewest <= len(words(text)) <= most and right["is_probably_wrong"] is not None
        ]
        if verdicts:
            note = "flagged: {:.1%} on their own photo, {:.1%} on another".format(*np.mean(verdicts, axis=0))
            yield Result(f"{len(verdicts):,} captions of {fewest} to {most} words", note=note)


def _descriptions(data: Path, scale: float) -> Result:
    said = open_predictions(data / "vlm-outputs/pope_llava.json.gz", images=data / "coco/images")
    images = [one for one in said if one.entry.path]
    images = images[: max(2, round(len(images) * scale))]
    records = [{"caption": one.captions[0].text} for one in images]
    photos = [one.entry.path for one in images]
    own, other = (
        [one["image_match"] for one in matches(shown, records, None)]
        for shown in (photos, photos[1:] + photos[:1])
    )
    note = f"{np.mean(np.greater(own, other)):.1%} score higher on their own photo than on another"
    return Result(f"{len(images)} descriptions of LLaVA", note=note)


def matches(
    photos: list[Path], records: list[dict], references: list[list[str]] | None, *flags: str
) -> list[dict]:
    """Each pair is an image of its own to `score`, which encodes equal photos once."""
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root, "photos")
        folder.mkdir()
        for number, photo in enumerate(photos):
            (folder / f"{number}.jpg").symlink_to(photo)
        said = written(Path(root, "said.json"), [{"image_id": n} | one for n, one in enumerate(records)])
        if references:
            flags += ("--references", str(written(Path(root, "truth.json"), dict(enumerate(references)))))
        found = scored(said, "--images", folder, "--metrics", "image_match", *flags)["images"]
    return sorted(found, key=lambda one: int(one["image_id"]))

"""A warm `Scorer`'s CIDEr of a batch of samples, beside pycocoevalcap's on the same tokens."""

import random
import warnings
from pathlib import Path

import numpy as np
from pycocoevalcap.cider.cider import Cider

from benchmarks.measuring import Result, cpu_seconds
from capscope import api
from capscope.formats.datasets import load_dataset
from capscope.metrics.standard.tokeniser import tokenise

_IMAGES, _SAMPLES, _BATCHES = 64, 5, 20
_Captions = dict[str, list[str]]


def run(data: Path, scale: float = 1.0) -> list[Result]:
    """CPU seconds a batch. No batch comes twice. Only the scorer's time includes tokenising."""
    images = load_dataset(None, data / "coco/captions_val2014.json.gz").images
    references = {one.image_id: [text for text, *_ in one.references] for one in images}
    draw, ids = random.Random(0), list(references)
    batches = [
        _batch(references, draw.sample(ids, _IMAGES), draw) for _ in range(max(1, round(_BATCHES * scale)))
    ]
    with warnings.catch_warnings(action="ignore"):
        scorer = api.Scorer(references, metrics="cider")
        preparing = cpu_seconds(lambda: scorer.score({ids[0]: "a dog"}))
        seconds = cpu_seconds(lambda: [scorer.score(batch).per_sample("cider") for batch in batches])
        tokens = [_as_pycocoevalcap_takes(batch, references) for batch in batches]
        baseline = cpu_seconds(lambda: [Cider().compute_score(*pair) for pair in tokens])
        # pycocoevalcap counts an image once for each of its samples.
        corpus = [references[image] for image in batches[0] for _ in range(_SAMPLES)]
        found = api.Scorer(references, metrics="cider", cider_corpus=corpus).score(batches[0])
    difference = np.abs(found.per_sample("cider") - Cider().compute_score(*tokens[0])[1]).max()
    if difference > 1e-9:
        raise AssertionError(f"a score differs from pycocoevalcap's by {difference}")
    note = (
        f"the baseline is pycocoevalcap; given its corpus, the largest difference is {difference:.0e}; "
        f"the first call prepares {len(ids):,} images' references in {preparing:.1f} s"
    )
    work = f"a warm Scorer: CIDEr of {_SAMPLES} samples for each of {_IMAGES} images"
    return [Result(work, baseline / len(batches), seconds / len(batches), note)]


def _batch(references: _Captions, ids: list[str], draw: random.Random) -> _Captions:
    """A sample joins the first half of one reference to the second half of another."""

    def sample(image: str) -> str:
        first, second = (text.split() for text in draw.sample(references[image], 2))
        return " ".join(first[: len(first) // 2] + second[len(second) // 2 :])

    return {image: [sample(image) for _ in range(_SAMPLES)] for image in ids}


def _as_pycocoevalcap_takes(batch: _Captions, references: _Captions) -> tuple[dict, dict]:
    pairs = [(image, text) for image, texts in batch.items() for text in texts]
    truth = {place: list(map(tokenise, references[image])) for place, (image, _) in enumerate(pairs)}
    return truth, {place: [tokenise(text)] for place, (_, text) in enumerate(pairs)}

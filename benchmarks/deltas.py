"""Every delta of 150 real captions against Pascal 50S's 50 references, beside recomputing f for each."""

import time
from itertools import chain
from pathlib import Path

from benchmarks.measuring import Result
from benchmarks.phrases import real_captions
from capscope.formats.datasets import load_dataset
from capscope.metrics.spice.parser import parse_captions
from capscope.metrics.spice.scoring import References

_IMAGES, _CAPTIONS = 40, 150


def run(data: Path, scale: float = 1.0) -> list[Result]:
    """Parsing and pooling the references are left out of both sides. Ours goes first, on cold caches."""
    images = load_dataset(None, data / "pascal50s/pascal50S.mat").images[: max(1, round(_IMAGES * scale))]
    texts = list(chain.from_iterable(real_captions(data)))
    ours = baseline = 0.0
    for number, image in enumerate(images):
        captions = parse_captions(texts[number * _CAPTIONS : (number + 1) * _CAPTIONS])
        references = References(chain.from_iterable(parse_captions([one.text for one in image.references])))
        start = time.process_time()
        deltas = references.deltas(captions)
        middle = time.process_time()
        whole = references.counts(chain.from_iterable(captions)).f
        others = (chain(*captions[:left_out], *captions[left_out + 1 :]) for left_out in range(_CAPTIONS))
        if deltas != [whole - references.counts(tuples).f for tuples in others]:
            raise AssertionError("the deltas differ from recomputing f")
        ours, baseline = ours + middle - start, baseline + time.process_time() - middle
    work = f"every delta of {_CAPTIONS} captions against 50 references"
    return [Result(work, baseline / len(images), ours / len(images), f"mean of {len(images)} images")]

"""Captions for the benchmarks: the real model's, and as many like them as are wanted."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from capscope.formats.text import words

_MAX_WORDS = 15
_BATCH = 100_000


def real_captions(data: Path) -> list[list[str]]:
    """The authors' checkpoint's ten best captions of each of 6,750 images."""
    with (data / "densecap-outputs/val2014_top10.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line)["captions"] for line in lines]


def drawn_phrases(source: Path, size: int) -> Iterator[str]:
    """Phrases drawn from the source's word-bigram frequencies. Word 0 marks a phrase's two ends."""
    ids = {"": 0}
    stream = [0]
    for phrase in filter(None, map(words, source.read_text(encoding="utf-8").splitlines())):
        stream += [*(ids.setdefault(word, len(ids)) for word in phrase), 0]
    followers = np.array(stream[1:])[np.argsort(stream[:-1], kind="stable")]
    counts = np.bincount(stream[:-1])
    starts = np.cumsum(counts) - counts
    vocabulary = np.array(list(ids), object)
    draw = np.random.default_rng(0)
    for done in range(0, size, _BATCH):
        drawn = np.zeros((min(size - done, _BATCH), _MAX_WORDS + 1), np.int64)
        unfinished = np.arange(len(drawn))
        for place in range(_MAX_WORDS):
            last = drawn[unfinished, place]
            drawn[unfinished, place + 1] = followers[starts[last] + draw.integers(counts[last])]
            unfinished = unfinished[drawn[unfinished, place + 1] > 0]
        yield from (" ".join(row).strip() for row in vocabulary[drawn].tolist())

"""Distance and MSO of real captions against a corpus of Visual Genome's size, beside brute force."""

import random
import tempfile
import time
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from benchmarks.measuring import Result, in_new_process, own_peak_bytes
from benchmarks.phrases import drawn_phrases, real_captions
from capscope.formats.text import words
from capscope.metrics.novelty.index import CorpusIndex, build_index

_PHRASES = 5_400_000
_BASELINE_SAMPLE = 100


def run(data: Path, scale: float = 1.0) -> list[Result]:
    """Time building and querying the index, in CPU seconds. `scale` shrinks the corpus, not the queries."""
    captions = sorted({caption for captions in real_captions(data) for caption in captions})
    random.Random(0).shuffle(captions)
    size = round(_PHRASES * scale)
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder) / "corpus.txt"
        in_new_process(_draw_corpus, data / "visual-genome/phrases.txt", size, corpus)
        expected, sample_seconds = in_new_process(_brute_force, corpus, captions[:_BASELINE_SAMPLE])
        distances, seconds, note = in_new_process(_build_and_query, corpus, captions)
    if distances[: len(expected)] != expected:
        raise AssertionError("the index's distances differ from brute force")
    per_caption = sample_seconds / len(expected)
    work = f"distance and MSO of {len(captions):,} captions against {size:,} phrases"
    note += f"; the baseline finds distances only, at {per_caption * 1000:.0f} ms a caption"
    return [Result(work, per_caption * len(captions), seconds, note)]


def _draw_corpus(source: Path, size: int, corpus: Path) -> None:
    with corpus.open("w", encoding="utf-8") as file:
        file.writelines(f"{phrase}\n" for phrase in drawn_phrases(source, size))


def _brute_force(corpus: Path, captions: list[str]) -> tuple[list[int], float]:
    """Distances to the distinct phrases, with words as code points. Only `cdist` itself is timed."""
    code_points: dict[str, str] = {}

    def spell(phrase: list[str]) -> str:
        return "".join([code_points.setdefault(word, chr(len(code_points))) for word in phrase])

    with corpus.open(encoding="utf-8") as lines:
        phrases = [spell(line.split()) for line in dict.fromkeys(lines)]
    queries = [spell(words(caption)) for caption in captions]
    start = time.process_time()
    distances = cdist(queries, phrases, scorer=Levenshtein.distance, dtype=np.uint8).min(axis=1)
    return distances.tolist(), time.process_time() - start


def _build_and_query(corpus: Path, captions: list[str]) -> tuple[list[int], float, str]:
    start = time.process_time()
    with corpus.open(encoding="utf-8") as lines:
        build_index(lines, corpus.with_name("index"))
    built = time.process_time()
    index = CorpusIndex(corpus.with_name("index"))
    distances = [novelty.levenshtein for novelty in index.query(captions)]
    end = time.process_time()
    note = (
        f"peak memory {own_peak_bytes() / 1e9:.2f} GB; {index.distinct_size:,} distinct phrases; "
        f"build {built - start:.1f} s, queries {end - built:.1f} s"
    )
    return distances, end - start, note

"""METEOR's paraphrase table, converted once to arrays that are mapped into memory."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from capscope.formats.errors import InputError
from capscope.formats.storage import cache_folder, replacing
from capscope.metrics.standard.signatures import table_hash

if TYPE_CHECKING:
    import pyarrow as pa

_FORMAT = 1
_ARRAYS = ("words", "steps", "phrases", "firsts", "paraphrases")


class ParaphraseTable:
    """A tree of phrases, a word to a branch, and each phrase's paraphrases. Phrases are known by number."""

    def __init__(self, source: Path) -> None:
        arrays = _converted(source)
        words = arrays["words"].tobytes().decode().split("\n")
        self._words = {word: number for number, word in enumerate(words)}
        # Indexing a memoryview is several times quicker than indexing an array.
        self._steps, self._phrases, self._firsts, self._paraphrases = (arrays[n].data for n in _ARRAYS[1:])
        self._extended = lru_cache(maxsize=1 << 17)(self._extend)
        self.paraphrases = lru_cache(maxsize=1 << 15)(self._ranked_paraphrases)

    def phrases(self, words: Sequence[str]) -> list[tuple[int, int, int]]:
        """Each known phrase among the words, with its start and length, in the order of those two."""
        found = []
        for start in range(len(words)):
            phrase = 0
            for length, word in enumerate(words[start:], 1):
                if not (phrase := self._extended(phrase, word)):
                    break
                found.append((phrase, start, length))
        return found

    def _extend(self, phrase: int, word: str) -> int:
        if word not in self._words:
            return 0
        step = _step(phrase, self._words[word])
        place = bisect_left(self._steps, step)
        return self._phrases[place] if place < len(self._steps) and self._steps[place] == step else 0

    def _ranked_paraphrases(self, phrase: int) -> dict[int, int]:
        """Each paraphrase and its place in the file, which settles ties between alignments."""
        others = self._paraphrases[self._firsts[phrase] : self._firsts[phrase + 1]]
        return dict(zip(others, range(len(others)), strict=True))


def _step(phrase: int, word: int) -> int:
    return phrase << 32 | word


def _converted(source: Path) -> dict[str, np.ndarray]:
    folder = cache_folder(f"meteor/{_FORMAT}-{table_hash(source)}")
    paths = {name: folder / f"{name}.npy" for name in _ARRAYS}
    with FileLock(folder / "lock"):
        if not all(path.exists() for path in paths.values()):
            for name, array in _convert(source).items():
                with replacing(paths[name]) as temporary, temporary.open("wb") as file:
                    np.save(file, array)
    return {name: np.load(path, mmap_mode="r") for name, path in paths.items()}


def _convert(source: Path) -> dict[str, np.ndarray]:
    texts, pairs = _read(source)
    words: dict[str, int] = {}
    tree: dict[int, int] = {}
    numbers = np.zeros(len(texts), np.int32)
    for place, text in enumerate(texts):
        phrase = 0
        for word in text.split():
            phrase = tree.setdefault(_step(phrase, words.setdefault(word, len(words))), len(tree) + 1)
        numbers[place] = phrase
    steps = np.fromiter(tree, np.int64)
    phrases, paraphrases = numbers[pairs].T
    return {
        "words": np.frombuffer("\n".join(words).encode(), np.uint8),
        "steps": np.sort(steps),
        "phrases": (np.argsort(steps) + 1).astype(np.int32),
        "firsts": np.cumsum(np.bincount(phrases + 1, minlength=len(tree) + 2), dtype=np.int32),
        "paraphrases": paraphrases[np.argsort(phrases, kind="stable")],
    }


def _read(source: Path) -> tuple[list[str], np.ndarray]:
    """The distinct phrases, and pairs of their places. An entry is three lines: a probability and the pair."""
    import pyarrow as pa
    from pyarrow import csv

    try:
        lines = csv.read_csv(
            source,
            csv.ReadOptions(column_names=["line"], use_threads=False),
            csv.ParseOptions(delimiter="\x1f", quote_char=False),
            csv.ConvertOptions(column_types={"line": pa.string()}),
        )["line"]
        return _pairs(lines)
    except (ValueError, OSError) as error:
        raise InputError(
            f"{source} is not a whole METEOR paraphrase table, such as paraphrase-en.gz"
        ) from error


def _pairs(lines: "pa.ChunkedArray") -> tuple[list[str], np.ndarray]:
    is_probability = np.resize([True, False, False], len(lines))
    if len(lines.filter(is_probability).cast("float64")) * 3 != len(lines):
        raise ValueError("the last entry is cut short")
    encoded = lines.filter(~is_probability).dictionary_encode()
    places = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    return encoded.chunks[-1].dictionary.to_pylist(), places.reshape(-1, 2)

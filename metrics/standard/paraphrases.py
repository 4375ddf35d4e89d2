"""METEOR's paraphrase table, converted once to arrays that are mapped into memory."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from capscope.formats.errors import InputError
from capscope.formats.storage import cache_folder, current_hash, replacing

if TYPE_CHECKING:
    import pyarrow as pa

_FORMAT = 2
_WORD_BITS = 32
_ARRAYS = ("words", "steps", "firsts", "paraphrases")


class ParaphraseTable:
    """A tree of numbered phrases, in which a step is a phrase and one more word, and their paraphrases."""

    def __init__(self, source: Path) -> None:
        arrays = _converted(source)
        words = arrays["words"].tobytes().decode().split("\n")
        self._words = {word: number for number, word in enumerate(words)}
        # Indexing a memoryview is several times quicker than indexing an array.
        self._steps, self._firsts, self._paraphrases = (arrays[n].data for n in _ARRAYS[1:])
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
        step = phrase << _WORD_BITS | self._words[word]
        place = bisect_left(self._steps, step)
        return place + 1 if place < len(self._steps) and self._steps[place] == step else 0

    def _ranked_paraphrases(self, phrase: int) -> dict[int, int]:
        """Each paraphrase and its place in the file, which settles ties between alignments."""
        others = self._paraphrases[self._firsts[phrase] : self._firsts[phrase + 1]]
        return dict(zip(others, range(len(others)), strict=True))


def _converted(source: Path) -> dict[str, np.ndarray]:
    folder = cache_folder(f"meteor/{_FORMAT}-{current_hash(source)}")
    paths = {name: folder / f"{name}.npy" for name in _ARRAYS}
    if not all(map(Path.exists, paths.values())):
        from filelock import FileLock

        with FileLock(folder / "lock"):
            if not all(map(Path.exists, paths.values())):  # Another worker may have made them meanwhile.
                for name, array in _convert(source).items():
                    with replacing(paths[name]) as temporary, temporary.open("wb") as file:
                        np.save(file, array)
    return {name: np.load(path, mmap_mode="r") for name, path in paths.items()}


def _convert(source: Path) -> dict[str, np.ndarray]:
    import pyarrow.compute as pc

    texts, pairs = _read(source)
    split = pc.ascii_split_whitespace(texts)
    encoded = split.values.dictionary_encode()
    steps, numbers = _tree(encoded.indices.to_numpy(), split.offsets.to_numpy())
    phrases, paraphrases = numbers[pairs].T
    return {
        "words": np.frombuffer("\n".join(encoded.dictionary.to_pylist()).encode(), np.uint8),
        "steps": steps,
        "firsts": np.cumsum(np.bincount(phrases + 1, minlength=len(steps) + 2), dtype=np.int32),
        "paraphrases": paraphrases[np.argsort(phrases, kind="stable")],
    }


def _tree(words: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted steps, and each phrase's number: the place of its last step, counted from 1."""
    lengths = np.diff(offsets)
    steps, numbers = np.zeros(0, np.int64), np.zeros(len(lengths), np.int64)
    for depth in range(lengths.max()):
        longer = np.flatnonzero(lengths > depth)
        keys = numbers[longer] << _WORD_BITS | words[offsets[longer] + depth]
        level, places = np.unique(keys, return_inverse=True)
        numbers[longer] = len(steps) + 1 + places
        steps = np.concatenate([steps, level])
    return steps, numbers.astype(np.int32)


def _read(source: Path) -> tuple["pa.Array", np.ndarray]:
    """The distinct phrases, and pairs of their places. An entry is a probability and two phrases."""
    import pyarrow as pa
    from pyarrow import csv

    try:
        lines = csv.read_csv(
            source,
            csv.ReadOptions(column_names=["line"], use_threads=False),
            csv.ParseOptions(delimiter="\x1f", quote_char=False),
            csv.ConvertOptions(column_types={"line": pa.string()}),
        )["line"]
        is_probability = np.tile([True, False, False], len(lines) // 3)
        lines.filter(is_probability).cast("float64")
    except (ValueError, OSError) as error:
        raise InputError(f"{source} is not a whole METEOR paraphrase table (paraphrase-en.gz)") from error
    lines = lines.filter(~is_probability).dictionary_encode()
    places = np.concatenate([chunk.indices.to_numpy() for chunk in lines.chunks])
    return lines.chunks[-1].dictionary, places.reshape(-1, 2)

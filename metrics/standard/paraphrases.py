"""METEOR's paraphrase table, converted once to arrays that are mapped into memory."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from capscope.base.errors import InputError
from capscope.base.storage import cache_folder, current_hash, replacing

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
        self._steps, self._firsts, self._paraphrases = (np.asarray(arrays[name]) for name in _ARRAYS[1:])

    def numbers(self, words: Sequence[str]) -> np.ndarray:
        """-1 for a word that the table lacks."""
        return np.array([self._words.get(word, -1) for word in words], np.int64)

    def phrases(self, words: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, ...]:
        """The place, length and number of each known phrase in texts laid end to end, shortest first."""
        places, ends = np.arange(len(words)), np.repeat(starts[1:], np.diff(starts))
        numbers, found = np.zeros(len(words), np.int64), [(places[:0],) * 3]
        while len(places):
            length = len(found)
            steps, step_of = np.unique(
                numbers << _WORD_BITS | words[places + length - 1], return_inverse=True
            )
            at = np.searchsorted(self._steps, steps).clip(max=len(self._steps) - 1)
            numbers = np.where(self._steps[at] == steps, at + 1, 0)[step_of]
            places, numbers = places[numbers > 0], numbers[numbers > 0]
            found.append((places, np.full(len(places), length), numbers))
            goes_on = places + length < ends[places]
            places, numbers = places[goes_on], numbers[goes_on]
        return tuple(map(np.concatenate, zip(*found, strict=True)))

    def pairs(self, listing: np.ndarray, listed: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where one of `listing` has one of the sorted `listed` as a paraphrase: the places of both, and the
        pair's rank in the file, which settles ties between alignments.
        """
        firsts = self._firsts[listing].astype(np.int64)
        sizes = self._firsts[listing + 1] - firsts
        owners = np.repeat(np.arange(len(listing)), sizes)
        ranks = np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
        others = self._paraphrases[firsts[owners] + ranks]
        is_wanted = np.isin(others, listed)
        return owners[is_wanted], np.searchsorted(listed, others[is_wanted]), ranks[is_wanted]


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

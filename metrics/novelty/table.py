"""Rows of word ids with their inverted index, as flat arrays that can be memory-mapped."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

SKETCH_BITS = 64


class Table(NamedTuple):
    """Rows sorted by length, so that a word's rows of one length are one slice of its postings."""

    words: np.ndarray  # every row's word ids, end to end
    row_starts: np.ndarray  # where each row starts in `words`, and where the last one ends
    lengths: np.ndarray  # the row lengths that occur, ascending
    length_starts: np.ndarray  # the first row of each of those lengths, then the number of rows
    postings: np.ndarray  # for each word in turn, the rows that hold it, ascending
    posting_starts: np.ndarray  # where each word starts in `postings`, and where the last one ends
    sketches: np.ndarray  # beside each posting, a bit (id modulo SKETCH_BITS) for each word of its row

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        """Map the arrays that `arrays` named."""
        return cls(*(map_array(folder, f"{name}.{field}") for field in cls._fields))

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        """The arrays, by the stems of their files."""
        return {f"{name}.{field}": array for field, array in self._asdict().items()}


def map_array(folder: Path, stem: str) -> np.ndarray:
    """A read-only view of a saved array. It is a plain array, since slicing a `memmap` is slow."""
    return np.asarray(np.load(folder / f"{stem}.npy", mmap_mode="r"))


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Where rows of these lengths start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])

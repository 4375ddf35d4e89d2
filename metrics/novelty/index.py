"""An index of training captions that gives any caption's exact distance and overlap to the nearest one."""

import filecmp
import json
import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from capscope.base.errors import InputError
from capscope.base.storage import TEMPORARY_SUFFIX
from capscope.formats.text import words
from capscope.metrics.novelty.table import Table, map_array
from capscope.metrics.overlap import STOP_WORDS

__all__ = ["CorpusIndex", "Novelty", "build_index"]

_CONTENTS = "index.json"
_BATCH = 20_000  # bounds the memory that a query's word lists take
_UNKNOWN = -1


class Novelty(NamedTuple):
    """A caption's relation to the corpus. The corpus's captions are given normalised."""

    levenshtein: int  # the fewest words to insert, delete or substitute to reach a training caption
    nearest_caption: str
    mso: float  # the maximum sets overlap
    nearest_by_overlap: str | None  # None where the MSO is 0
    frequency: int  # how often the normalised caption occurs in the corpus


def build_index(captions: Iterable[str], folder: Path) -> None:
    """Index raw captions in a new folder, which appears whole or not at all.

    A caption without any word, such as a blank line, is not a phrase. Finding the same index already
    there, as happens when two processes race, is no error.
    """
    from capscope.metrics.novelty.build import index_arrays  # only the builder pays for SciPy

    vocabulary, arrays = index_arrays(captions)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(TEMPORARY_SUFFIX, ".", folder.parent) as temporary:
        draft = Path(temporary) / folder.name
        draft.mkdir()
        contents = {"size": int(arrays["frequencies"].sum()), "vocabulary": vocabulary}
        (draft / _CONTENTS).write_text(json.dumps(contents), encoding="utf-8")
        for stem, array in arrays.items():
            np.save(draft / f"{stem}.npy", array)
        _publish(draft, folder)


def _publish(draft: Path, folder: Path) -> None:
    names = [path.name for path in draft.iterdir()]
    for name in names:
        with (draft / name).open("rb") as file:
            os.fsync(file.fileno())
    try:
        draft.rename(folder)
    except OSError:
        if not folder.exists():
            raise
        if filecmp.cmpfiles(draft, folder, names, shallow=False)[0] != names:
            raise InputError(f"{folder} already holds something other than this index") from None


class CorpusIndex:
    """A built index, memory-mapped, so that workers share one copy. Threads may share an instance.

    Attributes:
        size: the corpus's phrases, repeats included.
        distinct_size: its distinct phrases, once normalised.
        vocabulary_size: its distinct words.
    """

    def __init__(self, folder: Path) -> None:
        contents = json.loads((folder / _CONTENTS).read_text(encoding="utf-8"))
        self._vocabulary: list[str] = contents["vocabulary"]
        self._ids = {word: number for number, word in enumerate(self._vocabulary)}
        self._phrases = Table.load(folder, "phrases")
        self._sets = Table.load(folder, "sets")
        self._set_phrases = map_array(folder, "set_phrases")
        self._frequencies = map_array(folder, "frequencies")
        self.size: int = contents["size"]
        self.distinct_size = len(self._frequencies)
        self.vocabulary_size = len(self._vocabulary)

    def has_word(self, word: str) -> bool:
        """Whether a phrase of the corpus holds this normalised word."""
        return word in self._ids

    def query(self, captions: Sequence[str]) -> list[Novelty]:
        """Measure raw captions against the whole corpus.

        A memorised caption is its own nearest by both measures. Other ties depend only on the caption and
        the corpus; they lean to phrases that hold the caption's rarest word, and to frequent phrases.
        """
        results = []
        for start in range(0, len(captions), _BATCH):
            results += self._query([words(caption) for caption in captions[start : start + _BATCH]])
        return results

    def _query(self, captions: list[list[str]]) -> list[Novelty]:
        from capscope.metrics.novelty import search  # only a searcher pays for Numba

        rows, distances = search.nearest(self._phrases, list(map(self._encode, captions)), by_overlap=False)
        sets = [self._encode(set(caption) - STOP_WORDS) for caption in captions]
        set_rows, overlaps = search.nearest(self._sets, sets, by_overlap=True)
        is_memorised = distances == 0
        overlap_rows = np.where(is_memorised, rows, self._set_phrases[set_rows]).tolist()
        texts = self._decode({*rows.tolist(), *overlap_rows})
        frequencies = np.where(is_memorised, self._frequencies[rows], 0)
        columns = (distances.tolist(), rows.tolist(), overlaps.tolist(), overlap_rows, frequencies.tolist())
        return [
            Novelty(distance, texts[row], mso, texts[overlap_row] if mso else None, frequency)
            for distance, row, mso, overlap_row, frequency in zip(*columns, strict=True)
        ]

    def _encode(self, caption: Iterable[str]) -> list[int]:
        return [self._ids.get(word, _UNKNOWN) for word in caption]

    def _decode(self, rows: set[int]) -> dict[int, str]:
        ids, starts = self._phrases.words.data, self._phrases.row_starts.data
        return {
            row: " ".join([self._vocabulary[i] for i in ids[starts[row] : starts[row + 1]]]) for row in rows
        }

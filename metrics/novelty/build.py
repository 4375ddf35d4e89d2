"""Turn a corpus into the arrays of its index."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, count, islice, repeat

import numpy as np
from scipy.sparse import csr_array

from capscope.base.errors import InputError
from capscope.formats.text import words
from capscope.metrics.novelty.table import SKETCH_BITS, Table, starts_of
from capscope.metrics.overlap import STOP_WORDS

_CHUNK = 2000  # captions split at once: few enough to stay in the processor's cache


def index_arrays(captions: Iterable[str]) -> tuple[list[str], dict[str, np.ndarray]]:
    """The vocabulary, commonest word first, and the index's arrays by name."""
    vocabulary, phrases = _encode(captions)
    phrases, frequencies = _count(phrases)
    sets = _without_repeats(phrases)
    sets.data[np.array([word in STOP_WORDS for word in vocabulary])[sets.indices]] = False
    sets.eliminate_zeros()
    set_phrases = np.lexsort((-frequencies, np.diff(sets.indptr))).astype(np.int32)
    return vocabulary, {
        "frequencies": frequencies,
        "set_phrases": set_phrases,
        **_table(sets[set_phrases]).arrays("sets"),
        **_table(phrases).arrays("phrases"),
    }


def _encode(captions: Iterable[str]) -> tuple[list[str], csr_array]:
    """The vocabulary, commonest word first, and every caption's word ids.

    Captions are cut at spaces, and each distinct piece (`Cat.`, `cat`) is normalised only once.
    """
    spellings: defaultdict[str, int] = defaultdict(count().__next__)
    pieces, piece_counts = [], []
    remaining = iter(captions)
    while chunk := list(islice(remaining, _CHUNK)):
        pieces.append(np.fromiter(map(spellings.__getitem__, " ".join(chunk).split(" ")), np.int32))
        piece_counts.append(np.fromiter(map(str.count, chunk, repeat(" ")), np.int32) + 1)
    ids: defaultdict[str, int] = defaultdict(count().__next__)
    readings = [[ids[word] for word in words(spelling)] for spelling in spellings]
    if not ids:
        raise InputError("the training captions hold no words")

    lengths = np.fromiter(map(len, readings), np.int32)
    by_piece = _rows(np.fromiter(chain.from_iterable(readings), np.int32), lengths)[np.concatenate(pieces)]
    starts = by_piece.indptr[starts_of(np.concatenate(piece_counts))]
    commonest = np.argsort(-np.bincount(by_piece.indices), kind="stable")
    renumbered = np.argsort(commonest).astype(np.int32)[by_piece.indices]
    return np.array(list(ids), object)[commonest].tolist(), _rows(renumbered, np.diff(starts))


def _count(captions: csr_array) -> tuple[csr_array, np.ndarray]:
    """The distinct rows that hold a word, by length and then by falling frequency, and their frequencies."""
    lengths = np.diff(captions.indptr)
    chosen, frequencies = [], []
    for length in np.unique(lengths[lengths > 0]):
        rows = np.flatnonzero(lengths == length)
        keys = _row_keys(captions[rows].indices.reshape(-1, length), base=int(captions.shape[1]))
        _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        chosen.append(rows[firsts[order]])
        frequencies.append(counts[order])
    return captions[np.concatenate(chosen)], np.concatenate(frequencies)


def _row_keys(block: np.ndarray, base: int) -> np.ndarray:
    """Integers that are equal only for equal rows: the ids as digits, cut to ranks before an overflow."""
    keys, limit = np.zeros(len(block), np.int64), 1
    for column in block.T:
        if limit * base > np.iinfo(np.int64).max:
            keys, limit = np.unique_inverse(keys).inverse_indices, len(block)
        keys, limit = keys * base + column, limit * base
    return keys


def _rows(ids: np.ndarray, lengths: np.ndarray) -> csr_array:
    """Lists of word ids as a sparse matrix's column indices, which selecting rows keeps in their order."""
    return csr_array((np.ones(len(ids), bool), ids, starts_of(lengths).astype(np.int32)))


def _without_repeats(rows: csr_array) -> csr_array:
    distinct = rows.copy()
    distinct.sum_duplicates()
    return distinct


def _table(rows: csr_array) -> Table:
    lengths, row_counts = np.unique_counts(np.diff(rows.indptr))
    by_word = _without_repeats(rows).tocsc()
    bits = np.uint64(1) << np.arange(rows.shape[1], dtype=np.uint64) % SKETCH_BITS
    sketches = np.zeros(rows.shape[0], np.uint64)
    filled = np.diff(rows.indptr) > 0
    sketches[filled] = np.bitwise_or.reduceat(bits[rows.indices], rows.indptr[:-1][filled])
    # Fixed types, so that the search is compiled only once.
    return Table(
        words=rows.indices.astype(np.int32, copy=False),
        row_starts=rows.indptr.astype(np.int64),
        lengths=lengths.astype(np.int64),
        length_starts=starts_of(row_counts),
        postings=by_word.indices.astype(np.int32, copy=False),
        posting_starts=by_word.indptr.astype(np.int64),
        sketches=sketches[by_word.indices],
    )

"""Turn a corpus into the arrays of its index."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain, count

import numpy as np
from scipy.sparse import csr_array

from capscope.formats.errors import InputError
from capscope.formats.text import normalise
from capscope.metrics.novelty.table import SKETCH_BITS, Table, starts_of
from capscope.metrics.overlap import STOP_WORDS


def index_arrays(captions: Iterable[str]) -> tuple[list[str], dict[str, np.ndarray]]:
    """The vocabulary, commonest word first, and the index's arrays by name."""
    vocabulary, phrases, frequencies = _encode(captions)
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


def _encode(captions: Iterable[str]) -> tuple[list[str], csr_array, np.ndarray]:
    """The vocabulary, the distinct phrases by length and then by falling frequency, and their frequencies.

    The phrases are the rows of a matrix whose column indices are the word ids, in the phrase's order.
    """
    counts = Counter(map(normalise, captions))
    del counts[""]
    if not counts:
        raise InputError("the training captions hold no words")
    ids: defaultdict[str, int] = defaultdict(count().__next__)
    words = np.fromiter(map(ids.__getitem__, chain.from_iterable(map(str.split, counts))), np.int32)
    lengths = np.fromiter((phrase.count(" ") + 1 for phrase in counts), np.int64)
    frequencies = np.fromiter(counts.values(), np.int64)
    del counts  # larger than all the arrays together

    commonest = np.argsort(-np.bincount(words), kind="stable")
    words = np.argsort(commonest).astype(np.int32)[words]
    phrases = csr_array((np.ones(len(words), bool), words, starts_of(lengths).astype(np.int32)))
    order = np.lexsort((-frequencies, lengths))
    return np.array(list(ids), object)[commonest].tolist(), phrases[order], frequencies[order]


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

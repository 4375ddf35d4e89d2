"""Exact nearest-row search by branch and bound, for edit distance and for sets overlap.

Both measures are bounded by how many words a row shares with the query. The query's words are taken
rarest first. A row first met under some word holds none of the rarer ones, which caps what it shares;
so most lengths, and usually all the common words, are never read. In the slices that are read, a row's
sketch caps it further. Only rows that could still win are measured. Bounds only ever discard rows that
cannot be strictly better, so the result is exact, and of equal rows the first one met stays.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numba import njit

from capscope.metrics.novelty.table import SKETCH_BITS, Table, starts_of

_ZERO, _ONE, _TOP_BIT = np.uint64(0), np.uint64(1), np.uint64(63)
_BLOCK = 64
_int64: Any = np.int64  # a cast for Numba, which would otherwise compile a function for each integer type

# The query at hand: a slot for each of its words (0 for any other word), each slot's places in the query as
# bits, and a column of the edit-distance table.
_Scratch = tuple[np.ndarray, np.ndarray, np.ndarray]


def nearest(table: Table, queries: Sequence[list[int]], *, by_overlap: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each query's nearest row, and their edit distance or overlap. At an overlap of 0 the row means nothing.

    Common words have low ids, and -1 is an unknown word. For overlap a query repeats no known word.
    """
    sizes = np.fromiter(map(len, queries), np.int64)
    starts = starts_of(sizes)
    words = np.fromiter(chain.from_iterable(queries), np.int32)
    common_first = np.fromiter(chain.from_iterable(map(sorted, queries)), np.int32)
    rows, costs = np.empty(len(queries), np.int64), np.empty(len(queries))
    # Scratch space is made here, since code that allocates is slow to compile.
    longest = int(sizes.max(initial=0))
    blocks = longest // _BLOCK + 1
    scratch = (
        np.zeros(len(table.posting_starts), np.int32),
        np.zeros((min(longest, len(table.posting_starts)) + 1, blocks), np.uint64),
        np.zeros((2, blocks), np.uint64),
    )
    measured_for = np.zeros(table.length_starts[-1], np.int32)
    _search_all(table, words, common_first, starts, by_overlap, scratch, measured_for, rows, costs)
    return rows, np.abs(costs) if by_overlap else costs.astype(np.int64)


@njit(cache=True, nogil=True)
def _search_all(
    table: Table,
    words: np.ndarray,
    common_first: np.ndarray,
    starts: np.ndarray,
    by_overlap: bool,
    scratch: _Scratch,
    measured_for: np.ndarray,
    rows: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Fill `rows` and `costs`. `measured_for` notes the last query that each row was measured against."""
    slots, places, _ = scratch
    for number in range(len(rows)):
        start, end = starts[number], starts[number + 1]
        used = 0
        for place in range(end - start):
            word = words[start + place]
            if word >= 0:
                if slots[word] == 0:
                    used += 1
                    slots[word] = used
                places[slots[word], place // _BLOCK] |= _ONE << np.uint64(place % _BLOCK)
        query = common_first[start:end]
        rows[number], costs[number] = _search(table, query, by_overlap, scratch, measured_for, number + 1)
        for place in range(end - start):
            word = words[start + place]
            places[slots[word], place // _BLOCK] = _ZERO
        for word in query:
            slots[word] = 0  # an unknown word's -1 is a spare slot at the end


@njit
def _search(
    table: Table, query: np.ndarray, by_overlap: bool, scratch: _Scratch, measured_for: np.ndarray, stamp: int
) -> tuple[int, float]:
    size = len(query)
    # Of the rows that share no word with the query, none is nearer than the shortest row.
    best_row = _int64(0)
    best = _measure(table, best_row, size, by_overlap, scratch)
    own_length = min(_bisect(table.lengths, best_row, len(table.lengths), size), len(table.lengths) - 1)
    unknown = _bisect(query, best_row, size, best_row)
    for last in range(size - 1, unknown - 1, -1):
        word, left = query[last], last + 1 - unknown
        if _cost(size, left, left, by_overlap) >= best:
            break
        if last + 1 < size and query[last + 1] == word:
            continue
        sketch = _sketch(query[unknown : last + 1])
        for step in range(len(table.lengths)):
            # The query's own length, then the shorter ones, then the longer ones.
            group = own_length - step if step <= own_length else step
            length = table.lengths[group]
            needed = _words_needed(size, length, best, by_overlap)
            if needed > min(length, left):
                continue
            end = table.posting_starts[word + 1]
            first = _bisect(table.postings, table.posting_starts[word], end, table.length_starts[group])
            end = _bisect(table.postings, first, end, table.length_starts[group + 1])
            while needed <= min(length, left):
                first = _next_candidate(table.sketches, first, end, sketch, left - needed, length - needed)
                if first == end:
                    break
                row = _int64(table.postings[first])
                first += 1
                if measured_for[row] != stamp:
                    measured_for[row] = stamp
                    cost = _measure(table, row, size, by_overlap, scratch)
                    if cost < best:
                        best_row, best = row, cost
                        needed = _words_needed(size, length, best, by_overlap)
    return best_row, best


@njit
def _cost(size: int, length: int, shared: int, by_overlap: bool) -> float:
    """The least that a row can cost, given the words that it shares. For overlap, it is the cost itself."""
    if by_overlap:
        return -shared / (size + length - shared) if shared else 0.0
    return float(max(size, length) - shared)


@njit
def _words_needed(size: int, length: int, best: float, by_overlap: bool) -> int:
    """How many words a row of this length must share to beat `best`; more than it can, if it cannot."""
    shared = min(size, length)
    while shared > 0 and _cost(size, length, shared, by_overlap) < best:
        shared -= 1
    return shared + 1


@njit
def _next_candidate(
    sketches: np.ndarray, first: int, end: int, own: np.uint64, missing: int, extra: int
) -> int:
    """The next posting that may lack at most `missing` of the query's words and add at most `extra`."""
    for posting in range(np.uint64(first), np.uint64(end)):  # unsigned indices need no check for wrapping
        other = sketches[posting]
        if (_count_bits(own & ~other) <= missing) & (_count_bits(other & ~own) <= extra):
            return _int64(posting)
    return end


@njit
def _measure(table: Table, row: int, size: int, by_overlap: bool, scratch: _Scratch) -> float:
    phrase = table.words[table.row_starts[row] : table.row_starts[row + 1]]
    if not by_overlap:
        return float(_edit_distance(phrase, size, scratch))
    slots, shared = scratch[0], 0
    for word in phrase:
        if slots[word]:
            shared += 1
    return _cost(size, len(phrase), shared, by_overlap)


@njit
def _edit_distance(phrase: np.ndarray, size: int, scratch: _Scratch) -> int:
    """Myers's bit-parallel algorithm: a column of the usual table, as bits for its rises and its falls."""
    slots, places, column = scratch
    blocks = (size + _BLOCK - 1) // _BLOCK
    for block in range(blocks):
        column[0, block], column[1, block] = ~_ZERO, _ZERO
    distance = size
    for word in phrase:
        carry_up, carry_down = _ONE, _ZERO
        for block in range(blocks):
            rises, falls = column[0, block], column[1, block]
            equal = places[slots[word], block] | carry_down
            unchanged = (((equal & rises) + rises) ^ rises) | equal | falls
            up, down = falls | ~(unchanged | rises), unchanged & rises
            top = _TOP_BIT if block < blocks - 1 else np.uint64((size - 1) % _BLOCK)
            up, carry_up = (up << _ONE) | carry_up, (up >> top) & _ONE
            down, carry_down = (down << _ONE) | carry_down, (down >> top) & _ONE
            column[0, block], column[1, block] = down | ~(unchanged | up), up & unchanged
        distance += _int64(carry_up) - _int64(carry_down)
    return distance


@njit
def _sketch(words: np.ndarray) -> np.uint64:
    sketch = _ZERO
    for word in words:
        sketch |= _ONE << np.uint64(word % SKETCH_BITS)
    return sketch


@njit
def _count_bits(bits: np.uint64) -> int:
    """LLVM turns this loop into one instruction."""
    count = 0
    while bits:
        bits &= bits - _ONE
        count += 1
    return count


@njit
def _bisect(values: np.ndarray, low: int, high: int, value: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] < value else (low, middle)
    return low

"""METEOR's four stages of matching, and its search for an alignment. Scores depend on the search's quirks,
so they are kept. Numba's cache notices changes to one file only, so all that it compiles is here.

Matches are listed anew for each word of the reference, so memory grows with the texts' lengths, and time
with their product.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from capscope.metrics.standard.meteor_arrays import Texts

_EXACT, _STEM, _SYNONYM, _PARAPHRASE = range(4)
_STAGE_WEIGHTS = (1.0, 0.6, 0.8, 0.6)
_ALPHA, _BETA, _GAMMA = 0.85, 0.2, 0.6
_ROUNDING = 1e-12
_BEAM = 40
# A path's cost is one number that ranks by most words covered, then fewest chunks, then least distance.
_CHUNK, _WORD = 1 << 29, 1 << 45
_NONE = -1
# The columns of a match, which pairs words of the candidate with `_SIZE` words of the reference.
_STAGE, _START, _LENGTH, _SIZE = range(4)
# A step of a path: a match or none, its parent path, the reference's next free word, and where the open
# chunk ends in the candidate.
_PARENT, _FREE, _CHUNK_END = range(4, 7)

_entry = njit(cache=True, nogil=True)
# Ways in from Python would be most of the compiling, and reference counts most of a small function's work.
_INNER: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
_compiled, _allocation_free = njit(**_INNER), njit(**_INNER | {"_nrt": False})
_int: Any = np.int64  # a cast, or Numba would compile a function again for each constant argument


class _Scratch(NamedTuple):
    """`last_seen` and `synset_seen` hold the place in `Texts.words` that they were written for."""

    matches: np.ndarray
    stages: np.ndarray  # by word: the stages that pair it with the word at `last_seen`, as bits
    last_seen: np.ndarray
    synset_seen: np.ndarray
    first_span: np.ndarray  # by phrase: its first place in `Texts.phrases` in the candidate
    next_span: np.ndarray
    span_starts: np.ndarray
    order: np.ndarray


@_entry
def meteor_of(figures: np.ndarray) -> float:
    """From the weights of the candidate, the reference and their matched words; those words; and chunks."""
    matched, chunks = figures[4], figures[5]
    if not matched:
        return 0.0
    precision, recall = figures[2] / figures[0], figures[3] / figures[1]
    mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
    return mean * (1 - _GAMMA * (chunks / matched) ** _BETA)


def best_figures(texts: Texts, reference_counts: np.ndarray) -> np.ndarray:
    """For each candidate, the figures of `meteor_of` against the reference that suits it best."""
    count = len(reference_counts)
    spans = texts.phrase_starts[texts.starts[: count + 1]]
    most_spans, longest = np.diff(spans).max(initial=0), np.diff(texts.starts[: count + 1]).max(initial=0)
    room = 2 * longest + 2 * most_spans * texts.phrase_lengths.max(initial=0) + 1
    scratch = _Scratch(
        np.empty((room, 4), np.int64),
        np.zeros(len(texts.stems), np.int64),
        np.full(len(texts.stems), _NONE),
        np.full(len(texts.synsets), _NONE),
        np.full(len(texts.forward_starts), _NONE),
        np.empty(spans[-1], np.int64),
        np.empty(spans[-1], np.int64),
        np.empty(room, np.int64),
    )
    return _best_figures(texts, count + np.concatenate([[0], np.cumsum(reference_counts)]), scratch)


@_entry
def _best_figures(texts: Texts, references: np.ndarray, scratch: _Scratch) -> np.ndarray:
    """Searching is the slow part, so references that cannot beat the best so far are passed over."""
    results = np.zeros((len(references) - 1, 6))
    for own in range(len(results)):
        _index_spans(texts, own, scratch, _int(1))
        first, count = references[own], references[own + 1] - references[own]
        ceilings = np.empty(count)
        is_certain = np.zeros(texts.starts[first + count] - texts.starts[first], np.bool_)
        for number in range(count):
            flags = is_certain[texts.starts[first + number] - texts.starts[first] :]
            ceilings[number] = _survey(texts, own, first + number, scratch, flags)
        best, best_number = -1.0, 0
        for _ in range(count):
            number = _int(0)
            for other in range(count):
                number = other if ceilings[other] > ceilings[number] else number
            if ceilings[number] + _ROUNDING < best:
                break
            ceilings[number] = -2
            flags = is_certain[texts.starts[first + number] - texts.starts[first] :]
            figures = _measure(texts, own, first + number, _align(texts, own, first + number, scratch, flags))
            score = meteor_of(figures)
            if score > best or (score == best and number < best_number):
                best, best_number = score, number
                for column in range(6):
                    results[own, column] = figures[column]
        _index_spans(texts, own, scratch, _int(0))
    return results


@_allocation_free
def _index_spans(texts: Texts, own: int, scratch: _Scratch, is_adding: int) -> None:
    for place in range(texts.starts[own + 1] - 1, texts.starts[own] - 1, -1):
        for span in range(texts.phrase_starts[place], texts.phrase_starts[place + 1]):
            scratch.next_span[span] = scratch.first_span[texts.phrases[span]]
            scratch.span_starts[span] = place - texts.starts[own]
            scratch.first_span[texts.phrases[span]] = span if is_adding else _NONE


@_allocation_free
def _is_same(texts: Texts, own: int, other: int) -> bool:
    first, second, length = texts.starts[own], texts.starts[other], texts.starts[own + 1] - texts.starts[own]
    if texts.starts[other + 1] - second != length:
        return False
    for offset in range(length):  # noqa: SIM110 (Numba has no generators here)
        if texts.words[first + offset] != texts.words[second + offset]:
            return False
    return True


@_allocation_free
def _put(rows: np.ndarray, row: int, stage: int, start: int, length: int, size: int) -> int:
    rows[row, _STAGE], rows[row, _START], rows[row, _LENGTH], rows[row, _SIZE] = stage, start, length, size
    return row + 1


@_allocation_free
def _stages(texts: Texts, word: int, place: int, scratch: _Scratch) -> int:
    if word == texts.words[place]:
        return 1 << _EXACT
    stages = 1 << _STEM if texts.stems[word] == texts.stems[texts.words[place]] else 0
    for at in range(texts.synset_starts[word], texts.synset_starts[word + 1]):
        if scratch.synset_seen[texts.synsets[at]] == place:
            return stages | 1 << _SYNONYM
    return stages


@_allocation_free
def _list_matches(texts: Texts, own: int, place: int, scratch: _Scratch, is_same: bool) -> int:
    """Those that begin at a reference's word, in the order in which METEOR tries them. Returns how many."""
    first, end, word = texts.starts[own], texts.starts[own + 1], texts.words[place]
    for at in range(texts.synset_starts[word], texts.synset_starts[word + 1]):
        scratch.synset_seen[texts.synsets[at]] = place
    found = count = _int(0)
    for at in range(first, end):
        if scratch.last_seen[texts.words[at]] != place:
            scratch.last_seen[texts.words[at]] = place
            scratch.stages[texts.words[at]] = _stages(texts, texts.words[at], place, scratch)
        found |= scratch.stages[texts.words[at]]
    for stage in range(1 if is_same else _PARAPHRASE):
        for at in range(first, end if found >> stage & 1 else first):
            if scratch.stages[texts.words[at]] >> stage & 1:
                count = _put(scratch.matches, count, stage, at - first, _int(1), _int(1))
    return (
        count if is_same else _add_listing(texts, place, scratch, _add_listed(texts, place, scratch, count))
    )


@_allocation_free
def _add_listed(texts: Texts, place: int, scratch: _Scratch, count: int) -> int:
    """The candidate's phrases that a phrase of the reference lists."""
    for other in range(texts.phrase_starts[place], texts.phrase_starts[place + 1]):
        phrase, size = texts.phrases[other], texts.phrase_lengths[other]
        for at in range(texts.forward_starts[phrase], texts.forward_starts[phrase + 1]):
            span = scratch.first_span[texts.forward[at]]
            while span != _NONE:
                start, length = scratch.span_starts[span], texts.phrase_lengths[span]
                count, span = (
                    _put(scratch.matches, count, _int(_PARAPHRASE), start, length, size),
                    scratch.next_span[span],
                )
    return count


@_allocation_free
def _add_listing(texts: Texts, place: int, scratch: _Scratch, count: int) -> int:
    """The table is read in both directions, so a pair that it lists both ways matches twice."""
    order, found = scratch.order, _int(0)
    for other in range(texts.phrase_starts[place], texts.phrase_starts[place + 1]):
        phrase, size = texts.phrases[other], texts.phrase_lengths[other]
        for at in range(texts.backward_starts[phrase], texts.backward_starts[phrase + 1]):
            span = scratch.first_span[texts.backward[at]]
            while span != _NONE:
                order[found] = span << 32 | texts.backward_ranks[at] << 8 | size
                found, span = found + 1, scratch.next_span[span]
    _sort(order, found)
    for at in range(found):
        span, size = order[at] >> 32, order[at] & 255
        count = _put(
            scratch.matches,
            count,
            _int(_PARAPHRASE),
            scratch.span_starts[span],
            texts.phrase_lengths[span],
            size,
        )
    return count


@_allocation_free
def _sort(values: np.ndarray, count: int) -> None:
    """Shell's, since Numba's own sort allocates."""
    gap = count
    while gap > 1:
        gap = gap // 3 + 1
        for at in range(gap, count):
            value = values[at]
            while at >= gap and values[at - gap] > value:
                values[at], at = values[at - gap], at - gap
            values[at] = value


@_compiled
def _survey(texts: Texts, own: int, other: int, scratch: _Scratch, is_certain: np.ndarray) -> float:
    """Marks the places whose one match shares no word with any other, and returns the score of all possible
    matches in one chunk, which no alignment can beat.
    """
    first, size = texts.starts[other], texts.starts[other + 1] - texts.starts[other]
    own_credit, other_credit = np.zeros(texts.starts[own + 1] - texts.starts[own]), np.zeros(size)
    uses, lone = np.zeros(len(own_credit), np.int64), np.zeros((size, 4), np.int64)
    is_same, reach, matches, last_lone = _is_same(texts, own, other), 0, scratch.matches, 0
    for place in range(size):
        count = _list_matches(texts, own, first + place, scratch, is_same)
        if count and place < last_lone + lone[last_lone, _SIZE]:
            is_certain[last_lone] = False
        if count == 1 and reach <= place:
            is_certain[place], last_lone = True, place
            _put(lone, place, place, matches[0, _START], matches[0, _LENGTH], matches[0, _SIZE])
        for row in range(count):
            _credit(matches, row, place, own_credit, other_credit)
            reach = max(reach, place + matches[row, _SIZE])
            for word in range(matches[row, _START], matches[row, _START] + matches[row, _LENGTH]):
                uses[word] += 1
    for place in range(size):
        for word in range(lone[place, _START], lone[place, _START] + lone[place, _LENGTH]):
            is_certain[place] &= uses[word] == 1
    return meteor_of(_figures(texts, own, other, own_credit, other_credit, _int(1)))


@_compiled
def _align(texts: Texts, own: int, other: int, scratch: _Scratch, is_certain: np.ndarray) -> np.ndarray:
    """The chosen match at each word of the reference, by beam search."""
    first, size = texts.starts[other], texts.starts[other + 1] - texts.starts[other]
    steps = np.empty((size + 1, _BEAM, 7), np.int32)
    # Both alternate between the beam before a word and the one after it.
    used = np.zeros((2, _BEAM, (texts.starts[own + 1] - texts.starts[own]) // 64 + 1), np.int64)
    ranking = np.zeros((2, _BEAM, 2), np.int64)  # a cost, and the path's row in `steps` and `used`
    steps[0, 0, _FREE], steps[0, 0, _CHUNK_END], width = 0, _NONE, _int(1)
    is_same = _is_same(texts, own, other)
    for place in range(size):
        count = _list_matches(texts, own, first + place, scratch, is_same)
        width = _advance(steps, used, ranking, width, place, scratch.matches, count, is_certain[place])
    best, row = 1 << 62, 0
    for rank in range(width):
        path = ranking[size & 1, rank, 1]
        cost = ranking[size & 1, rank, 0] + _CHUNK * (steps[size, path, _CHUNK_END] != _NONE)
        if cost < best:
            best, row = cost, path
    chosen = np.empty((size, 4), np.int64)
    for place in range(size - 1, -1, -1):
        for column in range(4):
            chosen[place, column] = steps[place + 1, row, column]
        row = steps[place + 1, row, _PARENT]
    return chosen


@_allocation_free
def _advance(
    steps: np.ndarray,
    used: np.ndarray,
    ranking: np.ndarray,
    width: int,
    place: int,
    matches: np.ndarray,
    count: int,
    is_certain: bool,
) -> int:
    """Extends each path by each match, and by none. Returns the width of the new beam."""
    old, new, after, filled = ranking[place & 1], ranking[~place & 1], steps[place + 1], _int(0)
    bits = used[place & 1]
    for rank in range(width):
        cost, path = old[rank, 0], old[rank, 1]
        free, chunk_end = steps[place, path, _FREE], steps[place, path, _CHUNK_END]
        is_busy = free > place
        closing = 0 if chunk_end == _NONE or is_busy else _CHUNK
        for at in range(0 if is_busy else count):
            stage, start = matches[at, _STAGE], matches[at, _START]
            length, size = matches[at, _LENGTH], matches[at, _SIZE]
            if _is_used(bits, path, start, length):
                continue
            # Inexact words count half, and METEOR rounds down: a single one is worth nothing to the search.
            gain = _WORD * (2 if stage == _EXACT else length // 2 + size // 2)
            own = cost - gain + (0 if start == chunk_end else closing)
            if filled < _BEAM or own < new[_BEAM - 1, 0]:
                row, filled = _rank(new, filled, own), min(filled + 1, _BEAM)
                _put(after, row, stage, start, length, size)
                after[row, _PARENT], after[row, _FREE], after[row, _CHUNK_END] = (
                    path,
                    place + size,
                    start + length,
                )
            # METEOR charges a match's distance to the alternatives tried after it, not to the match.
            cost += min(abs(place - start), ~cost & (_CHUNK - 1))
        if (is_busy or not is_certain) and (filled < _BEAM or cost + closing < new[_BEAM - 1, 0]):
            row, filled = _rank(new, filled, cost + closing), min(filled + 1, _BEAM)
            _put(after, row, _int(_NONE), _int(0), _int(0), _int(0))
            after[row, _PARENT], after[row, _FREE] = path, free
            after[row, _CHUNK_END] = chunk_end if is_busy else _NONE
    _note_used(bits, used[~place & 1], after, filled)
    return filled


@_allocation_free
def _is_used(bits: np.ndarray, path: int, start: int, length: int) -> bool:
    found = 0
    for word in range(start, start + length):
        found |= bits[path, word >> 6] >> (word & 63) & 1
    return found != 0


@_allocation_free
def _note_used(before: np.ndarray, bits: np.ndarray, steps: np.ndarray, count: int) -> None:
    for row in range(count):
        for block in range(bits.shape[1]):
            bits[row, block] = before[steps[row, _PARENT], block]
        for word in range(steps[row, _START], steps[row, _START] + steps[row, _LENGTH]):
            bits[row, word >> 6] |= 1 << (word & 63)


@_allocation_free
def _rank(ranking: np.ndarray, filled: int, cost: int) -> int:
    """Enters a path after those that cost no more, and returns its row: a new one, or that of the worst."""
    at = min(filled, _BEAM - 1)
    row = filled if filled < _BEAM else ranking[at, 1]
    while at and ranking[at - 1, 0] > cost:
        ranking[at, 0], ranking[at, 1] = ranking[at - 1, 0], ranking[at - 1, 1]
        at -= 1
    ranking[at, 0], ranking[at, 1] = cost, row
    return row


@_allocation_free
def _credit(matches: np.ndarray, row: int, place: int, own: np.ndarray, other: np.ndarray) -> None:
    """A word in several matches counts with its best."""
    credit = _STAGE_WEIGHTS[matches[row, _STAGE]]
    for word in range(matches[row, _START], matches[row, _START] + matches[row, _LENGTH]):
        own[word] = max(own[word], credit)
    for word in range(place, place + matches[row, _SIZE]):
        other[word] = max(other[word], credit)


@_compiled
def _measure(texts: Texts, own: int, other: int, chosen: np.ndarray) -> np.ndarray:
    """A chunk is a run of matches that are adjacent, and in the same order, in both captions."""
    own_credit, other_credit = np.zeros(texts.starts[own + 1] - texts.starts[own]), np.zeros(len(chosen))
    chunks, ends = _int(0), (_NONE, _NONE)
    for place in range(len(chosen)):
        if chosen[place, _STAGE] != _NONE:
            _credit(chosen, place, place, own_credit, other_credit)
            chunks += (place, chosen[place, _START]) != ends
            ends = place + chosen[place, _SIZE], chosen[place, _START] + chosen[place, _LENGTH]
    return _figures(texts, own, other, own_credit, other_credit, chunks)


@_compiled
def _figures(
    texts: Texts, own: int, other: int, own_credit: np.ndarray, other_credit: np.ndarray, chunks: int
) -> np.ndarray:
    figures = np.zeros(6)
    for side, text, credit in ((0, own, own_credit), (1, other, other_credit)):
        for offset in range(len(credit)):
            weight = texts.weights[texts.words[texts.starts[text] + offset]]
            figures[side] += weight
            figures[2 + side] += weight * credit[offset]
            figures[4] += 0.5 * (credit[offset] > 0)
    # One chunk that covers both captions draws no penalty, in a corpus's sum either.
    figures[5] = 0 if chunks == 1 and 2 * figures[4] == len(own_credit) + len(other_credit) else chunks
    return figures

"""METEOR's search for an alignment. Scores depend on its quirks, so they are kept."""

from operator import itemgetter
from typing import Any, NamedTuple

EXACT, STEM, SYNONYM, PARAPHRASE = range(4)
_BEAM = 40
# A path's cost is one number that ranks by most words covered, then fewest chunks, then least distance.
_CHUNK, _WORD = 1 << 36, 1 << 52
_NO_CHUNK = -1
_by_cost = itemgetter(0)

# Cost, the candidate's used words as bits, the next free word of the reference, where the open chunk ends
# in the candidate, and the matches as a linked list. Plain tuples, because the search makes millions.
_Path = tuple[int, int, int, int, Any]


class Match(NamedTuple):
    """Words of the candidate that one stage would pair with `reference_length` words of a reference."""

    stage: int
    start: int
    length: int
    reference_length: int


def align(options: list[list[Match]]) -> list[tuple[int, Match]]:
    """Choose among the matches that begin at each word of the reference. Gives those words' places too."""
    certain = _uncontested(options)
    paths: list[_Path] = [(0, 0, 0, _NO_CHUNK, None)]
    has_open_chunks = False
    for place, matches in enumerate(options):
        if matches or has_open_chunks:
            paths = _advanced(paths, place, matches, place in certain)
            paths.sort(key=_by_cost)
            del paths[_BEAM:]
            has_open_chunks = bool(matches) or any(path[3] != _NO_CHUNK for path in paths)
    link = min(paths, key=lambda path: path[0] + _CHUNK * (path[3] != _NO_CHUNK))[4]
    chosen = []
    while link:
        link, place, match = link
        chosen.append((place, match))
    return chosen[::-1]


def count_chunks(alignment: list[tuple[int, Match]]) -> int:
    """The runs of matches that are adjacent, and in the same order, in both captions."""
    ends = {(place + match.reference_length, match.start + match.length) for place, match in alignment}
    return sum((place, match.start) not in ends for place, match in alignment)


def _uncontested(options: list[list[Match]]) -> set[int]:
    """The places whose one match shares no word with any other."""
    seen = contested = reach = 0
    alone = []
    for place, matches in enumerate(options):
        is_clear = reach <= place and len(matches) == 1
        for _, start, length, reference_length in matches:
            words = _bits(start, length)
            contested |= seen & words
            seen |= words
            reach = max(reach, place + reference_length)
            if is_clear and not any(options[place + 1 : place + reference_length]):
                alone.append((place, words))
    return {place for place, words in alone if not words & contested}


def _advanced(paths: list[_Path], place: int, matches: list[Match], is_certain: bool) -> list[_Path]:
    moves = [
        (_bits(m.start, m.length), m.start, m.start + m.length, _gain(m), abs(place - m.start), m)
        for m in matches
    ]
    advanced = []
    for path in paths:
        cost, used, free, chunk_end, link = path
        if free > place:
            advanced.append(path)
            continue
        closing = 0 if chunk_end == _NO_CHUNK else _CHUNK
        for words, start, end, gain, distance, match in moves:
            if not used & words:
                own = cost - gain if start == chunk_end else cost - gain + closing
                advanced.append((own, used | words, place + match[3], end, (link, place, match)))
                # METEOR charges a match's distance to the alternatives tried after it, not to the match.
                cost += distance
        if not is_certain:
            advanced.append((cost + closing, used, free, _NO_CHUNK, link))
    return advanced


def _gain(match: Match) -> int:
    # Inexact words count half, and METEOR rounds down: a single one is worth nothing to the search.
    return _WORD * (2 if match.stage == EXACT else match.length // 2 + match.reference_length // 2)


def _bits(start: int, length: int) -> int:
    return ((1 << length) - 1) << start

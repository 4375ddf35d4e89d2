"""Which of a photo's judged captions is truer, such that neither silence nor length wins."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from capscope.metrics.overlap import content_words

# As in F0.5: a false word costs more than a true one that is left unsaid.
_WEIGHT_OF_COVERAGE = 0.25
_EVEN_ODDS = 0.5
UNJUDGED = 0.5
Judged = tuple[str, float | None, bool | None]  # a sentence, its p_true and its is_false


class Said(NamedTuple):
    """How many different words a caption's judged sentences have, and how many of them are believed."""

    words: int
    believed: float
    belief: float


def said_by(sentences: Iterable[Judged]) -> Said:
    seen, count, believed, chances = set[str](), 0, 0.0, []
    for text, p_true, is_false in sentences:
        if p_true is not None:
            new = content_words(text) - seen
            holds = p_true >= _EVEN_ODDS if is_false is None else not is_false
            count, believed = count + len(new), believed + len(new) * p_true * holds
            seen |= new
            chances.append(p_true)
    return Said(count, believed, sum(chances) / max(1, len(chances)))


def worths(captions: Sequence[Said | None]) -> list[tuple[float, float]]:
    """The F0.5 of each one's believed share, and of its believed words against the most that any has.

    The judge's mean belief breaks a tie. None stands for a caption that was not judged.
    """
    most = max((one.believed for one in captions if one), default=0)

    def f_score(one: Said) -> float:
        if not one.believed:
            return 0
        precision, coverage = one.believed / one.words, one.believed / most
        return (1 + _WEIGHT_OF_COVERAGE) * precision * coverage / (_WEIGHT_OF_COVERAGE * precision + coverage)

    return [
        (UNJUDGED, 0) if one is None else (round(f_score(one), 9), round(one.belief, 9)) for one in captions
    ]

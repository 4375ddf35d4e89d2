"""What becomes of each caption that some runs have for one photo."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from capscope.formats.sentences import split_sentences
from capscope.metrics.defects.texts import defects_of
from capscope.metrics.defects.trimming import trimmed
from capscope.metrics.worth import Said, said_by, worths

KEEPING_VERSION = 1
KEPT, TRIMMED, DROPPED = "kept", "trimmed", "dropped"
_MENDABLE = {"cut_off", "loop"}
_OF_THE_RUN = {"duplicate", "refusal", "leaked_prompt"}  # may not show in the text, so they outlast a trim
# For each part of the order: why the winner was kept, and why a loser was not.
_GROUNDS = (
    ("the other has a defect", "another has no defect"),
    ("the other needs a repair", "another needs no repair"),
    ("preferred", "another is preferred"),
    ("truer", "another is truer"),
    ("as good, and comes first", "another is as good, and comes first"),
)
Verdict = tuple[float | None, bool | None]  # p_true and is_false


class Rules(NamedTuple):
    trims: bool = False
    takes_defects: bool = False


@dataclass(slots=True)
class Candidate:
    """A caption. Those of one `group`, a dense run's, are kept or dropped together.

    `sentences` has the numbers of those that a trim has left, and `barred` why it may not be kept.
    """

    group: tuple[int, ...]
    text: str
    defects: dict[str, str]
    verdicts: Sequence[Verdict] | None = None
    preference: float | None = None
    barred: str = ""
    is_of_set: bool = False
    sentences: list[int] | None = None
    was_defective: bool = False
    removed: list[str] = field(default_factory=list)
    decision: str = DROPPED
    reason: str = ""
    detail: str | None = None


def decide(candidates: Sequence[Candidate], rules: Rules) -> list[Candidate]:
    """Gives each its decision and reason, and returns those that are kept, trimmed where that was asked."""
    groups: dict[tuple[int, ...], list[Candidate]] = {}
    for one in candidates:
        if _is_fit(one, rules):
            groups.setdefault(one.group, []).append(one)
    if not groups:
        return []
    rivals, reason = list(groups.values()), "no defect"
    if rivals[1:]:
        orders = _orders(rivals)
        best, second = sorted(orders, reverse=True)[:2]
        reason = _ground(best, second)[0]
        for order, own in zip(orders, rivals, strict=True):
            for one in own if order != best else ():
                one.reason = _ground(best, order)[1]
        rivals = [rivals[orders.index(best)]]
    elif any(one.defects for one in rivals[0]):
        reason = "its defect is allowed by --keep"
    for one in rivals[0]:
        one.decision, one.reason = KEPT, "selected" if one.is_of_set else reason
        if one.removed:
            kinds = (re.sub(r"^(?:a|[\d,]+) |(?<=repeat)s|(?<=sentence)s", "", what) for what in one.removed)
            one.decision, one.reason = TRIMMED, f"removed: {', '.join(kinds)}"
            one.detail = (
                f"{', '.join(one.removed)}; {reason}"
                if groups.keys() - {one.group}
                else ", ".join(one.removed)
            )
    return rivals[0]


def _is_fit(one: Candidate, rules: Rules) -> bool:
    one.was_defective = bool(one.defects)
    if one.barred:
        one.reason = one.barred
        return False
    found = one.defects
    if rules.trims and not _is_trimmed(one):
        one.reason, one.detail = (
            (_defect_reason(found) if found else "judged false"),
            "nothing is left after a trim",
        )
        return False
    if one.defects and not rules.takes_defects:
        one.reason, one.detail = _defect_reason(one.defects), "; ".join(one.defects.values())
        return False
    return True


def _defect_reason(defects: dict[str, str]) -> str:
    return f"defect: {', '.join(defects)}"


def _is_trimmed(one: Candidate) -> bool:
    """False if nothing is left of it."""
    false = [number for number, (_, is_false) in enumerate(one.verdicts or (), 1) if is_false]
    if not false and _MENDABLE.isdisjoint(one.defects):
        return True
    one.text, one.removed, kept = trimmed(one.text, false, is_cut_off="cut_off" in one.defects)
    one.sentences = kept if one.removed else None
    lasting = {kind: detail for kind, detail in one.defects.items() if kind in _OF_THE_RUN}
    one.defects = lasting | dict(defects_of(one.text, is_phrase=one.is_of_set))
    return bool(one.text)


def _orders(rivals: list[list[Candidate]]) -> list[tuple]:
    return [
        (
            not any(one.defects for one in own),
            not any(one.was_defective for one in own),
            max(-math.inf if one.preference is None else one.preference for one in own),
            worth,
            -place,
        )
        for place, (own, worth) in enumerate(zip(rivals, worths(list(map(_said, rivals))), strict=True))
    ]


def _said(captions: list[Candidate]) -> Said | None:
    if all(one.verdicts is None for one in captions):
        return None
    return said_by(
        (sentence, *verdict)
        for one in captions
        for sentence, verdict in zip(split_sentences(one.text), kept_verdicts(one), strict=False)
    )


def kept_verdicts(one: Candidate) -> Sequence[Verdict]:
    verdicts = one.verdicts or ()
    return verdicts if one.sentences is None or not verdicts else [verdicts[n - 1] for n in one.sentences]


def _ground(winner: tuple, loser: tuple) -> tuple[str, str]:
    return next(words for words, own, other in zip(_GROUNDS, winner, loser, strict=True) if own != other)

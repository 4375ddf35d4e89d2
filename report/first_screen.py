"""What the top of the report says: the verdicts, a card for each question, and what is suspect."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from capscope.analyses.finding import QUESTIONS, Finding
from capscope.report.answers import Answer, answers
from capscope.report.cards import Card, answer_card, defects_card
from capscope.report.compare.comparison import Comparison
from capscope.report.compare.side import Side
from capscope.report.evidence import rests_on
from capscope.report.notices import Notice, notices
from capscope.report.reader import Row, RunReader
from capscope.report.relevance import Shape
from capscope.report.style import short_names
from capscope.report.trade_off import Runs, TradeOff, trade_off

_MOST_QUOTED = 4


class FirstScreen(NamedTuple):
    """Each of `verdicts` is the comparison's, with the `basis` that its metric rests on.

    `quoted` has the places of the runs whose text stands beside the photo.
    """

    verdicts: list[Row]
    cards: list[Card]
    trade: TradeOff | None
    unanswered: list[Answer]
    notices: list[Notice]
    quoted: list[int]
    short_names: dict[str, str]


def first_screen(
    readers: Sequence[RunReader],
    sides: Sequence[Side],
    comparison: Comparison | None,
    runs: Runs,
    findings: Mapping[str, Finding],
    shape: Shape,
) -> FirstScreen:
    """`runs` has each run's figures on the images of `shape`."""
    verdicts = comparison.verdicts if comparison else []
    said = dict(zip(QUESTIONS, answers(runs, findings, shape, verdicts), strict=True))
    if shape.kind == "dense":  # the thesis's first question
        said = {"copied": said["copied"]} | said
    of_question = {one["question"]: one for one in verdicts}
    cards = [
        answer_card(answer, runs, shape, of_question.get(question))
        for question, answer in said.items()
        if answer.statements
    ]
    if defects := defects_card(sides, shape):
        cards.insert(len(cards) - bool(said["varied"].statements), defects)
    return FirstScreen(
        [one | {"basis": _basis(findings[one["metric"]], runs, shape)} for one in verdicts],
        cards,
        trade_off(comparison, runs, findings, shape) if comparison else None,
        [answer for answer in said.values() if not answer.statements],
        notices(readers, sides, comparison, {card.finding for card in cards}),
        _quoted(list(runs), cards),
        short_names(list(runs)),
    )


def _quoted(runs: list[str], cards: list[Card]) -> list[int]:
    """Of many runs, those at the two ends of each card."""
    drawn = [sorted(card.bars, key=lambda bar: bar.length) for card in cards if card.bars]
    ends = [bar.place for bars in drawn for bar in (bars[-1], bars[0]) if bar.place is not None]
    return sorted(list(dict.fromkeys([*ends, *range(len(runs))]))[:_MOST_QUOTED])


def _basis(finding: Finding, runs: Runs, shape: Shape) -> str:
    counts = (own[finding.name].image_count for own in runs.values() if finding.name in own)
    # Where a card has words in place of the metric's name, that name would explain nothing.
    name = finding.plain_label or finding.label
    by = f"By {name}, on" if finding.short_label in name else "On"
    return f"{by} {rests_on(counts, finding.of_captions, shape)}"

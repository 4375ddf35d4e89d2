"""The verdicts on an image's captions: on each of their sentences and claims, and on each as a whole."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from PIL.Image import Image

from capscope.formats.records import Caption
from capscope.metrics.spice.graph import SceneTuple
from capscope.metrics.spice.parser import Parser
from capscope.metrics.statements.reading import Statement, read_statements
from capscope.models.judging.asking import Case, Text


class Pictured(NamedTuple):
    """An image whose photo is named by its content. Claims are judged for its `claimed` best captions."""

    photo: str
    open_photo: Callable[[], Image]
    captions: Sequence[Caption]
    claimed: int = 0
    scores_wholes: bool = False


class SentenceVerdict(NamedTuple):
    """`parts` has the judge's probability of each part's text, if it gave one, and whether that is denied."""

    parts: list[tuple[float | None, bool]]
    claims: dict[SceneTuple, float | None]

    @property
    def is_opinion(self) -> bool:
        return not self.parts

    def p_true(self, threshold: float | None) -> float | None:
        """That of its least likely part. A judge leans to yes, so a denial's odds are mirrored about the
        threshold: it is marked only if what it denies would not be.
        """
        pivot = threshold if threshold and threshold < 1 else 0.5
        known = [
            _mirrored(one, pivot) if is_denied else one for one, is_denied in self.parts if one is not None
        ]
        return min(known) if known and len(known) == len(self.parts) else None


class CaptionVerdict(NamedTuple):
    sentences: list[SentenceVerdict]
    vqa_score: float | None
    is_of_box: bool


class Brief:
    """All that is to be asked about some images, and what its answers mean."""

    def __init__(self, images: Sequence[Pictured], parser: Parser) -> None:
        texts = list({caption.text for image in images for caption in image.captions})
        self._images, self._statements = images, dict(zip(texts, read_statements(texts, parser), strict=True))
        self.cases = [
            Case(one.photo, one.open_photo, list(dict.fromkeys(self._texts(one)))) for one in images
        ]

    def verdicts(self, place: int) -> list[CaptionVerdict]:
        """Of the image at that place, once its case is judged."""
        image, given = self._images[place], self.cases[place].verdicts

        def chance(text: Text) -> float | None:
            return one.p_true if (one := given.get(text)) else None

        def of_sentence(statement: Statement, caption: Caption, has_claims: bool) -> SentenceVerdict:
            phrases = _claims(statement) if has_claims else {}
            return SentenceVerdict(
                [(chance(Text(part.text, caption.box)), part.is_denied) for part in statement.parts],
                {claim: chance(Text(phrase, caption.box, True)) for claim, phrase in phrases.items()},
            )

        return [
            CaptionVerdict(
                [of_sentence(one, caption, number < image.claimed) for one in self._statements[caption.text]],
                whole.vqa_score if (whole := given.get(Text(caption.text, caption.box, True))) else None,
                bool(caption.box),
            )
            for number, caption in enumerate(image.captions)
        ]

    def _texts(self, image: Pictured) -> Iterator[Text]:
        for number, caption in enumerate(image.captions):
            for statement in (statements := self._statements[caption.text]):
                yield from (Text(part.text, caption.box) for part in statement.parts)
                phrases = _claims(statement).values() if number < image.claimed else ()
                yield from (Text(phrase, caption.box, True) for phrase in phrases)
            if statements and image.scores_wholes:
                yield Text(caption.text, caption.box, True)


def _claims(statement: Statement) -> dict[SceneTuple, str]:
    """What opinion mentions is not asserted."""
    return statement.claims if statement.parts else {}


def _mirrored(chance: float, pivot: float) -> float:
    holds, fails = (1 - chance) * pivot**2, chance * (1 - pivot) ** 2
    return holds / (holds + fails)

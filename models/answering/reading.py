"""Turns an image's replies into its captions, and into the rows that keep them as they were written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from capscope.base.errors import InputError
from capscope.base.limits import MAX_CAPTION_CHARACTERS
from capscope.formats.answers.parsing import Parsed, parse_answer
from capscope.formats.answers.suspicions import failure_of
from capscope.formats.records import Caption
from capscope.formats.text import plain_text
from capscope.models.answering.records import EMPTY, REFUSAL, AnswerRow, RejectedError, Reply

Size = tuple[int, int]
# "I'm sorry, I can't say who this is, but the photo shows ..." is an answer.
_GOES_ON = re.compile(
    r"\b(?:however|but|though)\W+(?:i can (?:describe|tell|say|see)\b[^.]*[:.]\s+\w"
    r"|(?:it|(?:the|this) (?:image|photo|picture)) (?:shows|depicts|features))",
    re.IGNORECASE,
)


@dataclass
class Description:
    captions: list[Caption] = field(default_factory=list)
    answers: list[AnswerRow] = field(default_factory=list)


@dataclass(frozen=True)
class Reader:
    """`box_format` overrides what a text says of its boxes; `scale` is for those of which it says nothing.

    With `wants_regions`, the phrases of a sentence with boxes are captions too.
    """

    is_raw: bool = False
    box_format: str | None = None
    scale: str | None = None
    wants_regions: bool = False

    def parsed(self, text: str) -> Parsed:
        return parse_answer(
            plain_text(text), "regions" if self.wants_regions else None, has_boxes=bool(self.box_format)
        )

    def read(self, replies: Iterable[Reply], size: Size, shown_size: Size) -> Description:
        """`shown_size` is that of the image as the model was given it."""
        description = Description()
        for reply in replies:
            captions, of_boxes = self._captions(reply, size, reply.frame or shown_size)
            if (length := max(len(one.text) for one in captions)) > MAX_CAPTION_CHARACTERS:
                raise RejectedError(
                    f"an answer has {length:,} characters, past the limit of {MAX_CAPTION_CHARACTERS:,}"
                )
            status = _status(reply, captions)
            if status in (REFUSAL, EMPTY) and not self.is_raw:
                captions = []
            first = len(description.captions) + 1
            description.captions += captions
            description.answers.append(
                {
                    "text": reply.text,
                    "ranks": list(range(first, first + len(captions))),
                    "status": status,
                    "prompt_tokens": reply.prompt_tokens,
                    "completion_tokens": reply.completion_tokens,
                }
                | of_boxes
            )
        return description

    def _captions(self, reply: Reply, size: Size, frame: Size) -> tuple[list[Caption], AnswerRow]:
        """Also returns what the answer's row has to say of its boxes."""
        if self.is_raw:
            return [Caption(plain_text(reply.text), reply.box, reply.score)], {}
        parsed = self.parsed(reply.text)
        corners = [box for _, box in parsed.captions if box]
        if reply.box:  # it is the box that was asked about, whatever others the text holds
            words = ", ".join(dict.fromkeys(text.strip() for text, _ in parsed.captions))
            return [Caption(words, reply.box, reply.score)], {}
        captions = [Caption(text.strip(), None, reply.score) for text, _ in parsed.captions]
        if not (corners or parsed.phrases):
            return captions, {}
        from capscope.formats.answers.placing import phrase_boxes, placed

        box_format = parsed.format_given(self.box_format, self.scale)
        if parsed.phrases:
            return captions, phrase_boxes(parsed.phrases, box_format, size, frame)
        if not box_format:
            raise InputError(
                "the scale of the model's boxes is not known: run again with --replace and --box-format "
                "xyxy-1000 (as Qwen3-VL), xyxy-qwen2.5, or xyxy for pixels"
            )
        boxes, overhanging = placed(corners, box_format, size, frame)
        in_order = iter(boxes)
        captions = [
            one._replace(box=box and next(in_order))
            for one, (_, box) in zip(captions, parsed.captions, strict=True)
        ]
        return captions, {"overhanging_boxes": overhanging}


def _status(reply: Reply, captions: list[Caption]) -> str:
    text = captions[0].text
    if reply.status == REFUSAL or (failure_of(text) == REFUSAL and not _GOES_ON.search(text)):
        return REFUSAL
    return reply.status if any(one.text.strip() or (one.box and not reply.box) for one in captions) else EMPTY

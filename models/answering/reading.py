"""Turns an image's replies into its captions, and into the rows that keep them as they were written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from capscope.formats.answers.grounding import UNKNOWN_SCALE, Corners
from capscope.formats.answers.parsing import parse_answer
from capscope.formats.answers.suspicions import failure_of
from capscope.formats.errors import InputError
from capscope.formats.limits import MAX_CAPTION_CHARACTERS
from capscope.formats.records import Box, Caption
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
    """`box_format` overrides what a text says of its boxes; `scale` is for those of which it says nothing."""

    is_raw: bool = False
    box_format: str | None = None
    scale: str | None = None

    def read(self, replies: Iterable[Reply], size: Size, shown_size: Size) -> Description:
        """`shown_size` is that of the image as the model was given it."""
        description = Description()
        for reply in replies:
            captions = self._captions(reply, size, shown_size)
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
            )
        return description

    def _captions(self, reply: Reply, size: Size, shown_size: Size) -> list[Caption]:
        if self.is_raw:
            return [Caption(plain_text(reply.text), reply.box, reply.score)]
        parsed = parse_answer(plain_text(reply.text))
        if reply.box:  # it is the box that was asked about, whatever others the text holds
            words = ", ".join(dict.fromkeys(text.strip() for text, _ in parsed.captions))
            return [Caption(words, reply.box, reply.score)]
        return [
            Caption(text.strip(), box and self._placed(box, parsed.box_format, size, shown_size), reply.score)
            for text, box in parsed.captions
        ]

    def _placed(self, corners: Corners, stated: str | None, size: Size, shown_size: Size) -> Box:
        import numpy as np

        from capscope.formats.geometry.boxes import clipped, to_xywh

        if not (box_format := self.box_format or (self.scale if stated == UNKNOWN_SCALE else stated)):
            raise InputError(
                "the scale of the model's `bbox_2d` is not known: run again with --replace and --box-format "
                "xyxy-1000 (as Qwen3-VL), xyxy-qwen2.5, or xyxy for pixels"
            )
        shown = to_xywh(np.array([corners]), box_format, shown_size, max(shown_size))
        return Box(*clipped(shown * np.tile(np.divide(size, shown_size), 2), size)[0].tolist())


def _status(reply: Reply, captions: list[Caption]) -> str:
    text = captions[0].text
    if reply.status == REFUSAL or (failure_of(text) == REFUSAL and not _GOES_ON.search(text)):
        return REFUSAL
    return reply.status if any(one.text.strip() or (one.box and not reply.box) for one in captions) else EMPTY

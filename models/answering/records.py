"""What a model that writes text is asked, and what it answers."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from capscope.formats.records import Box

if TYPE_CHECKING:
    from PIL.Image import Image

COMPLETE, CUT_OFF, REFUSAL, EMPTY = "complete", "cut_off", "refusal", "empty"


@dataclass(frozen=True)
class Question:
    """One request. `photo` is the hash of a file, and `key` tells apart the questions about it.

    `jpeg` is the image as its file encodes it, where that can be sent. Without a `prompt`, it is the model's.
    """

    photo: str
    key: str
    image: "Image | None" = field(default=None, compare=False)
    jpeg: bytes | None = field(default=None, compare=False)
    prompt: str = field(default="", compare=False)


class Reply(NamedTuple):
    """A text as it was written. Only a user's function gives a box or a score beside it.

    `frame` is the size at which the model saw the image, if it is known that it writes pixels of that.
    `chances` are tokens that its answer might have begun with, each with its log-probability.
    """

    text: str
    status: str = COMPLETE
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    box: Box | None = None
    score: float | None = None
    frame: tuple[int, int] | None = None
    chances: list[tuple[str, float]] | None = None


def plain_token(token: str) -> str:
    """Some servers show a token's leading space as the tokeniser spells it."""
    return token.strip(" \n\t*_\"'.,Ġ▁")


class RejectedError(Exception):
    """The model cannot be asked about this image, though it can about others. Trying again cannot help."""


Answered = tuple[Question, list[Reply] | Exception]
AnswerRow = dict[str, Any]
BLIND = Question("no-image", "")

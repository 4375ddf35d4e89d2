"""What the models that take a prompt have in common, whether they run here or on a server."""

import json
from contextlib import suppress
from dataclasses import field
from typing import TYPE_CHECKING, Any

from capscope.base.errors import InputError
from capscope.base.options import option
from capscope.base.storage import hash_value
from capscope.formats.answers.reasoning import may_reason
from capscope.formats.geometry.qwen_frame import QWEN
from capscope.formats.records import Caption
from capscope.models.answering import prompts
from capscope.models.answering.reading import Reader, Size
from capscope.models.answering.records import Question
from capscope.models.backends.writer import Writer

if TYPE_CHECKING:
    from PIL.Image import Image

    from capscope.models.answering.review import Review

# Hosted services refuse large requests, and some models spend a token on every 28 x 28 pixels.
_LONGER_SIDE = 2048
_SCALES = {"qwen25": QWEN, "qwen3": "xyxy-1000"}
_TOKENS_TO_REASON = 4096


class Prompted(Writer):
    """`family` names the kind of model, which decides the named prompts and the scale of its boxes."""

    prompt: str | None = option(
        None,
        "What to ask: short (the default), detailed, regions, or your own text. With --from, {caption} in it "
        "is the present caption.",
        metavar="NAME|TEXT",
    )
    max_tokens: int | None = option(
        None, "The longest answer. By default 128 to 1,024, by the prompt.", ge=1, le=200_000
    )
    temperature: float | None = option(
        None, "Above 0 the model samples. By default 0, or 1 with --samples.", ge=0, le=5
    )
    samples: int = option(1, "Answers to sample for each image or region.", ge=1, le=100)
    seed: int = option(0, "The seed of sampling.")
    model_revision: str | None = option(
        None, "A hub model's branch, tag or commit; or your label for a server's weights.", metavar="NAME"
    )
    image_size: int | None = option(None, "Longer side to which larger images are shrunk.")
    model_options: dict[str, Any] = field(default_factory=dict)
    family: str = field(default="")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.spec.strip():
            raise InputError("name the model after the colon, as in hf:NAME or openai:NAME")
        if self.samples > 1 and self.temperature == 0:
            raise InputError("--samples needs a --temperature above 0, or the answers would all be the same")
        if self.regions and self._prompt_name == prompts.REGIONS:
            raise InputError(
                "--prompt regions has the model find boxes, and --regions gives it some: choose one"
            )

    @property
    def text(self) -> str:
        """The prompt as it is sent."""
        name = self._prompt_name
        return prompts.named_prompt(name, self.family) if name else self.prompt or ""

    @property
    def takes_caption(self) -> bool:
        return prompts.CAPTION in self.text

    def prompt_with(self, caption: str) -> str:
        text = self.text.replace(prompts.CAPTION, prompts.as_text(caption, self.special_tokens()))
        return text or " " * self.takes_caption  # a question without a prompt would get the model's

    def special_tokens(self) -> list[str]:
        """Its own, where they are known."""
        return []

    @property
    def token_limit(self) -> int:
        return self.max_tokens or prompts.MAX_TOKENS[self._prompt_name or prompts.DETAILED]

    @property
    def heat(self) -> float:
        return float(self.samples > 1) if self.temperature is None else self.temperature

    @property
    def extras(self) -> dict[str, Any]:
        """Those of `--model-option`. A value that is JSON is read as such."""
        return {name: _as_json_value(value) for name, value in self.model_options.items()}

    def decoding(self) -> dict[str, Any]:
        """The settings that decide the answer to a prompt."""
        sampled = {"seed": self.seed} if self.heat else {}
        extras = {"model_options": self.extras} if self.model_options else {}
        size = self.image_size or _LONGER_SIDE
        return (
            {"max_tokens": self.token_limit, "temperature": self.heat, "image_size": size} | sampled | extras
        )

    def settings(self) -> dict[str, Any]:
        return {"prompt": self.text, "samples": self.samples} | self.decoding() | super().settings()

    def journal_key(self) -> str:
        decoding = self.outward(self.decoding())
        return hash_value([type(self).__name__, self.version, self.identity(), self.text, decoding])

    def askings(self) -> list[Any]:
        return list(range(self.samples))

    def seed_of(self, question: Question) -> int:
        """One seed for all would favour the same words in every image. llama.cpp takes 32 bits."""
        return int(hash_value([self.seed, question.key]), 16) % 2**31

    def shown_size(self, size: Size) -> Size:
        scale = min(1, (self.image_size or _LONGER_SIDE) / max(size))
        return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))

    def cure_for_reasoning(self) -> str:
        return f"raise the limit with --max-tokens {max(_TOKENS_TO_REASON, 4 * self.token_limit)}"

    def box_scale(self) -> str | None:
        """Of a `bbox_2d`, which says nothing of its own."""
        return next((one for key, one in _SCALES.items() if key in prompts.letters_of(self.family)), None)

    def reader(self) -> Reader:
        return Reader(self.raw, self.box_format, self.box_scale(), self._prompt_name == prompts.REGIONS)

    def review(self) -> "Review":
        from capscope.models.answering.review import Review

        cure = self.cure_for_reasoning() if may_reason(self.spec) else None
        return Review(self.reader(), samples=self.samples, cure_for_reasoning=cure)

    def caption(self, images: list["Image"]) -> list[list[Caption]]:
        from capscope.models.answering.describing import Photo, describe

        found: dict[int, Any] = {}
        describe(self, map(Photo, range(len(images)), images), lambda n, _, one: found.update({n: one}))
        if failed := [one for one in found.values() if isinstance(one, Exception)]:
            raise failed[0]
        return [found[number].captions for number in range(len(images))]

    @property
    def _prompt_name(self) -> str | None:
        name = prompts.SHORT if self.prompt is None else self.prompt.strip().lower()
        return name if name in prompts.NAMES else None


def _as_json_value(value: Any) -> Any:
    with suppress(ValueError, TypeError):
        return json.loads(value.lower() if value in ("True", "False") else value)
    return value

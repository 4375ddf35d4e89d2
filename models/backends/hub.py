"""An image-text-to-text model of transformers, named as `hf:NAME` or `hf:FOLDER`."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import field
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from capscope.base.errors import InputError
from capscope.base.hardware import Gpu, gpus_needed, has_bfloat16, usable_gpus
from capscope.base.options import dicts_in, option
from capscope.models.answering import prompts
from capscope.models.answering.converted import refuse_original
from capscope.models.answering.hub_files import HubFiles, require_extra
from capscope.models.answering.journal import Journal
from capscope.models.answering.records import Answered, Question, RejectedError, Reply
from capscope.models.backends.prompted import Prompted

if TYPE_CHECKING:
    from capscope.base.fetching import Listener

_UNPROMPTED_TYPES = ("blip", "blip-2", "git", "vision-encoder-decoder")
_OVERFLOW_FLOAT16 = ("gemma2", "gemma3", "glm4")
_BATCH_SIZES = {"cpu": 8, "cuda": 32}
_WORKING_BYTES = 3 * 2**30  # the libraries, and a batch's activations
_WEIGHTS_PER_CPU_SECOND = 2e7


class Hub(Prompted):
    """`--model-option` sets options of the model's image processor, and `enable_thinking` of its template."""

    beams: int | None = option(None, "Width of the beam search; 1 is greedy.")
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = option(
        "auto",
        "A hub model's precision. auto is float32 on a CPU, and 16 bits on most GPUs.",
    )
    images_per_batch: int | None = option(
        None,
        "Images that a hub model takes at once. By default 8, or 32 on a GPU.",
        flag="--batch-size",
        ge=1,
    )
    trust_remote_code: bool = option(False, "Run the Python code that comes with a hub model.")
    commit: str | None = field(default=None)
    weight_count: int = field(default=0)
    overflows_float16: bool = field(default=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.heat and (self.beams or 1) > 1:
            raise InputError("--beams and sampling do not go together")

    @property
    def files(self) -> HubFiles:
        return HubFiles(self.spec, self.commit)

    def prepare(self, listener: "Listener") -> None:
        require_extra("hub", "transformers", "--model hf:")
        refuse_original(self.spec)
        self.commit = HubFiles.find(self.spec, self.model_revision).commit
        refuse_original(self.spec, config := self.files.config(), trusts_code=self.trust_remote_code)
        (size, is_at_hand), kind = self.files.weight_bytes(), str(config.get("model_type"))
        kinds = (str(part.get("model_type")) for part in dicts_in(config))  # PaliGemma 2 holds a Gemma 2
        self.overflows_float16 = any(one.startswith(_OVERFLOW_FLOAT16) for one in kinds)
        self.family = prompts.UNPROMPTED if kind in _UNPROMPTED_TYPES else kind
        self.weight_count = size // (4 if config.get("dtype", config.get("torch_dtype")) == "float32" else 2)
        self.seconds_per_image = len(self.askings()) * self.weight_count / _WEIGHTS_PER_CPU_SECOND
        self.seconds_per_image *= self.most_regions if self.regions else 1
        self.settings()  # refuses a prompt that this model lacks
        if not is_at_hand:
            listener.say(
                f"{self.spec} ({size / 1e9:.2f} GB) is downloaded from the hub when it is first loaded."
            )
        super().prepare(listener)

    def identity(self) -> str:
        return self.files.identity()

    def decoding(self) -> dict[str, Any]:
        own = {"beams": self.beams or 1, "dtype": self.dtype} | (
            {"commit": self.commit} if self.commit else {}
        )
        return super().decoding() | own | ({"trust_remote_code": True} if self.trust_remote_code else {})

    def askings(self) -> list[Any]:
        traits = self._generator.traits() if hasattr(self, "_generator") else []
        return [[sample, *traits] if traits else sample for sample in super().askings()]

    def cure_for_reasoning(self) -> str:
        switch = ", or leave out --model-option enable_thinking" * bool(self.extras.get("enable_thinking"))
        return super().cure_for_reasoning() + switch

    def dtype_on(self, gpus: Sequence[Gpu]) -> str:
        """Most CPUs are slower in 16 bits than in 32."""
        if self.dtype != "auto":
            return self.dtype
        if gpus and has_bfloat16(gpus):
            return "bfloat16"
        return "float16" if gpus and not self.overflows_float16 else "float32"

    def memory_bytes(self, *, on_gpu: bool) -> int:
        """Where the GPUs are another machine's, they are taken to be recent."""
        return self._bytes_on((usable_gpus(None) or [Gpu(0, has_bfloat16=True)]) if on_gpu else [])

    def check_device(self, device: str | None) -> None:
        if device == "cuda":
            usable_gpus(device)

    def load(self, device: str | None) -> None:
        import torch

        from capscope.base.gpu_probe import gpus_of
        from capscope.models.answering.generator import Generator
        from capscope.models.device import find_device

        gpus = gpus_of(place := find_device(device))
        self.batch_size = self.images_per_batch or _BATCH_SIZES[place.type]
        has_several = bool(gpus) and torch.cuda.device_count() > 1
        self._generator = Generator(
            self.files,
            self.text,
            place,
            getattr(torch, self.dtype_on(gpus)),
            spans_gpus=has_several and gpus_needed(gpus, self._bytes_on(gpus)) > 1,
            trust_remote_code=self.trust_remote_code,
            options=self.extras,
        )
        if self.takes_caption and not self._generator.inputs.has_template:
            self.batch_size = 1  # such a model may not know padding before a prompt
        super().load(device)

    def special_tokens(self) -> list[str]:
        tokenizer = self._generator.inputs.tokenizer
        return [
            *tokenizer.all_special_tokens,
            *(one for one in tokenizer.get_added_vocab() if one[0] in "<["),
        ]

    def ask(self, questions: Iterator[Question], journal: Journal) -> Generator[Answered, None, None]:
        while batch := list(islice(questions, self.batch_size)):
            answered = list(zip(batch, self._replies(batch), strict=True))
            for question, reply in answered:
                if isinstance(reply, Reply):
                    journal.keep(question, reply)
            yield from ((question, [one] if isinstance(one, Reply) else one) for question, one in answered)

    def _bytes_on(self, gpus: Sequence[Gpu]) -> int:
        return self.weight_count * (4 if self.dtype_on(gpus) == "float32" else 2) + _WORKING_BYTES

    def _replies(self, batch: list[Question]) -> list[Reply | RejectedError]:
        """A batch that fails is halved. If the GPU had no room for it, so are those after it."""
        import torch

        from capscope.models.answering.generator import Decoding, UnfitImageError

        images, half = [question.image for question in batch if question.image], len(batch) // 2
        decoding = Decoding(self.token_limit, self.heat, self.beams or 1)
        try:
            own = [question.prompt for question in batch if question.prompt]
            return [*self._generator.generate(images, decoding, list(map(self.seed_of, batch)), own)]
        except UnfitImageError as error:
            if not half:
                return [RejectedError(f"the model does not take this image: {error}")]
        except torch.OutOfMemoryError:
            if not half:
                raise
            self.batch_size = half
        return self._replies(batch[:half]) + self._replies(batch[half:])

"""An image-text-to-text model of transformers, named as `hf:NAME` or `hf:FOLDER`."""

from collections.abc import Generator, Iterator
from dataclasses import field
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from capscope.formats.errors import InputError
from capscope.formats.options import option
from capscope.models.answering import prompts
from capscope.models.answering.hub_files import HubFiles, require_extra
from capscope.models.answering.journal import Journal
from capscope.models.answering.records import Answered, Question, Reply
from capscope.models.backends.prompted import Prompted

if TYPE_CHECKING:
    from capscope.formats.downloads.fetching import Listener

_UNPROMPTED_TYPES = ("blip", "blip-2", "git", "vision-encoder-decoder")
_BATCH_SIZES = {"cpu": 8, "cuda": 32}
_WORKING_BYTES = 3 * 2**30  # the libraries, and a batch's activations
_WEIGHTS_PER_CPU_SECOND = 2e7


class Hub(Prompted):
    """`--model-option` sets options of the model's image processor."""

    beams: int | None = option(None, "Width of the beam search; 1 is greedy.")
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = option(
        "auto", "A hub model's precision. auto is float32 on a CPU, and 16 bits on a GPU."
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

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.heat and (self.beams or 1) > 1:
            raise InputError("--beams and sampling do not go together")

    @property
    def files(self) -> HubFiles:
        return HubFiles(self.spec, self.commit)

    def prepare(self, listener: "Listener") -> None:
        require_extra("hub", "transformers", "--model hf:")
        self.commit = HubFiles.find(self.spec, self.model_revision).commit
        config, (size, is_at_hand) = self.files.config(), self.files.weight_bytes()
        kind = str(config.get("model_type"))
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

    def memory_bytes(self, *, on_gpu: bool) -> int:
        is_wide = self.dtype == "float32" or (self.dtype == "auto" and not on_gpu)
        return self.weight_count * (4 if is_wide else 2) + _WORKING_BYTES

    def check_device(self, device: str | None) -> None:
        if device == "cuda":
            from capscope.models.device import find_device

            find_device(device)

    def load(self, device: str | None) -> None:
        import torch

        from capscope.models.answering.generator import Generator, choose_dtype
        from capscope.models.device import find_device, gpus_needed

        place = find_device(device)
        self.batch_size = self.images_per_batch or _BATCH_SIZES[place.type]
        spans_gpus = place.type == "cuda" and torch.cuda.device_count() > 1
        self._generator = Generator(
            self.files,
            place,
            choose_dtype(self.dtype, place),
            spans_gpus=spans_gpus and gpus_needed(self.memory_bytes(on_gpu=True)) > 1,
            trust_remote_code=self.trust_remote_code,
            image_options=self.extras,
        )
        super().load(device)

    def ask(self, questions: Iterator[Question], journal: Journal) -> Generator[Answered, None, None]:
        while batch := list(islice(questions, self.batch_size)):
            replies = self._replies(batch)
            for question, reply in zip(batch, replies, strict=True):
                journal.keep(question, reply)
            yield from ((question, [reply]) for question, reply in zip(batch, replies, strict=True))

    def _replies(self, batch: list[Question]) -> list[Reply]:
        """A batch that the GPU has no room for is halved, and so are those after it."""
        import torch

        from capscope.models.answering.generator import Decoding

        images = [question.image for question in batch if question.image]
        decoding = Decoding(self.token_limit, self.heat, self.beams or 1)
        try:
            return self._generator.generate(images, self.text, decoding, list(map(self.seed_of, batch)))
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise
        self.batch_size = half = len(batch) // 2
        return self._replies(batch[:half]) + self._replies(batch[half:])

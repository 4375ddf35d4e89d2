"""Runs an image-text-to-text model of transformers on a batch of images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from PIL.Image import Image

from capscope.base.errors import InputError
from capscope.formats.answers.grounding import find_regions
from capscope.formats.answers.reasoning import has_thought_tag
from capscope.models.answering.hub_files import HubFiles, loading, quiet_transformers
from capscope.models.answering.model_inputs import ModelInputs
from capscope.models.answering.records import COMPLETE, CUT_OFF, Reply

_WRITES_PIXELS = "qwen2_5_vl"


class UnfitImageError(ValueError):
    """The model's processor does not take one of a batch's images."""


@dataclass(frozen=True)
class Decoding:
    max_tokens: int
    temperature: float = 0
    beams: int = 1


class Generator:
    def __init__(
        self,
        files: HubFiles,
        prompt: str,
        device: torch.device,
        dtype: torch.dtype,
        *,
        spans_gpus: bool = False,
        trust_remote_code: bool = False,
        options: Mapping[str, Any] = {},
    ) -> None:
        transformers = quiet_transformers()
        source = {"revision": files.commit, "trust_remote_code": trust_remote_code}
        with loading(files.name):
            config = transformers.AutoConfig.from_pretrained(files.name, **source)
            model_class = _model_class(config, files.name)
            self.inputs = ModelInputs(files, config, prompt, source, options)
            self.model, report = model_class.from_pretrained(
                files.name,
                dtype=dtype,
                device_map="auto" if spans_gpus else None,
                output_loading_info=True,
                **source,
            )
            if absent := sorted(report["missing_keys"]):  # transformers would fill them with noise
                raise ValueError(f"its files lack {len(absent)} of its weights, such as {absent[0]}")
            if not spans_gpus:
                self.model.to(device)
        stops = self.model.generation_config.eos_token_id
        tokenizer = self.inputs.tokenizer
        ends = {*(stops if isinstance(stops, list) else [stops]), tokenizer.eos_token_id}
        self._ends = (ends | {getattr(tokenizer, "sep_token_id", None), tokenizer.pad_token_id}) - {None}
        self._writes_pixels = config.model_type == _WRITES_PIXELS

    def traits(self) -> list[str]:
        """What decides an answer and shows only once the model is loaded. Most have none on a CPU."""
        thinks = self.inputs.may_think or self.inputs.open_tag
        found = {
            str(self.model.dtype): self.model.dtype != torch.float32,
            "thinks": thinks,
            "frame": self._writes_pixels,
        }
        return [trait for trait, holds in found.items() if holds]

    def prepared(self, images: Sequence[Image], prompts: Sequence[str] = ()) -> Any:
        try:
            return self.inputs.of(images, prompts).to(self.model.device, self.model.dtype)
        except ValueError as error:
            raise UnfitImageError(" ".join(str(error).split())[:300]) from error

    def refuse_length(self, length: int) -> None:
        longest = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        if longest and length > longest:
            raise UnfitImageError(f"a question takes {length:,} tokens, and it reads {longest:,}")

    def overflow(self, role: str) -> InputError:
        kind = str(self.model.dtype).removeprefix("torch.")
        cure = "its weights are damaged" if kind == "float32" else "pass --dtype float32"
        return InputError(f"the {role}'s scores are not numbers in {kind}: {cure}")

    @torch.inference_mode()
    def generate(
        self, images: Sequence[Image], decoding: Decoding, seeds: Sequence[int], prompts: Sequence[str] = ()
    ) -> list[Reply]:
        """Each image has its own seed, so that what is sampled does not depend on the batch."""
        inputs, chooser = self.prepared(images, prompts), _Chooser(decoding.temperature, seeds)
        if prompts:
            self.refuse_length(inputs["input_ids"].shape[1] + decoding.max_tokens)
        written = self.model.generate(
            **inputs,
            max_new_tokens=decoding.max_tokens,
            do_sample=False,
            num_beams=decoding.beams,
            num_return_sequences=1,
            forced_eos_token_id=None,  # it would hide that a text was cut off
            logits_processor=[chooser],
        )
        if chooser.has_overflowed:
            raise self.overflow("model")
        mask = inputs.get("attention_mask")
        counts = [None] * len(images) if mask is None else mask.sum(1).tolist()
        replies = list(map(self._reply, written[:, chooser.prompt_length :].tolist(), counts))
        if not self._writes_pixels:
            return replies
        frames = (inputs["image_grid_thw"][:, [2, 1]] * self.inputs.image_processor.patch_size).tolist()
        return [reply._replace(frame=tuple(frame)) for reply, frame in zip(replies, frames, strict=True)]

    def _reply(self, tokens: list[int], prompt_tokens: int | None) -> Reply:
        end = next((place for place, token in enumerate(tokens) if token in self._ends), None)
        text = self.inputs.tokenizer.decode(tokens[:end])
        if find_regions(text) is None and not has_thought_tag(text):  # either may be in special tokens
            text = self.inputs.tokenizer.decode(tokens[:end], skip_special_tokens=True)
        text = self.inputs.open_tag + text
        if end is None:
            return Reply(text.strip(), CUT_OFF, prompt_tokens, len(tokens))
        return Reply(text.strip(), COMPLETE, prompt_tokens, end + 1)


class _Chooser:
    """Adds Gumbel noise, after which the greedy choice is a sample. It also sees where the prompt ends in
    the output, which differs from one architecture to the next, and whether the model's numbers overflow.
    """

    def __init__(self, temperature: float, seeds: Sequence[int]) -> None:
        self._temperature, self._seeds = temperature, seeds
        self._sources: list[torch.Generator] = []
        self.prompt_length: int | None = None
        self.has_overflowed: torch.Tensor | bool = False  # a tensor, so that no step waits for the GPU

    def __call__(self, written: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if self.prompt_length is None:
            self.prompt_length = written.shape[1]
            self._sources = [torch.Generator(scores.device).manual_seed(seed) for seed in self._seeds]
        self.has_overflowed = scores.isnan().any() | self.has_overflowed
        if not self._temperature:
            return scores
        noise = torch.stack(
            [torch.empty_like(scores[0]).exponential_(generator=one) for one in self._sources]
        )
        return scores / self._temperature - noise.clamp(min=1e-30).log()


def _model_class(config: Any, name: str) -> Any:
    transformers, own = quiet_transformers(), getattr(config, "auto_map", {})
    if (
        type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        or "AutoModelForImageTextToText" in own
    ):
        return transformers.AutoModelForImageTextToText
    if "AutoModelForCausalLM" in own:  # as most models with code of their own declare themselves
        return transformers.AutoModelForCausalLM
    raise InputError(f"{name} is a {config.model_type} model, which does not turn images into text")

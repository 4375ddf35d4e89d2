"""Runs an image-text-to-text model of transformers on a batch of images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from PIL.Image import Image

from capscope.formats.answers.grounding import find_regions
from capscope.formats.errors import InputError
from capscope.models.answering.hub_files import HubFiles, loading, quiet_transformers
from capscope.models.answering.records import COMPLETE, CUT_OFF, Reply


@dataclass(frozen=True)
class Decoding:
    max_tokens: int
    temperature: float = 0
    beams: int = 1


def choose_dtype(name: str, device: torch.device) -> torch.dtype:
    """Most CPUs are slower in 16 bits than in 32."""
    if name != "auto":
        return getattr(torch, name)
    if device.type == "cpu":
        return torch.float32
    return torch.bfloat16 if torch.cuda.get_device_capability(device) >= (8, 0) else torch.float16


class Generator:
    def __init__(
        self,
        files: HubFiles,
        device: torch.device,
        dtype: torch.dtype,
        *,
        spans_gpus: bool = False,
        trust_remote_code: bool = False,
        image_options: Mapping[str, Any] = {},
    ) -> None:
        transformers = quiet_transformers()
        source = {"revision": files.commit, "trust_remote_code": trust_remote_code}
        with loading(files.name):
            config = transformers.AutoConfig.from_pretrained(files.name, **source)
            self._load_processor(files.name, source, image_options)
            self.model, report = _model_class(config, files.name).from_pretrained(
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
        tokenizer = self._tokenizer
        ends = {*(stops if isinstance(stops, list) else [stops]), tokenizer.eos_token_id}
        self._ends = (ends | {getattr(tokenizer, "sep_token_id", None), tokenizer.pad_token_id}) - {None}

    @torch.inference_mode()
    def generate(
        self, images: Sequence[Image], prompt: str, decoding: Decoding, seeds: Sequence[int]
    ) -> list[Reply]:
        """Each image has its own seed, so that what is sampled does not depend on the batch."""
        inputs = self._inputs(list(images), prompt).to(self.model.device, self.model.dtype)
        chooser = _Chooser(decoding.temperature, seeds)
        written = self.model.generate(
            **inputs,
            max_new_tokens=decoding.max_tokens,
            do_sample=False,
            num_beams=decoding.beams,
            num_return_sequences=1,
            forced_eos_token_id=None,  # it would hide that a text was cut off
            logits_processor=[chooser],
        )
        mask = inputs.get("attention_mask")
        counts = [None] * len(images) if mask is None else mask.sum(1).tolist()
        return list(map(self._reply, written[:, chooser.prompt_length :].tolist(), counts))

    def _load_processor(self, name: str, source: dict[str, Any], options: Mapping[str, Any]) -> None:
        transformers = quiet_transformers()
        self._processor = transformers.AutoProcessor.from_pretrained(name, **source, **options)
        if isinstance(self._processor, transformers.ProcessorMixin):
            self._tokenizer, self._images = self._processor.tokenizer, self._processor.image_processor
        else:  # a vision-encoder-decoder may have its two halves and no processor
            self._processor, self._tokenizer = (
                None,
                transformers.AutoTokenizer.from_pretrained(name, **source),
            )
            self._images = transformers.AutoImageProcessor.from_pretrained(name, **source, **options)
        known = {*getattr(self._images.valid_kwargs, "__annotations__", ()), *vars(self._images)}
        if unknown := sorted(options.keys() - known):
            listed = ", ".join(sorted(one for one in known if not one.startswith("_")))
            raise InputError(f"the image processor of {name} has no option {unknown[0]}; it has {listed}")
        if self._tokenizer.pad_token is None:
            self._tokenizer.pad_token = self._tokenizer.eos_token

    def _inputs(self, images: list[Image], prompt: str) -> Any:
        config, processor = self.model.config, self._processor
        self._tokenizer.padding_side = "right" if config.is_encoder_decoder else "left"
        if processor is None or config.model_type == "vision-encoder-decoder":
            if prompt:
                raise InputError("this model takes no prompt")
            return self._images(images, return_tensors="pt")
        if prompt and processor.chat_template:
            parts = [[{"type": "image", "image": one}, {"type": "text", "text": prompt}] for one in images]
            return processor.apply_chat_template(
                [[{"role": "user", "content": content}] for content in parts],
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
                processor_kwargs={"padding": True},
            )
        text = {"text": [prompt] * len(images), "padding": True} if prompt else {}
        inputs = processor(images=images, return_tensors="pt", **text)
        if prompt and config.model_type == "git":  # its tokeniser closes the text that it should continue
            inputs.update({name: inputs[name][:, :-1] for name in ("input_ids", "attention_mask")})
        return inputs

    def _reply(self, tokens: list[int], prompt_tokens: int | None) -> Reply:
        end = next((place for place, token in enumerate(tokens) if token in self._ends), None)
        text = self._tokenizer.decode(tokens[:end])
        if find_regions(text) is None:  # boxes are written in special tokens
            text = self._tokenizer.decode(tokens[:end], skip_special_tokens=True)
        if end is None:
            return Reply(text.strip(), CUT_OFF, prompt_tokens, len(tokens))
        return Reply(text.strip(), COMPLETE, prompt_tokens, end + 1)


class _Chooser:
    """Adds Gumbel noise, after which the greedy choice is a sample. It also sees where the prompt ends in
    the output, which differs from one architecture to the next.
    """

    def __init__(self, temperature: float, seeds: Sequence[int]) -> None:
        self._temperature, self._seeds = temperature, seeds
        self._sources: list[torch.Generator] = []
        self.prompt_length: int | None = None

    def __call__(self, written: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if self.prompt_length is None:
            self.prompt_length = written.shape[1]
            self._sources = [torch.Generator(scores.device).manual_seed(seed) for seed in self._seeds]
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

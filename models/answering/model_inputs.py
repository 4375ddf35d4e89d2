"""Turns images and a prompt into the inputs of an image-text-to-text model of transformers."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from PIL import Image

from capscope.base.errors import InputError
from capscope.formats.answers.reasoning import tag_left_open
from capscope.models.answering.hub_files import HubFiles, quiet_transformers

THINKING = "enable_thinking"
_PLAIN_SIZE = (224, 224)


class ModelInputs:
    """For one prompt, which has been tried on a plain image: a later ValueError is of a photo.

    `open_tag` is the tag by which the prompt begins the model's reasoning, if it does.
    """

    def __init__(
        self, files: HubFiles, config: Any, prompt: str, source: dict[str, Any], options: Mapping[str, Any]
    ) -> None:
        self._config, self._prompt, self._name = config, prompt, files.name
        self._load_processor(source, {name: one for name, one in options.items() if name != THINKING})
        self._template = (prompt and getattr(self._processor, "chat_template", None)) or None
        self.may_think = THINKING in str(self._template)
        if options.get(THINKING) and not self.may_think:
            raise InputError(f"the chat template of {files.name} has no option {THINKING}")
        self._switches = {THINKING: bool(options.get(THINKING))} if self.may_think else {}
        plain = Image.new("RGB", _PLAIN_SIZE, "grey")
        self._image_token = self._image_token_to_add(plain)
        try:
            self.of([plain, plain])
        except ValueError as error:
            reason = " ".join(str(error).split())[:300]
            raise InputError(f"the model {files.name} does not take this --prompt: {reason}") from error
        self.open_tag = tag_left_open(self.rendered(prompt)) if self._template else ""

    @property
    def has_template(self) -> bool:
        return bool(self._template)

    def rendered(self, prompt: str) -> str:
        """By the chat template, with a placeholder for the image."""
        return str(self._chat([Image.new("RGB", (1, 1))], [prompt])[0])

    def of(self, images: Sequence[Image.Image], prompts: Sequence[str] = ()) -> Any:
        """`prompts` give each image another than its own."""
        config, processor, prompt = self._config, self._processor, self._prompt
        prompts = list(prompts) or [prompt] * len(images)
        self.tokenizer.padding_side = "right" if config.is_encoder_decoder else "left"
        if processor is None or config.model_type == "vision-encoder-decoder":
            if prompt:
                raise ValueError("it takes none")
            return self.image_processor(list(images), return_tensors="pt")
        if self._template:
            as_tensors = {"tokenize": True, "return_dict": True, "return_tensors": "pt"}
            return self._chat(images, prompts, **as_tensors, processor_kwargs={"padding": True})
        if self._image_token is not None:
            texts = [self._image_token + one for one in prompts]
            return processor(images=[[one] for one in images], text=texts, padding=True, return_tensors="pt")
        text = {"text": prompts, "padding": True} if prompt else {}
        inputs = processor(images=list(images), return_tensors="pt", **text)
        if prompt and config.model_type == "git":  # its tokeniser closes the text that it should continue
            inputs.update({name: inputs[name][:, :-1] for name in ("input_ids", "attention_mask")})
        return inputs

    def _chat(self, images: Sequence[Image.Image], prompts: Sequence[str], **options: Any) -> Any:
        pairs = zip(images, prompts, strict=True)
        parts = [[{"type": "image", "image": one}, {"type": "text", "text": text}] for one, text in pairs]
        chats = [[{"role": "user", "content": content}] for content in parts]
        return self._processor.apply_chat_template(
            chats, add_generation_prompt=True, **self._switches, **options
        )

    def _image_token_to_add(self, plain: Image.Image) -> str | None:
        """PaliGemma's processor and Florence-2's add it themselves, and Gemma 3's and LLaVA's do not."""
        token = str(getattr(self._processor, "image_token", None) or "")
        if self._template or not (token and self._prompt):
            return None
        if token in self._prompt:
            return ""
        with suppress(ValueError):
            inputs = self._processor(images=[plain], text=[self._prompt], return_tensors="pt")
            if self.tokenizer.convert_tokens_to_ids(token) in inputs["input_ids"][0].tolist():
                return None
        return token

    def _load_processor(self, source: dict[str, Any], options: Mapping[str, Any]) -> None:
        transformers, name = quiet_transformers(), self._name
        self._processor = transformers.AutoProcessor.from_pretrained(name, **source, **options)
        if isinstance(self._processor, transformers.ProcessorMixin):
            self.tokenizer, self.image_processor = self._processor.tokenizer, self._processor.image_processor
        else:  # a vision-encoder-decoder may have its two halves and no processor
            self._processor, self.tokenizer = None, transformers.AutoTokenizer.from_pretrained(name, **source)
            self.image_processor = transformers.AutoImageProcessor.from_pretrained(name, **source, **options)
        known = {
            *getattr(self.image_processor.valid_kwargs, "__annotations__", ()),
            *vars(self.image_processor),
        }
        if unknown := sorted(options.keys() - known):
            listed = ", ".join(sorted(one for one in known if not one.startswith("_")))
            raise InputError(f"the image processor of {name} has no option {unknown[0]}; it has {listed}")
        if self.tokenizer.pad_token is None:
            self.tokenizer.pad_token = self.tokenizer.eos_token

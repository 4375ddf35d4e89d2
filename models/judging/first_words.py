"""How a model of transformers would begin its answers to many questions about a few images.

An image is encoded once, and its questions go on from the cache of what they share.
"""

import copy
from collections.abc import Iterator, Sequence

import torch
from PIL import Image

from capscope.base.wording import has_word
from capscope.models.answering.generator import Generator
from capscope.models.answering.prompts import as_text
from capscope.models.answering.records import Reply

_SPELLINGS = [f"{space}{word}" for word in ("Yes", "yes", "YES", "No", "no", "NO") for space in ("", " ")]
_MOST_STEPS = 6  # some models put a marker or a space before their first word
_LIKELIEST_KEPT = 3
_TRIAL = [["Is it round?", "Is this picture darker in its middle than at its edge?"], ["Is it a dog?"]]
_KNOWN_TO_SHARE = ("idefics3", "smolvlm")
_TOLERANCES = {4: 1e-3, 2: 5e-2}  # of the logits' spread, by the bytes of a number


class FirstWords:
    """`most_tokens` limits a pass, in which each question counts with all that it attends to."""

    def __init__(self, generator: Generator, most_tokens: int) -> None:
        self._model, self._inputs, self._most_tokens = generator.model, generator.inputs, most_tokens
        self._generator, self._tokenizer = generator, self._inputs.tokenizer
        spelt = (self._tokenizer.encode(one, add_special_tokens=False) for one in _SPELLINGS)
        self._answers = {tokens[0] for tokens in spelt if len(tokens) == 1}
        self.shares_prefix = self._model.config.model_type in _KNOWN_TO_SHARE or self._sharing_holds()

    def shrink(self) -> bool:
        """Halve the passes, unless they are of one question already."""
        self._most_tokens //= 2
        return self._most_tokens > 0

    def of(self, images: Sequence[Image.Image], prompts: Sequence[Sequence[str]]) -> list[Reply]:
        """For each image's prompts in turn, the first word and the chances of the tokens that begin it."""
        prompts = [[as_text(one, self._tokenizer.all_special_tokens) for one in own] for own in prompts]
        pairs = [(image, prompt) for image, own in zip(images, prompts, strict=True) for prompt in own]
        replies: list[Reply | None] = [None] * len(pairs)
        for place, logits in self._behind_prefixes(images, prompts) if self.shares_prefix else ():
            replies[place] = self._reply(int(logits.argmax()), logits)
        return [reply or self._alone(*pair) for reply, pair in zip(replies, pairs, strict=True)]

    @torch.inference_mode()
    def _behind_prefixes(
        self, images: Sequence[Image.Image], prompts: Sequence[Sequence[str]]
    ) -> Iterator[tuple[int, torch.Tensor]]:
        """The logits that follow each prompt, with its place."""
        owners = [number for number, own in enumerate(prompts) for _ in own]
        rendered = [self._inputs.rendered(prompt) for own in prompts for prompt in own]
        rows = self._tokenizer(rendered, add_special_tokens=False)["input_ids"]
        shared = next(
            (at for at, tokens in enumerate(zip(*rows, strict=False)) if len({*tokens}) > 1),
            len(min(rows, key=len)) - 1,
        )
        endings = [row[shared:] for row in rows]
        # With one prompt for all, every row ends alike, however many tokens its image takes.
        inputs = self._generator.prepared(images, [prompts[0][0]] * len(images))
        shape, cut = inputs["input_ids"].shape, len(endings[0])
        self._generator.refuse_length(shape[1] - cut + max(map(len, endings)))
        prefix = {
            name: one[:, :-cut] if torch.is_tensor(one) and one.shape[:2] == shape else one
            for name, one in inputs.items()
        }
        positions = self._model._prepare_position_ids_for_generation(prefix["input_ids"], dict(prefix))
        cache = self._model(**prefix, position_ids=positions, use_cache=True, logits_to_keep=1).cache
        for places in self._passes(endings, shape[1] - cut):
            lengths = torch.tensor([len(endings[place]) for place in places], device=positions.device)
            steps = torch.arange(1, int(lengths.max()) + 1, device=positions.device)
            padded = [endings[place] + endings[place][-1:] * len(steps) for place in places]
            chosen = lengths.new_tensor([owners[place] for place in places])
            (own := copy.deepcopy(cache)).reorder_cache(chosen)
            ends, end_of_row = (lengths - 1).unique(return_inverse=True)
            logits = self._model(
                input_ids=lengths.new_tensor([row[: len(steps)] for row in padded]),
                attention_mask=torch.cat([prefix["attention_mask"][chosen], steps <= lengths[:, None]], 1),
                position_ids=positions[..., chosen, -1:] + steps,
                cache=own,
                logits_to_keep=ends,
            ).logits
            yield from zip(places, logits[range(len(places)), end_of_row].float().cpu(), strict=True)

    def _passes(self, endings: list[list[int]], prefix_length: int) -> Iterator[list[int]]:
        """Questions of like length go together, since the shorter are padded."""
        places: list[int] = []
        for place in sorted(range(len(endings)), key=lambda place: len(endings[place])):
            length = len(endings[place])
            is_full = (len(places) + 1) * (prefix_length + length) > self._most_tokens
            if places and (is_full or length > 1.5 * len(endings[places[0]])):
                yield places
                places = []
            places.append(place)
        yield places

    def _alone(self, image: Image.Image, prompt: str) -> Reply:
        tokens, steps = self._generated(image, prompt, _MOST_STEPS)
        replies = (self._reply(token, logits) for token, logits in zip(tokens, steps, strict=True))
        return next(filter(None, replies), Reply(""))

    def _generated(self, image: Image.Image, prompt: str, steps: int) -> tuple[list[int], list[torch.Tensor]]:
        inputs = self._generator.prepared([image], [prompt])
        self._generator.refuse_length(inputs["input_ids"].shape[1] + steps)
        written = self._model.generate(
            **inputs,
            max_new_tokens=steps,
            do_sample=False,
            num_beams=1,
            forced_eos_token_id=None,
            output_logits=True,
            return_dict_in_generate=True,
        )
        logits = [one[0].float().cpu() for one in written.logits]
        return written.sequences[0, -len(logits) :].tolist(), logits

    def _reply(self, token: int, logits: torch.Tensor) -> Reply | None:
        """None for a token that is no word."""
        if logits.isnan().any():
            raise self._generator.overflow("judge")
        if not has_word(text := self._tokenizer.decode([token], skip_special_tokens=True)):
            return None
        logs, kept = logits.log_softmax(0), {*self._answers, *logits.topk(_LIKELIEST_KEPT).indices.tolist()}
        chances = [(self._tokenizer.decode([one]), round(float(logs[one]), 6)) for one in sorted(kept)]
        return Reply(text.strip(), chances=chances)

    def _sharing_holds(self) -> bool:
        """Architectures differ in their caches, masks and positions, so it is tried against plain passes."""
        if not self._inputs.has_template or self._model.config.is_encoder_decoder:
            return False
        gradient = Image.radial_gradient("L").convert("RGB")
        images = [gradient, gradient.crop((0, 0, 256, 128))]
        pairs = [(image, prompt) for image, own in zip(images, _TRIAL, strict=True) for prompt in own]
        try:
            shared = dict(self._behind_prefixes(images, _TRIAL))
        except torch.OutOfMemoryError:
            raise
        except Exception:  # whatever an architecture raises at inputs that it does not foresee
            return False
        tolerance = _TOLERANCES[self._model.dtype.itemsize]
        plain = (self._generated(*pair, 1)[1][0] for pair in pairs)
        return all((shared[place] - one).std() <= tolerance * one.std() for place, one in enumerate(plain))

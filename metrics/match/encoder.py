"""Embedding photos and texts with a CLIP-like model of transformers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL.Image import Image

from capscope.base.errors import UnavailableError
from capscope.base.gpu_probe import gpus_of
from capscope.base.hardware import has_bfloat16

_TEXTS_PER_BATCH = {"cpu": 32, "cuda": 512}
_PHOTOS_PER_BATCH = {"cpu": 8, "cuda": 128}


class Encoder:
    """Its vectors have length 1."""

    def __init__(self, folder: Path, precision: str, device: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._device = torch.device(device)
        # A worker's hardware may not be the planner's, and emulating bfloat16 is several times slower.
        self._dtype = getattr(torch, precision) if has_bfloat16(gpus_of(self._device)) else torch.float32
        try:
            model = transformers.AutoModel.from_pretrained(folder, dtype=self._dtype, trust_remote_code=False)
            self._processor: Any = transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=False)
            self._tokeniser = self._processor.tokenizer
            self._encode_texts, self._encode_photos = model.get_text_features, model.get_image_features
        except (OSError, ValueError, ImportError, AttributeError) as error:
            reason = " ".join(str(error).split())
            raise UnavailableError(
                f"{folder} is no CLIP-like model ({reason:.160}): see --match-model"
            ) from error
        model.to(self._device).eval()
        self._limit = min(model.config.text_config.max_position_embeddings, self._tokeniser.model_max_length)
        # SigLIP reads its vector at the last position, so it needs the padding that it was trained with.
        self._is_siglip = model.config.model_type.startswith("siglip")
        self.photos_per_batch = _PHOTOS_PER_BATCH[self._device.type]

    def fits(self, text: str) -> bool:
        return len(self._tokeniser(text.lower())["input_ids"]) <= self._limit

    @torch.inference_mode()
    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """Each must fit."""
        size, vectors = _TEXTS_PER_BATCH[self._device.type], []
        padding = {"padding": "max_length", "max_length": self._limit, "return_attention_mask": False}
        for start in range(0, len(texts), size):
            inputs = self._tokeniser(
                [text.lower() for text in texts[start : start + size]],
                return_tensors="pt",
                **(padding if self._is_siglip else {"padding": True}),
            )
            vectors.append(_unit(self._encode_texts(**inputs.to(self._device))))
        return np.concatenate(vectors)

    @torch.inference_mode()
    def photos(self, photos: Sequence[Image]) -> np.ndarray:
        inputs = self._processor.image_processor(list(photos), return_tensors="pt")
        return _unit(self._encode_photos(**inputs.to(self._device, self._dtype)))


def _unit(output: Any) -> np.ndarray:
    vectors = output if isinstance(output, torch.Tensor) else output.pooler_output
    return torch.nn.functional.normalize(vectors.float(), dim=1).cpu().numpy()

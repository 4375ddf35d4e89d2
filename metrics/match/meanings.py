"""Sentences' vectors by a small text model, which sees that other words may say the same."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from capscope.base.storage import hash_value
from capscope.metrics.match.source import ModelSource
from capscope.metrics.match.store import Store

_TEXTS_PER_BATCH = 64


class Meanings:
    """The model is loaded only when the store lacks something. It runs on the CPU."""

    def __init__(self, source: ModelSource) -> None:
        self._source, self._store = source, Store(hash_value([source.revision(), "meanings"]))

    def of(self, texts: Iterable[str]) -> dict[str, np.ndarray]:
        """Each has length 1."""
        keys = {text: hash_value(text) for text in texts}
        known = self._store.get(keys.values())
        missing = sorted((text for text, key in keys.items() if key not in known), key=len)
        batches = (missing[at : at + _TEXTS_PER_BATCH] for at in range(0, len(missing), _TEXTS_PER_BATCH))
        new = {keys[text]: one for own in batches for text, one in zip(own, self._encoded(own), strict=True)}
        self._store.put(new)
        known |= new
        return {text: known[key] for text, key in keys.items()}

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import transformers

        transformers.logging.disable_progress_bar()
        kinds = transformers.AutoTokenizer, transformers.AutoModel
        tokeniser, model = (
            kind.from_pretrained(self._source.folder, trust_remote_code=False) for kind in kinds
        )
        return tokeniser, model

    def _encoded(self, texts: list[str]) -> np.ndarray:
        import torch

        tokeniser, model = self._loaded
        inputs = tokeniser(texts, padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            sums = (model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
        return torch.nn.functional.normalize(sums.float()).numpy()

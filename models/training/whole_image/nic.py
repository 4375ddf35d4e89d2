"""How NIC learns: by predicting each next word of a caption."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from capscope.formats.text import UNKNOWN, normalise
from capscope.metrics.standard.cider import cider_scores
from capscope.models.nic.network import Layout, Network
from capscope.models.settings import CaptionSettings
from capscope.models.training.whole_image.learner import Recipe, WholeImageLearner
from capscope.models.whole_image_examples import Examples

_BEAMS = 3
# A batch is padded to its longest caption, so the few longest would double the cost of training.
_SHARE_OF_CAPTIONS_WHOLE = 0.98
_MAX_WORDS = 100
_VALIDATED_AT_ONCE = 256
_NARROWING_RATE_SHARE = 0.1
_WEIGHT_DECAY = 0.1


@dataclass(frozen=True)
class NicRecipe(Recipe):
    state_width: int
    dropout: float
    code_dropout: float


RECIPES = {
    "best": NicRecipe(
        epochs=7,
        batch_size=48,
        learning_rate=5e-3,
        min_word_count=4,
        embedding_width=128,
        state_width=256,
        dropout=0.2,
        code_dropout=0.5,
    ),
    "published": NicRecipe(
        original=True,
        encoder="inception_v3",
        epochs=20,
        batch_size=32,
        learning_rate=1.0,
        min_word_count=5,
        embedding_width=512,
        state_width=512,
        dropout=0.3,
        code_dropout=0,
    ),
}


class NicLearner(WholeImageLearner):
    kind = "nic"
    recipes = RECIPES
    recipe: NicRecipe
    network: Network

    def _build(self, shared_layout: dict[str, Any], warnings: list[str]) -> None:
        recipe, tokens = self.recipe, self._tokens_of(self.training)
        lengths = np.array(list(map(len, tokens)))
        max_words = min(int(np.quantile(lengths, _SHARE_OF_CAPTIONS_WHOLE, method="higher")), _MAX_WORDS)
        if cut := (lengths > max_words).sum():
            warnings.append(f"captions cut to {max_words} words for training: {cut:,}")
        self._tokens = [row[:max_words] for row in tokens]
        self.layout = Layout(**shared_layout, state_width=recipe.state_width, max_words=max_words)
        self.defaults = {"beams": _BEAMS}
        self.network = Network(self.layout, self.vocabulary, recipe.dropout, recipe.code_dropout)
        self.network.scaler.fit(self.training.codes)
        if not recipe.original:
            self.network.rules.fit(self._tokens, self.vocabulary.words.index(UNKNOWN))
        self._initialise(self.network.decoder.embedding, 0.3)

    def optimizer(self) -> torch.optim.Optimizer:
        network, rate = self.network, self.recipe.learning_rate
        if self.recipe.original:
            return torch.optim.SGD(network.parameters(), rate)
        # Adam moves every weight about as far, so the layer with thousands of inputs needs a lower rate.
        groups: list[dict[str, Any]] = [
            {"params": network.decoder.parameters()},
            {"params": network.narrow.parameters(), "lr": rate * _NARROWING_RATE_SHARE},
        ]
        return torch.optim.AdamW(groups, rate, weight_decay=_WEIGHT_DECAY, fused=True)

    def losses(self, examples: Sequence[int]) -> dict[str, Tensor]:
        codes = self.network.prepared(self.training.codes[self.training.owners[list(examples)]])
        logits, targets = self.network.decoder.predict(codes, [self._tokens[example] for example in examples])
        return {"word": functional.cross_entropy(logits, targets)}

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """Accuracy decides: on a few hundred images, CIDEr varies more by chance than between epochs."""
        network, validation = self.network, self.validation
        if not validation.captions:
            return {}
        codes = network.prepared(validation.codes)[validation.owners]
        tokens, hits = [row[: network.max_words] for row in self._tokens_of(validation)], []
        for start in range(0, len(tokens), _VALIDATED_AT_ONCE):
            part = slice(start, start + _VALIDATED_AT_ONCE)
            logits, targets = network.decoder.predict(codes[part], tokens[part])
            hits.append(logits.argmax(dim=1) == targets)
        captions = network.describe(validation.codes, _BEAMS, CaptionSettings.length_penalty)
        return {
            "accuracy": float(torch.cat(hits).float().mean()),
            "cider": float(cider_scores(captions, validation.references).mean()),
        }

    def _tokens_of(self, examples: Examples) -> list[list[int]]:
        return [self.vocabulary.tokens(normalise(caption)) for caption in examples.captions]

"""How the retrieval captioner learns: by scoring an image's own caption above others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from capscope.base.errors import InputError
from capscope.models.retrieval.bank import CaptionBank
from capscope.models.retrieval.consensus import count_grams
from capscope.models.retrieval.recall import recalls
from capscope.models.retrieval.space import JointSpace, Layout
from capscope.models.training.whole_image.learner import Recipe, WholeImageLearner

_WIDTH = 256
_MARGIN = 1.0
_TEMPERATURE = 0.1


@dataclass(frozen=True)
class RetrievalRecipe(Recipe):
    max_words: int
    neighbours: int
    dropout: float
    word_dropout: float


RECIPES = {
    "best": RetrievalRecipe(
        epochs=10,
        batch_size=256,
        learning_rate=3e-3,
        min_word_count=2,
        embedding_width=256,
        max_words=200,
        neighbours=100,
        dropout=0.5,
        word_dropout=0.1,
    ),
    "published": RetrievalRecipe(
        original=True,
        epochs=500,
        batch_size=256,
        learning_rate=1e-3,
        min_word_count=2,
        embedding_width=50,
        max_words=16,
        neighbours=1,
        dropout=0,
        word_dropout=0,
    ),
}


class RetrievalLearner(WholeImageLearner):
    kind = "retrieval"
    recipes = RECIPES
    recipe: RetrievalRecipe
    network: JointSpace

    def _build(self, shared_layout: dict[str, Any], warnings: list[str]) -> None:
        recipe = self.recipe
        if len(self.training.codes) < 2:
            raise InputError("a retrieval model needs at least two images to train on")
        self.layout = Layout(
            **shared_layout, width=_WIDTH, max_words=recipe.max_words, neighbours=recipe.neighbours
        )
        self.network = JointSpace(self.layout, self.vocabulary, recipe.dropout, recipe.word_dropout)
        self.network.scaler.fit(self.training.codes)
        self._initialise(self.network.embedding, 0.1)
        self._tokens = list(map(self.network.tokens, self.training.captions))

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.network.parameters(), self.recipe.learning_rate, fused=True)

    def losses(self, examples: Sequence[int]) -> dict[str, Tensor]:
        owners = self.training.owners[list(examples)]
        images = self.network.images(self.training.codes[owners])
        scores = images @ self.network.texts([self._tokens[example] for example in examples]).T
        wrong = (owners[:, None] != owners).to(scores.device)
        return _margin_loss(scores, wrong) if self.recipe.original else _softmax_losses(scores, wrong)

    def validate(self) -> dict[str, float]:
        if len(self.validation.codes) < 2:
            return {}
        found = recalls(self.network, self.validation)
        if self.recipe.original:
            return {"accuracy": self._accuracy()} | found
        return {"mean_recall": sum(found.values()) / len(found), "accuracy": self._accuracy()} | found

    def final_weights(self) -> dict[str, Tensor]:
        vectors = self.network.text_vectors(self.captions)
        bank = CaptionBank(self.captions, vectors, count_grams(self.training.references))
        return {**self.network.state_dict(), **bank.weights()}

    def _accuracy(self) -> float:
        """How often an image's own caption scores above another image's, over all such pairs."""
        space, validation = self.network, self.validation
        scores = (space.image_vectors(validation.codes) @ space.text_vectors(validation.captions).T).cpu()
        shares = [
            (row[validation.owners == image][:, None] > row[validation.owners != image]).float().mean()
            for image, row in enumerate(scores)
        ]
        return float(torch.stack(shares).mean())


def _margin_loss(scores: Tensor, wrong: Tensor) -> dict[str, Tensor]:
    """The batch is shuffled, so the caption before an image's own is one drawn at random."""
    own, drawn = scores.diagonal(), scores.roll(1, dims=1).diagonal()
    return {"margin": ((_MARGIN - own + drawn).relu() * wrong.roll(1, dims=1).diagonal()).mean()}


def _softmax_losses(scores: Tensor, wrong: Tensor) -> dict[str, Tensor]:
    """Every caption of another image in the batch is a negative, and the harder ones weigh more."""
    own = torch.arange(len(scores), device=scores.device)
    logits = (scores / _TEMPERATURE).masked_fill(~wrong & (own[:, None] != own), -torch.inf)
    return {
        "image_to_text": functional.cross_entropy(logits, own),
        "text_to_image": functional.cross_entropy(logits.T, own),
    }

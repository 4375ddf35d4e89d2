"""The parser's network in PyTorch, for training. `network.Network` runs the result."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from capscope.metrics.spice.network import LAYERS, REACH, ROLES, Network, Vocabulary, bucket

_WORD_WIDTH = 80
_STATE_WIDTH = 96  # in each direction
_PAIR_WIDTH = 128
_KEY_WIDTH = 32
_DROPOUT = 0.15


class Batch(NamedTuple):
    """Sentences of one length."""

    features: Tensor  # (sentence, token, feature)
    tags: Tensor  # (sentence, token, role)
    pairs: Tensor  # rows of sentence, head, other, is attribute, is relation, verb's place, link's place


class Learner(nn.Module):
    """Tags each token with a template for each role, scores pairs, and points at each relation's words."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        width, distances = 2 * _STATE_WIDTH, 2 * REACH + 1
        self.embedding = nn.Embedding(len(vocabulary.features), _WORD_WIDTH, padding_idx=0)
        self.layers = nn.ModuleList(
            nn.LSTM(width if layer else _WORD_WIDTH, _STATE_WIDTH, batch_first=True, bidirectional=True)
            for layer in range(LAYERS)
        )
        self.tags = nn.ModuleDict({role: nn.Linear(width, len(vocabulary.templates[role])) for role in ROLES})
        self.head = nn.Linear(width, _PAIR_WIDTH)
        self.other = nn.Linear(width, _PAIR_WIDTH)
        self.distance = nn.Embedding(distances, _PAIR_WIDTH)
        self.edges = nn.Linear(_PAIR_WIDTH, 2)
        self.keys = nn.Linear(width, _KEY_WIDTH)
        self.queries = nn.Linear(_PAIR_WIDTH, 2 * _KEY_WIDTH)
        self.absent = nn.Linear(_PAIR_WIDTH, 2)
        self.from_head = nn.Embedding(distances, 2)
        self.from_other = nn.Embedding(distances, 2)
        with torch.no_grad():
            for table in (self.embedding, self.distance, self.from_head, self.from_other):
                table.weight *= 0.2

    def forward(self, batch: Batch) -> Tensor:
        """The loss, summed over the batch."""
        states = self._drop(self.embedding(batch.features).sum(dim=2).tanh())
        for layer in self.layers:
            states = self._drop(layer(states)[0])
        loss = torch.zeros(())
        for index, role in enumerate(ROLES):
            scores = self.tags[role](states).flatten(0, 1)
            loss += cross_entropy(scores, batch.tags[:, :, index].flatten(), reduction="sum")

        sentence, head, other = batch.pairs.T[:3]
        start, tokens = sentence * states.shape[1], states.flatten(0, 1)
        pairs = self.head(tokens).index_select(0, start + head) + self.other(tokens).index_select(
            0, start + other
        )
        pairs = (pairs + self.distance(bucket(other - head))).tanh()
        loss += binary_cross_entropy_with_logits(
            self.edges(pairs), batch.pairs[:, 3:5].float(), reduction="sum"
        )

        related = batch.pairs[:, 4].nonzero()[:, 0]
        pairs, places = pairs.index_select(0, related), torch.arange(states.shape[1])
        keys = self.keys(states).tanh().index_select(0, sentence[related])
        queries = self.queries(pairs).tanh().unflatten(1, (2, _KEY_WIDTH))
        nearness = self.from_head(bucket(places - head[related, None]))
        nearness = nearness + self.from_other(bucket(places - other[related, None]))
        scores = torch.cat([queries @ keys.mT + nearness.mT, self.absent(pairs)[:, :, None]], dim=2)
        return loss + cross_entropy(scores.flatten(0, 1), batch.pairs[related, 5:].flatten(), reduction="sum")

    def export(self) -> Network:
        """The same weights, rounded for inference."""
        weights = {name: tensor.numpy().copy() for name, tensor in self.state_dict().items()}
        return Network.quantise(self.vocabulary, weights)

    def _drop(self, states: Tensor) -> Tensor:
        # One mask a sentence: drawing one for every token would take a fifth of the time.
        return states * nn.functional.dropout(torch.ones_like(states[:, :1]), _DROPOUT, self.training)

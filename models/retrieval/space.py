"""The joint embedding: images and texts become vectors, and their dot product says how well they fit."""

from collections.abc import Sequence

import torch
from pydantic import BaseModel, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from capscope.formats.text import words
from capscope.models.image_codes import CodeScaler
from capscope.models.vocabulary import Vocabulary

_ROWS_AT_ONCE = 1024


class Layout(BaseModel, frozen=True, extra="forbid"):
    """Stored in a checkpoint's header.

    Attributes:
        original: A GRU reads the words, and vectors have any length. Otherwise the words' embeddings
            are summed, codes are standardised, and vectors have length 1.
        max_words: Later words of a text are not read.
        neighbours: How many of the nearest captions vote on the one to give. With 1, the nearest is given.
    """

    encoder: str
    original: bool
    code_width: PositiveInt
    embedding_width: PositiveInt
    width: PositiveInt
    max_words: PositiveInt
    neighbours: PositiveInt


class JointSpace(nn.Module):
    def __init__(
        self, layout: Layout, vocabulary: Vocabulary, dropout: float = 0, word_dropout: float = 0
    ) -> None:
        super().__init__()
        self.layout, self.vocabulary = layout, vocabulary
        self.scaler = CodeScaler(layout.code_width, standardised=not layout.original)
        self.dropout, self.word_dropout = nn.Dropout(dropout), nn.Dropout(word_dropout)
        self.image_map = nn.Linear(layout.code_width, layout.width)
        self.embedding = nn.Embedding(len(vocabulary.words), layout.embedding_width)
        self.text_map = (
            nn.GRU(layout.embedding_width, layout.width, batch_first=True)
            if layout.original
            else nn.Linear(layout.embedding_width, layout.width)
        )

    def images(self, codes: Tensor) -> Tensor:
        vectors = self.image_map(self.dropout(self.scaler(codes)))
        return vectors if self.layout.original else functional.normalize(vectors)

    def texts(self, rows: Sequence[Sequence[int]]) -> Tensor:
        """Each row is what `tokens` gave for a text."""
        device = self.embedding.weight.device
        lengths = torch.tensor(list(map(len, rows)), device=device)
        if self.layout.original:
            longest = max(map(len, rows))
            padded = torch.tensor([[*row, *[0] * (longest - len(row))] for row in rows], device=device)
            states = self.text_map(self.embedding(padded))[0]
            return states[torch.arange(len(rows), device=device), lengths - 1]
        tokens = torch.tensor([token for row in rows for token in row], device=device)
        weights = self.word_dropout(torch.ones(len(tokens), device=device))
        starts = lengths.cumsum(0) - lengths
        sums = functional.embedding_bag(
            tokens, self.embedding.weight, starts, mode="sum", per_sample_weights=weights
        )
        return functional.normalize(self.text_map(sums))

    def tokens(self, text: str) -> list[int]:
        return self.vocabulary.tokens(" ".join(words(text)[: self.layout.max_words]))

    @torch.no_grad()
    def image_vectors(self, codes: Tensor) -> Tensor:
        """For any number of codes, in little memory."""
        return torch.cat([self.images(part) for part in codes.split(_ROWS_AT_ONCE)])

    @torch.no_grad()
    def text_vectors(self, texts: Sequence[str]) -> Tensor:
        """For any number of texts, each of at least one word, in little memory."""
        vectors = self.embedding.weight.new_empty(len(texts), self.layout.width)
        for start in range(0, len(texts), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            vectors[part] = self.texts(list(map(self.tokens, texts[part])))
        return vectors

"""An LSTM language model that describes an image's or a region's code."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

_NO_TARGET = -1


class Decoder(nn.Module):
    """Token `end`, one past the last word, also starts a caption.

    The code is the LSTM's first input. If `reminded`, it is also added to every later input and output.
    If `rectified`, a ReLU follows the code's linear map, as in DenseCap.
    """

    def __init__(
        self,
        code_width: int,
        embedding_width: int,
        state_width: int,
        word_count: int,
        max_words: int,
        *,
        reminded: bool = False,
        rectified: bool = True,
        dropout: float = 0,
    ) -> None:
        super().__init__()
        self.end = word_count
        self.max_words = max_words
        self.project = nn.Linear(code_width, embedding_width)
        self.rectify = nn.ReLU() if rectified else nn.Identity()
        self.dropout = nn.Dropout(dropout)
        self.reminder = nn.Linear(code_width, embedding_width + state_width) if reminded else None
        words = torch.empty(word_count + 1, embedding_width)
        # Drawing numbers on the meta device would import torch's compiler, which takes seconds and 190 MB.
        self.embedding = nn.Embedding.from_pretrained(
            words if words.is_meta else words.normal_(), freeze=False
        )
        self.lstm = nn.LSTM(embedding_width, state_width, batch_first=True)
        self.logits = nn.Linear(state_width, word_count + 1)

    def start(self, codes: Tensor) -> tuple[Tensor, ...]:
        zeros = codes.new_zeros(len(codes), self.lstm.hidden_size)
        return *self._advance(self.rectify(self.project(codes)), zeros, zeros), *self._reminders(codes)

    def step(self, tokens: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, tuple[Tensor, ...]]:
        hidden, cell, at_input, at_output = state
        hidden, cell = self._advance(self.embedding(tokens) + at_input, hidden, cell)
        return self.logits(hidden + at_output), (hidden, cell, at_input, at_output)

    def loss(self, codes: Tensor, captions: Sequence[Sequence[int]]) -> Tensor:
        """The cross-entropy of each code's caption, summed over its words and averaged over captions."""
        return functional.cross_entropy(*self.predict(codes, captions), reduction="sum") / len(codes)

    def predict(self, codes: Tensor, captions: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """For each word and ending of each code's caption: the logits given the words before, and it."""
        longest = max(map(len, captions))
        rows = [[*tokens, self.end] + [_NO_TARGET] * (longest - len(tokens)) for tokens in captions]
        targets = torch.tensor(rows, device=codes.device)
        previous = functional.pad(targets[:, :-1].clamp(min=0), (1, 0), value=self.end)
        at_input, at_output = self._reminders(codes[:, None])
        said = self.dropout(self.embedding(previous)) + at_input
        inputs = torch.cat([self.rectify(self.project(codes))[:, None], said], dim=1)
        wanted = targets != _NO_TARGET
        outputs = (self.lstm(inputs)[0][:, 1:] + at_output)[wanted]
        return self.logits(self.dropout(outputs)), targets[wanted]

    def _reminders(self, codes: Tensor) -> Sequence[Tensor]:
        if self.reminder is None:
            return [torch.zeros_like(codes[..., :1])] * 2
        return self.reminder(codes).split([self.lstm.input_size, self.lstm.hidden_size], dim=-1)

    def _advance(self, inputs: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        # The bare cell, because nn.LSTM repacks its weights at every call on a CPU.
        return torch.lstm_cell(inputs, (hidden, cell), *self.lstm.parameters())

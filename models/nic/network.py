"""NIC's network: an image's code is the first input of an LSTM, which then says the caption."""

import torch
from pydantic import BaseModel, PositiveInt
from torch import Tensor, nn

from capscope.models.decoder import Decoder
from capscope.models.decoding import decode
from capscope.models.image_codes import CodeScaler
from capscope.models.nic.word_rules import NEVER, WordRules
from capscope.models.vocabulary import Vocabulary


class Layout(BaseModel, frozen=True, extra="forbid"):
    """Stored in a checkpoint's header.

    Attributes:
        original: The LSTM sees the plain code, at step 0 only. Otherwise the code is standardised
            and narrowed first, and is shown again at every word.
    """

    encoder: str
    original: bool
    code_width: PositiveInt
    embedding_width: PositiveInt
    state_width: PositiveInt
    max_words: PositiveInt


class Network(nn.Module):
    """A `StepDecoder` whose captions have at least one word."""

    def __init__(
        self, layout: Layout, vocabulary: Vocabulary, dropout: float = 0, code_dropout: float = 0
    ) -> None:
        super().__init__()
        self.vocabulary, self.end, self.max_words = vocabulary, len(vocabulary.words), layout.max_words
        self.rules = WordRules(self.end + 1)
        self.scaler = CodeScaler(layout.code_width, standardised=not layout.original)
        self.narrow = nn.Sequential(nn.Dropout(code_dropout))
        if not layout.original:
            self.narrow.extend([nn.Linear(layout.code_width, layout.state_width), nn.Dropout(dropout)])
        self.decoder = Decoder(
            layout.code_width if layout.original else layout.state_width,
            layout.embedding_width,
            layout.state_width,
            self.end,
            self.max_words,
            reminded=not layout.original,
            rectified=False,
            dropout=dropout,
        )

    def prepared(self, codes: Tensor) -> Tensor:
        """What the decoder is given for the encoder's codes."""
        return self.narrow(self.scaler(codes))

    @torch.no_grad()
    def describe(self, codes: Tensor, beams: int, length_penalty: float) -> list[str]:
        return list(map(self.vocabulary.text, decode(self, self.prepared(codes), beams, length_penalty)))

    def start(self, codes: Tensor) -> tuple[Tensor, ...]:
        return *self.decoder.start(codes), codes.new_zeros(len(codes), self.end + 1, dtype=torch.bool)

    def step(self, tokens: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, tuple[Tensor, ...]]:
        said = state[-1].scatter(1, tokens[:, None], True)
        logits, state = self.decoder.step(tokens, state[:-1])
        logits = self.rules(logits, said)
        logits[tokens == self.end, self.end] = NEVER
        return logits, (*state, said)

"""Greedy decoding and beam search, batched, for any decoder that goes a word at a time."""

from typing import Protocol

import torch
from torch import Tensor

# Bounds the memory of one step's logits, however many codes and beams there are.
_LOGITS_AT_ONCE = 16_000_000


class StepDecoder(Protocol):
    """A state is a tuple of tensors with one row per caption. `end`, the last token, also starts one."""

    end: int
    max_words: int

    def start(self, codes: Tensor) -> tuple[Tensor, ...]:
        """The state before the first token."""

    def step(self, tokens: Tensor, state: tuple[Tensor, ...]) -> tuple[Tensor, tuple[Tensor, ...]]:
        """The next token's logits, and the new state."""


def decode(decoder: StepDecoder, codes: Tensor, beams: int, length_penalty: float) -> list[list[int]]:
    """Each code's caption, without its end token. One beam is greedy decoding.

    Beam search returns the finished caption with the best log-probability / length ** length_penalty,
    where the length counts the end token. A caption that reaches `max_words` is finished without one.
    The original DenseCap's experimental search has no penalty, fills the LSTM's hidden state from its cell
    state after the first word, and can lose its best finished caption. This one does none of these.
    """
    captions: list[list[int]] = []
    at_once = max(1, _LOGITS_AT_ONCE // (beams * (decoder.end + 1)))
    for start in range(0, len(codes), at_once):
        batch = codes[start : start + at_once]
        tokens = _greedy(decoder, batch) if beams == 1 else _search(decoder, batch, beams, length_penalty)
        captions += ([token for token in row if token != decoder.end] for row in tokens.tolist())
    return captions


def _greedy(decoder: StepDecoder, codes: Tensor) -> Tensor:
    captions = torch.full((len(codes), decoder.max_words), decoder.end, device=codes.device)
    rows = torch.arange(len(codes), device=codes.device)
    tokens, state = captions[:, 0].clone(), decoder.start(codes)
    for position in range(decoder.max_words):
        logits, state = decoder.step(tokens, state)
        tokens = captions[rows, position] = logits.argmax(dim=1)
        going = tokens != decoder.end
        rows, tokens, state = rows[going], tokens[going], tuple(part[going] for part in state)
        if not len(rows):
            break
    return captions


def _search(decoder: StepDecoder, codes: Tensor, beams: int, penalty: float) -> Tensor:
    end, longest = decoder.end, decoder.max_words
    best = torch.full((len(codes), longest), end, device=codes.device)
    best_scores = codes.new_full((len(codes),), -torch.inf)
    # The codes still being searched, with their live beams: tokens so far and summed log-probabilities.
    rows = torch.arange(len(codes), device=codes.device)
    live, sums = best[:, None].clone(), codes.new_zeros(len(codes), 1)
    tokens, state = best[:, 0].clone(), decoder.start(codes)
    for position in range(longest):
        logits, state = decoder.step(tokens, state)
        extended = sums[:, :, None] + logits.log_softmax(dim=1).unflatten(0, sums.shape)
        each, width = torch.arange(len(rows), device=codes.device), sums.shape[1]
        ended, ended_beam = extended[:, :, end].max(dim=1)
        finished = live[each, ended_beam]

        sums, choices = extended[:, :, :end].flatten(1).topk(min(beams, width * end), dim=1)
        parents = choices // end
        live = live[each[:, None], parents]
        live[:, :, position] = choices % end
        if sums.shape[1] == beams:  # an ending counts only if it would have won a place in the beam
            ended = ended.masked_fill(ended < sums[:, -1], -torch.inf)
        if position == longest - 1:
            finished = torch.where((sums[:, 0] > ended)[:, None], live[:, 0], finished)
            ended = ended.maximum(sums[:, 0])

        scores = ended / (position + 1) ** penalty
        better = scores > best_scores[rows]
        best[rows[better]], best_scores[rows[better]] = finished[better], scores[better]

        # Sums only fall, so this is the most that a live beam can still score.
        going = sums[:, 0] / longest**penalty > best_scores[rows]
        rows, live, sums = rows[going], live[going], sums[going]
        if not len(rows):
            break
        survivors = (each[:, None] * width + parents)[going].flatten()
        tokens, state = live[:, :, position].flatten(), tuple(part[survivors] for part in state)
    return best

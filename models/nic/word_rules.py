"""Corrects two habits of a decoder that has seen few captions: it repeats itself, and it stays vague."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn

NEVER = -1e4
_MIN_SHARE_REPEATED = 0.1
_RARITY_BONUS = 0.2
_RAREST_SHARE = 0.003


class WordRules(nn.Module):
    """Until it is fitted, it changes nothing."""

    once: Tensor
    bonus: Tensor

    def __init__(self, token_count: int) -> None:
        super().__init__()
        self.register_buffer("once", torch.zeros(token_count, dtype=torch.bool))
        self.register_buffer("bonus", torch.zeros(token_count))

    def fit(self, captions: Sequence[Sequence[int]], unknown: int) -> None:
        """Words that captions seldom repeat are said once, rarer words gain a little, and <UNK> never."""
        using = Counter(token for caption in captions for token in set(caption))
        repeating = Counter(token for row in captions for token, times in Counter(row).items() if times > 1)
        tokens = list(using)
        self.once[tokens] = torch.tensor([repeating[t] < _MIN_SHARE_REPEATED * using[t] for t in tokens])
        shares = torch.tensor([using[token] / len(captions) for token in tokens])
        self.bonus[tokens] = -_RARITY_BONUS * shares.clamp(min=_RAREST_SHARE).log()
        self.bonus[unknown] = NEVER

    def forward(self, logits: Tensor, said: Tensor) -> Tensor:
        """`said` marks, for each row of logits, the tokens of its caption so far."""
        return (logits + self.bonus).masked_fill(said & self.once, NEVER)

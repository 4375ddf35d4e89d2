"""Tokens as van Miltenburg et al. (2018) count them, and how unlike one another an image's captions are."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from capscope.metrics.standard.tokeniser import tokenise

ORDERS = (1, 2, 3, 4)
# As spaCy splits English: punctuation, the hyphens between words and the endings 's and n't are tokens.
_TOKEN = re.compile(r"\d+(?:[.,:]\d+)+|[^\W_]+?(?=n't\b)|n't\b|'(?:s|m|d|ll|re|ve)\b|[^\W_]+|\.{2,}|\S")


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower().replace("’", "'"))


class CaptionSet:
    """Several captions of one image, in the standard scores' tokens."""

    def __init__(self, captions: Sequence[str]) -> None:
        each = [tokenise(caption).split() for caption in captions]
        self._lengths = list(map(len, each))
        self._grams = {
            order: [Counter(zip(*(words[at:] for at in range(order)), strict=False)) for words in each]
            for order in ORDERS
        }

    def distinct_share(self, order: int) -> float | None:
        """Div-n: its distinct n-grams over its words."""
        return len(set().union(*self._grams[order])) / sum(self._lengths) if any(self._lengths) else None

    def mutual_bleu_counts(self) -> list[list[int]]:
        """For each caption against the others: its length, the closest length, and each order's matches."""
        rows = []
        for place, length in enumerate(self._lengths):
            others = self._lengths[:place] + self._lengths[place + 1 :]
            rows.append([length, min((abs(other - length), other) for other in others)[1]])
        for counters in self._grams.values():
            counts = defaultdict(list)
            for gram, count in (pair for counter in counters for pair in counter.items()):
                counts[gram].append(count)
            # No caption matches more often than the second most frequent user of an n-gram has it.
            allowed = {gram: sorted(each)[-2] for gram, each in counts.items() if len(each) > 1}
            for row, counter in zip(rows, counters, strict=True):
                row.append(sum(min(count, allowed.get(gram, 0)) for gram, count in counter.items()))
        return rows

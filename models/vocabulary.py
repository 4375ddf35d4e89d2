"""The words that a decoder can say."""

from collections import Counter
from collections.abc import Iterable, Sequence

from capscope.base.errors import InputError
from capscope.formats.text import UNKNOWN


class Vocabulary:
    """Token i is word i. The token after the last word both starts and ends a caption."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._tokens = {word: token for token, word in enumerate(words)}

    @classmethod
    def from_captions(cls, captions: Iterable[str], min_count: int) -> "Vocabulary":
        """The words seen at least `min_count` times in normalised captions, and <UNK> for the rest."""
        counts = Counter(word for caption in captions for word in caption.split())
        words = sorted(word for word, count in counts.items() if count >= min_count)
        if not words:
            raise InputError(f"no word occurs {min_count} times: lower the minimum word count")
        return cls([UNKNOWN, *words])

    def tokens(self, caption: str) -> list[int]:
        return [self._tokens[word if word in self._tokens else UNKNOWN] for word in caption.split()]

    def text(self, tokens: Iterable[int]) -> str:
        return " ".join(self.words[token] for token in tokens)

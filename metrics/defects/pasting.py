"""One caption on many different photos."""

from collections.abc import Sequence


def pasted(repeated: Sequence[tuple[str, int]], photo_count: int, caption_count: int) -> set[str]:
    return {text for text, count in repeated if count >= max(4, 0.04 * photo_count)}

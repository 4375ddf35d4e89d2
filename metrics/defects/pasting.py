"""One caption on many different photos, told from a weak captioner's stock sentences and from class names."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

Repeated = Sequence[tuple[str, int]]

# A short caption is suspect on this share of the photos, and a long one, which chance never repeats, on that.
_SHORT_SHARE, _LONG_SHARE = 0.03, 0.0005
_LONG_WORDS, _LONG_CHARACTERS = 20, 120
# Show and Tell's commonest sentence stands on 1.7 % of COCO's photos.
_STOCK_SHARE = 0.02
_DEVIATIONS = 3
_LONGEST_TEMPLATE, _LONGEST_CLASS_NAME = 30, 3


def pasted(repeated: Repeated, photo_count: int, caption_count: int) -> set[str]:
    """`repeated` has the texts that stand on several photos, each with their number, commonest first."""
    if not repeated or photo_count < 2:
        return set()
    suspects = {text: count for text, count in repeated if _is_frequent(text, count, photo_count)}
    suspects |= _outliers([one for one in repeated[:200] if one[0] not in suspects], photo_count)
    others = [one for one in repeated if one[0] not in suspects]
    found = suspects.keys() - _class_names(suspects, photo_count)
    if len(others) < 2 or sum(count for _, count in others) < 0.06 * photo_count:
        return found
    # This captioner repeats itself, so a sentence in its manner must stand out from its others.
    expected = photo_count * _STOCK_SHARE * math.sqrt(max(1, caption_count / photo_count))
    bar = max(expected + _DEVIATIONS * math.sqrt(expected), 1.5 * others[0][1])
    stock = [text for text, _ in others[:1000]]
    return {text for text in found if suspects[text] >= bar or not _is_in_manner(text, stock)}


def _is_long(text: str) -> bool:
    return text.count(" ") + 1 >= _LONG_WORDS or len(text) >= (_LONG_CHARACTERS if text.isascii() else 60)


def _is_frequent(text: str, count: int, photo_count: int) -> bool:
    if count < 5:
        is_most = count > photo_count / 2 and (count > 2 or count == photo_count)
        return is_most or (count == 4 and (photo_count <= 20 or (_is_long(text) and photo_count <= 100)))
    return count >= photo_count * (_LONG_SHARE if _is_long(text) else _SHORT_SHARE)


def _outliers(repeated: Repeated, photo_count: int) -> dict[str, int]:
    """The few texts, if any, that stand above a cliff in the counts."""
    counts = [*(count for _, count in repeated), 1]
    for place, count in enumerate(counts[:-1][:10]):
        if count >= max(100, photo_count / 1000, 5 * counts[place + 1]):
            return dict(repeated[: place + 1])
    return {}


def _class_names(suspects: dict[str, int], photo_count: int) -> set[str]:
    """Bare names that label most of a set, and texts that fill one template: "a photo of a dog"."""
    names = {text for text in suspects if text.count(" ") < _LONGEST_CLASS_NAME and len(text) <= 30}
    found = names if len(names) > 1 and sum(map(suspects.__getitem__, names)) > photo_count / 2 else set()
    families = defaultdict(set)
    for text in suspects:
        for template in _templates(text):
            families[template].add(text)
    for family in families.values():
        if len(family) > 2 or (len(family) == 2 and sum(map(suspects.__getitem__, family)) > photo_count / 2):
            found |= family
    return found


def _templates(text: str) -> Iterator[tuple[str, str]]:
    words = ["a" if word == "an" else word for word in text.split()]
    if len(words) <= _LONGEST_TEMPLATE:
        for size in range(1, min(_LONGEST_CLASS_NAME, len(words) - 2) + 1):
            for start in range(len(words) - size + 1):
                yield " ".join(words[:start]), " ".join(words[start + size :])


def _is_in_manner(text: str, stock: Sequence[str]) -> bool:
    """About as long as they are, closed as one of them is, and with some of their words."""
    words = text.split()
    if not words or _is_long(text) or len(words) > 4 + max(one.count(" ") for one in stock):
        return False
    is_closed_alike = not text.endswith(".") or any(
        one.endswith(".") and one.endswith(" .") == text.endswith(" .") for one in stock
    )
    vocabulary = {word for one in stock for word in one.split()}
    new = sum(word not in vocabulary for word in words)
    # A few sentences show little of a captioner's vocabulary.
    return is_closed_alike and (new <= max(2, len(words) / 3) if len(stock) >= 100 else new < len(words))

"""Sets overlap: intersection over union of two captions' words, without stop words."""

from collections.abc import Sequence

from capscope.formats.text import words

__all__ = ["sets_overlap"]

STOP_WORDS = frozenset({"a", "an", "the", "is", "are", "in", "on", "of", "with", "to", "and"})
OVERLAP_SIGNATURE = f"overlap|words:densecap|stop:{','.join(sorted(STOP_WORDS))}|version:2"


def content_words(caption: str) -> frozenset[str]:
    """The caption's normalised words, without the stop words."""
    return frozenset(words(caption)) - STOP_WORDS


def sets_overlap(a: str, b: str) -> float:
    """Intersection over union of the content words. Two captions that have none overlap by 0."""
    return nearest_references([a], [b])[0][0]


def nearest_references(captions: Sequence[str], references: Sequence[str]) -> list[tuple[float, str | None]]:
    """Each caption's maximum sets overlap (MSO), and the first reference that reaches it.

    The reference is None where the MSO is 0.
    """
    candidates = [(content_words(reference), reference) for reference in references]
    nearest = {caption: _nearest(content_words(caption), candidates) for caption in set(captions)}
    return [nearest[caption] for caption in captions]


def _nearest(own: frozenset[str], candidates: list[tuple[frozenset[str], str]]) -> tuple[float, str | None]:
    best, nearest = 0.0, None
    for other, reference in candidates:
        shared = len(own & other)
        if shared and (overlap := shared / (len(own) + len(other) - shared)) > best:
            best, nearest = overlap, reference
    return best, nearest

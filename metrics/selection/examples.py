"""Images with parsed captions and references, to fit a selector on or to test it."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from capscope.formats.predictions import PredictedImage
from capscope.formats.records import Caption
from capscope.metrics.spice.graph import SceneTuple
from capscope.metrics.spice.parser import parse_captions


class Example(NamedTuple):
    """An image's captions, best first, each one's tuples, and the distinct tuples of its references."""

    captions: Sequence[Caption]
    tuples: Sequence[Sequence[SceneTuple]]
    truth: Sequence[SceneTuple]
    image_id: str | None = None


def parse_examples(images: Sequence[PredictedImage]) -> list[Example]:
    texts = list(
        dict.fromkeys(c.text for image in images for c in (*image.captions, *image.entry.references))
    )
    parsed = dict(zip(texts, parse_captions(texts), strict=True))
    return [
        Example(
            image.captions,
            [parsed[caption.text] for caption in image.captions],
            sorted(set(chain.from_iterable(parsed[caption.text] for caption in image.entry.references))),
            image.entry.image_id,
        )
        for image in images
    ]

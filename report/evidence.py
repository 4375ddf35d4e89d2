"""What a figure rests on: how many images, whether that is enough, and which of their captions."""

from collections.abc import Iterable

from capscope.base.wording import counted
from capscope.report.relevance import Shape
from capscope.warehouse.resampling import FEW_IMAGES

# Swapping two runs' captions of five images has 32 outcomes, of which two are as extreme as any: p > 0.05.
FEWEST_TESTABLE = 6


def is_small_part(image_count: int, total: int) -> bool:
    """Whether so many images are too few to stand for `total`."""
    return image_count < min(FEW_IMAGES, total / 2)


def is_too_few(image_count: int, total: int) -> bool:
    """Such a figure is no headline, and makes no run the best."""
    return image_count < FEWEST_TESTABLE or is_small_part(image_count, total)


def span(image_counts: Iterable[int]) -> str:
    """Runs may differ in the images that give a figure a value."""
    counts = sorted(image_counts)
    return "–".join(dict.fromkeys(f"{count:,}" for count in (counts[0], counts[-1])))


def rests_on(image_counts: Iterable[int | None], of_captions: str, shape: Shape) -> str:
    """As in "12 of 200 images" and "50 images, best caption of each". An earlier release stored no count."""
    counts = [count for count in image_counts if count is not None]
    part = f"{span(counts)} of " if {*counts} - {shape.image_count} else ""
    images = [part + counted(shape.image_count, "image")] if counts else []
    captions = (
        "all captions"
        if of_captions == "all"
        else f"{of_captions} caption{'s' * (of_captions != 'best')} of each"
    )
    return ", ".join(images + [captions] * shape.has_several)

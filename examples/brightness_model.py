"""A model of your own: capscope run --images DIR --model python:examples/brightness_model.py:describe"""

from PIL import Image, ImageStat

from capscope.api import Box, Caption


def describe(images: list[Image.Image], threshold: int = 128) -> list[list[Caption]]:
    """Call each half of a photo bright or dark. `--model-option threshold=100` moves the line."""
    return [[_half(image, side, threshold) for side in ("left", "right")] for image in images]


def _half(image: Image.Image, side: str, threshold: int) -> Caption:
    width = max(1, image.width // 2)
    left = 0 if side == "left" else image.width - width
    [level] = ImageStat.Stat(image.convert("L").crop((left, 0, left + width, image.height))).mean
    return Caption(
        f"a {'bright' if level > threshold else 'dark'} {side} half", Box(left, 0, width, image.height)
    )

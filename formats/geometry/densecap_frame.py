"""The original DenseCap's coordinates: 1-based [x, y, w, h] on the image as resized for the network."""

from collections.abc import Sequence

from capscope.formats.records import Box

DENSECAP_IMAGE_SIZE = 720


def resized_size(width: int, height: int, image_size: int) -> tuple[int, int]:
    """The width and height once the longer side is `image_size`, also when that enlarges the image."""
    longer = max(width, height)
    return max(1, width * image_size // longer), max(1, height * image_size // longer)


def to_source(xywh: Sequence[float], width: int, height: int, image_size: int) -> Box:
    """One of the original's boxes in 0-based pixels of the `width` by `height` source image."""
    across, down = _source_pixels_per_pixel(width, height, image_size)
    x, y, w, h = xywh
    return Box((x - 1) * across, (y - 1) * down, w * across, h * down)


def to_densecap(box: Box, width: int, height: int, image_size: int) -> list[float]:
    """The inverse of `to_source`."""
    across, down = _source_pixels_per_pixel(width, height, image_size)
    return [box.x / across + 1, box.y / down + 1, box.w / across, box.h / down]


def _source_pixels_per_pixel(width: int, height: int, image_size: int) -> tuple[float, float]:
    resized_width, resized_height = resized_size(width, height, image_size)
    return width / resized_width, height / resized_height

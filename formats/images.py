"""Decodes images as the original DenseCap does: by content, with EXIF rotation ignored and alpha dropped."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, UnidentifiedImageError

from capscope.formats.errors import InputError
from capscope.formats.limits import FREE_PIXELS, MAX_PIXELS, MAX_PIXELS_PER_BYTE

__all__ = ["read_image"]

# Naming the decoders keeps out those that start other programs, such as EPS.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
_DECODER_BYTES_PER_PIXEL = 8
_TOO_LARGE = f"the image has more than the limit of {MAX_PIXELS:,} pixels"


class UnreadableImageError(InputError):
    """The file's content is no usable image, so that trying again cannot help."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path.name}: {self.reason}"


def read_image(path: Path) -> np.ndarray:
    """The first frame as a height x width x 3 array of RGB bytes. A fault of the disk is an OSError."""
    with _opened(io.BytesIO(path.read_bytes()), path) as image:
        if image.mode == "F" or image.mode.startswith("I"):
            return np.repeat(_deep_grey_as_bytes(np.asarray(image))[:, :, None], 3, axis=2)
        return np.array(image.convert("RGB"))


def image_size(path: Path) -> tuple[int, int]:
    """The width and height of what `read_image` gives, from the header alone."""
    with suppress(UnreadableImageError, OSError), path.open("rb") as file, _opened(file, path) as image:
        return image.size
    # Pillow swallows some faults of the disk, so only bytes in memory can show that the image is at fault.
    with _opened(io.BytesIO(path.read_bytes()), path) as image:
        return image.size


@contextmanager
def _opened(file: IO[bytes], path: Path) -> Iterator[Image.Image]:
    file_size = file.seek(0, io.SEEK_END)
    pixels = FREE_PIXELS
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.width * image.height > max(FREE_PIXELS, MAX_PIXELS_PER_BYTE * file_size):
                raise ValueError(f"{file_size:,} bytes claim to hold {image.width} x {image.height} pixels")
            pixels = image.width * image.height
            yield image
    except Image.DecompressionBombError:
        raise UnreadableImageError(path, _TOO_LARGE) from None
    except UnidentifiedImageError:
        reason = "not an image in a known format" if file_size else "the file is empty"
        raise UnreadableImageError(path, reason) from None
    except Exception as error:  # Pillow's decoders raise nearly every built-in type on damaged data.
        if isinstance(error, MemoryError | ImportError) or getattr(error, "errno", None):
            raise
        if re.search("out of memory|error -9$", str(error), re.IGNORECASE):
            raise MemoryError(f"{path.name}: {error}") from None
        # libjpeg and libwebp report a failed allocation as damage. This raises if memory is that short.
        np.empty(_DECODER_BYTES_PER_PIXEL * pixels, np.uint8)
        raise UnreadableImageError(path, f"the image is damaged ({error})") from None


def _deep_grey_as_bytes(grey: np.ndarray) -> np.ndarray:
    """Pillow would clip such pixels at 255. Integers are taken as 16-bit, floats as 0 to 1."""
    full_scale = 1 if grey.dtype.kind == "f" else 65535
    return np.rint(np.nan_to_num(grey.astype(np.float32)).clip(0, full_scale) * (255 / full_scale)).astype(
        np.uint8
    )

"""Decodes images by content, upright or as stored, and on white where they are transparent."""

import io
import re
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from capscope.base.errors import InputError
from capscope.base.limits import FREE_PIXELS, MAX_PIXELS, MAX_PIXELS_PER_BYTE
from capscope.base.storage import hash_bytes
from capscope.formats.held_photos import photo_bytes
from capscope.formats.jpeg import bare_jpeg
from capscope.formats.records import Exif

__all__ = ["read_image"]

# Naming the decoders keeps out those that start other programs, such as EPS.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF")
_HEIF = re.compile(rb"....ftyp(?:he[iv][cxms]|m[is]f1)", re.DOTALL)
_UPRIGHT, _ON_WHITE = "-upright", "-white"
_ENDINGS = (b"\xff\xd9", b"IEND\xaeB`\x82")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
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


class Pixels(NamedTuple):
    """`jpeg` has the very same, without metadata. With it, `image` is decoded only if it is looked at."""

    image: Image.Image
    jpeg: bytes | None = None


# Whether a photo of this size is wanted whole, and as a JPEG.
TakesJpeg = Callable[[tuple[int, int]], bool]


def read_image(path: Path, *, exif: Exif = "ignore") -> np.ndarray:
    """The first frame as a height x width x 3 array of RGB bytes. A fault of the disk is an OSError.

    Args:
        exif: "apply" turns the photo upright, as the commands do. TIFF and HEIC are always upright.
    """
    return _decoded(photo_bytes(path), path, exif)


def read_pixels(
    path: Path, exif: Exif, takes_jpeg: TakesJpeg | None = None, content: bytes | None = None
) -> Pixels:
    """Those of `read_image`, from the file or from its `content`."""
    content = photo_bytes(path) if content is None else content
    if takes_jpeg and (jpeg := bare_jpeg(content)):
        with _opened(io.BytesIO(content), path) as image:
            if takes_jpeg(image.size) and not _orientation(image, exif):
                return Pixels(Image.open(io.BytesIO(jpeg), formats=["JPEG"]), jpeg)
    return Pixels(Image.fromarray(_decoded(content, path, exif)))


def _decoded(content: bytes, path: Path, exif: Exif) -> np.ndarray:
    with _opened(io.BytesIO(content), path) as image:
        if turn := _orientation(image, exif):
            image = image.transpose(_TURNS[turn])
        if image.mode == "F" or image.mode.startswith("I"):
            return np.repeat(_deep_grey_as_bytes(np.asarray(image))[:, :, None], 3, axis=2)
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.array(image.convert("RGB"))


def image_size(path: Path, exif: Exif = "ignore") -> tuple[int, int]:
    """The width and height of what `read_image` gives, from the header alone."""
    (width, height), turn = _header(path, exif)
    return (height, width) if turn and turn > 4 else (width, height)


def photo_hash(path: Path, exif: Exif, content: bytes | None = None) -> str:
    """Stands for the pixels that a run sees: the file's hash, marked where it is turned or shows through.

    HEIC is marked too, so that a rejection by a release that could not read it does not stand.
    """
    content = photo_bytes(path) if content is None else content
    try:
        return seen_as(sound_hash(content, path, is_decoded=False), exif)
    except UnreadableImageError:
        return hash_bytes(content)


def sound_hash(content: bytes, path: Path, *, is_decoded: bool = True) -> str:
    """The upright `photo_hash` of what begins and ends as an image. It is decoded only where in doubt."""
    is_jpeg, is_closed = content.startswith(b"\xff\xd8\xff"), content.endswith(_ENDINGS)
    if is_jpeg and is_closed and b"Exif\0\0" not in content and b"Orientation" not in content:
        return hash_bytes(content)
    with _opened(io.BytesIO(content), path) as image:
        is_turned = image.format == "HEIF" or _orientation(image, "apply")
        if is_decoded and not is_closed and image.format in ("JPEG", "PNG"):
            image.load()
        alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
        shows_through = alpha is not None and alpha.getextrema() != (255, 255)
    return hash_bytes(content) + _ON_WHITE * shows_through + _UPRIGHT * bool(is_turned)


def suffix_of(content: bytes) -> str | None:
    """For a photo that has no name to say its format."""
    starts = {"jpg": b"\xff\xd8\xff", "png": b"\x89PNG", "gif": b"GIF8", "webp": b"RIFF"}
    return next((suffix for suffix, start in starts.items() if content.startswith(start)), None)


def seen_as(upright_hash: str, exif: Exif) -> str:
    return upright_hash if exif == "apply" else upright_hash.removesuffix(_UPRIGHT)


def file_hash_of(listed_hash: str) -> str:
    return listed_hash.removesuffix(_UPRIGHT).removesuffix(_ON_WHITE)


def exif_of(listed_hash: str) -> Exif:
    """How to read the photo that has this `photo_hash`."""
    return "apply" if listed_hash.endswith(_UPRIGHT) else "ignore"


def read_listed(path: Path, listed_hash: str, takes_jpeg: TakesJpeg | None = None) -> Pixels:
    """The pixels of a `photo_hash`. Results are filed under that for good, so other bytes are an OSError."""
    content = photo_bytes(path)
    if hash_bytes(content) != file_hash_of(listed_hash):
        raise OSError(f"{path} changed while the run was under way")
    return read_pixels(path, exif_of(listed_hash), takes_jpeg, content)


def _header(path: Path, exif: Exif) -> tuple[tuple[int, int], int | None]:
    """The stored size, and the turn to be made. Only a file on a disk is read in part."""
    with suppress(UnreadableImageError, OSError), Path(path).open("rb") as file, _opened(file, path) as image:
        return image.size, _orientation(image, exif)
    # Pillow swallows some faults of the disk, so only bytes in memory can show that the image is at fault.
    with _opened(io.BytesIO(photo_bytes(path)), path) as image:
        return image.size, _orientation(image, exif)


def _orientation(image: Image.Image, exif: Exif) -> int | None:
    """The tag's value, where it asks for a turn that the decoder does not make itself."""
    if exif == "ignore" or image.format in ("TIFF", "HEIF"):
        return None
    # Viewers show a photo whose tags are damaged. PNG's own method would decode all of it.
    with suppress(SyntaxError, ValueError, TypeError, struct.error):
        tag = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
        return tag if tag in _TURNS else None
    return None


def _decoders(file: IO[bytes]) -> tuple[str, ...]:
    file.seek(0)
    if not _HEIF.match(file.read(12)):
        return _FORMATS
    from pillow_heif import register_heif_opener

    register_heif_opener()
    return (*_FORMATS, "HEIF")


@contextmanager
def _opened(file: IO[bytes], path: Path) -> Iterator[Image.Image]:
    file_size = file.seek(0, io.SEEK_END)
    pixels = FREE_PIXELS
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_decoders(file)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            is_unlikely = image.width * image.height > max(FREE_PIXELS, MAX_PIXELS_PER_BYTE * file_size)
            if is_unlikely and image.format in ("JPEG", "MPO"):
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

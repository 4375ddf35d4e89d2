import io
import struct

import numpy as np
import pytest
from PIL import Image

from capscope.formats.images import UnreadableImageError, image_size, read_image


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("image", "kind", "colour"),
    [
        (Image.new("L", (4, 3), 90), "JPEG", (90, 90, 90)),
        (Image.new("1", (4, 3), 1), "PNG", (255, 255, 255)),
        (Image.new("RGB", (4, 3), (255, 0, 0)).convert("P"), "GIF", (255, 0, 0)),
        (Image.new("RGBA", (4, 3), (10, 20, 30, 0)), "PNG", (10, 20, 30)),
        (Image.new("LA", (4, 3), (70, 0)), "PNG", (70, 70, 70)),
        (Image.new("CMYK", (4, 3), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.new("I;16", (4, 3), 100 * 257), "PNG", (100, 100, 100)),
        (Image.new("F", (4, 3), 0.2), "TIFF", (51, 51, 51)),
        (Image.new("RGB", (4, 3), (50, 100, 150)), "WEBP", (50, 100, 150)),
        (Image.new("RGB", (1, 300), (1, 2, 3)), "PNG", (1, 2, 3)),
    ],
)
def test_every_mode_becomes_rgb_bytes_whatever_the_extension(write, image, kind, colour):
    path = write('l\'été "1".JPG', encoded(image, kind))
    pixels = read_image(path)
    assert (pixels.shape, pixels.dtype) == ((image.height, image.width, 3), np.uint8)
    assert pixels[0, 0].tolist() == pytest.approx(colour, abs=2)
    assert image_size(path) == image.size


@pytest.mark.parametrize(("kind", "size"), [("JPEG", (8, 4)), ("WEBP", (8, 4)), ("TIFF", (4, 8))])
def test_exif_rotation_is_ignored_except_in_tiff_and_size_agrees_with_pixels(write, kind, size):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = write("turned.jpg", encoded(Image.new("RGB", (8, 4)), kind, exif=exif))
    assert image_size(path) == size == read_image(path).shape[1::-1]


def jpeg_claiming(width, height):
    content = encoded(Image.new("RGB", (8, 8)), "JPEG")
    start = content.index(b"\xff\xc0") + 5
    return content[:start] + struct.pack(">HH", height, width) + content[start + 4 :]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "not an image"),
        (encoded(Image.effect_noise((64, 64), 50), "JPEG")[:900], "damaged"),
        (jpeg_claiming(12_000, 12_000), "limit of 120,000,000 pixels"),
        (jpeg_claiming(60_000, 60_000), "limit of 120,000,000 pixels"),
        (jpeg_claiming(10_000, 10_000), "claim to hold"),
    ],
    ids=["empty", "html", "cut", "large", "huge", "hollow"],
)
def test_bad_content_is_refused_with_its_reason(write, content, reason):
    with pytest.raises(UnreadableImageError, match=reason):
        read_image(write("bad.jpg", content))


@pytest.mark.parametrize("reader", [read_image, image_size])
def test_a_fault_of_the_disk_stays_an_os_error(tmp_path, reader):
    with pytest.raises(FileNotFoundError):
        reader(tmp_path / "gone.jpg")

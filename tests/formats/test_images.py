import errno
import io
import struct
import subprocess
import sys
from pathlib import Path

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
        (Image.new("RGBA", (4, 3), (10, 20, 30, 255)), "PNG", (10, 20, 30)),
        (Image.new("RGBA", (4, 3), (10, 20, 30, 0)), "PNG", (255, 255, 255)),
        (Image.new("RGBA", (4, 3), (0, 0, 255, 51)), "PNG", (204, 204, 255)),
        (Image.new("LA", (4, 3), (70, 0)), "PNG", (255, 255, 255)),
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


@pytest.mark.parametrize("reader", [read_image, image_size])
@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (MemoryError(), MemoryError),
        (OSError("out of memory when reading image file"), MemoryError),
        (OSError("decoder error -9"), MemoryError),
        (ImportError("failed to map segment from shared object"), ImportError),
        *((OSError(code, "fault"), OSError) for code in (errno.EIO, errno.EMFILE, errno.ENOMEM)),
    ],
)
def test_a_fault_of_the_machine_is_not_blamed_on_the_image(photos, monkeypatch, reader, fault, raised):
    def fail(*_, **__):
        raise fault

    path = photos("a.jpg") / "a.jpg"
    monkeypatch.setattr(Image, "open", fail)
    with pytest.raises(raised):
        reader(path)


def test_a_fault_of_the_disk_that_pillow_swallows_is_still_raised(tmp_path, monkeypatch):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if size < 0 or self.tell() + size > 16:
                raise OSError(errno.EIO, "fault")
            return super().read(size)

    content = encoded(Image.new("RGB", (8, 8)), "TIFF")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="fault"):
        patch.setattr(Path, "open", lambda *_, **__: Failing(content))
        image_size(tmp_path / "a.tif")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
@pytest.mark.parametrize("kind", ["JPEG", "WEBP"])
def test_a_decoder_that_runs_out_of_memory_gives_a_memory_error(write, kind):
    path = write("a.jpg", encoded(Image.new("RGB", (3000, 3000)), kind, progressive=True, method=0))
    script = """
import pathlib, psutil, resource, sys
from capscope.formats.images import Image, read_image
Image.init()
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 45_000_000,) * 2)
read_image(pathlib.Path(sys.argv[1]))
"""
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert "MemoryError" in done.stderr.splitlines()[-1]


def test_a_large_blank_png_is_no_damaged_one(write):
    path = write("blank.png", encoded(Image.new("1", (6000, 6000)), "PNG"))
    assert read_image(path).shape == (6000, 6000, 3)

import json

import pytest
from PIL import Image


@pytest.fixture
def write(tmp_path):
    """Save bytes, text or a JSON value under a name, and give its path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes | str):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def photos(tmp_path):
    """Make a folder of blank images with these names."""

    def make(*names, size=(360, 240)):
        folder = tmp_path / "my photos"
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", size).save(folder / name, "JPEG")
        return folder

    return make

import json

import pytest
from PIL import Image

COLOURS = ["red", "green", "blue", "yellow"]


@pytest.fixture
def write(tmp_path):
    def write_json(name, content):
        (tmp_path / name).write_text(json.dumps(content))
        return tmp_path / name

    return write_json


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for colour in COLOURS:
        Image.new("RGB", (48, 32), colour).save(tmp_path / "photos" / f"{colour}.png")
    return tmp_path / "photos"

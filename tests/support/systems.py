"""Three systems of our own making in one warehouse. `good` and `twin` say the same, and `bad` invents."""

import json
import warnings

import pytest
from filelock import FileLock
from PIL import Image

from capscope.api import import_run
from support.command import Capscope

HOSTILE = "=1+1 </script><img src=x onerror=window.hacked=1> \\input{x} & 50% |"
ANIMALS = ["dog", "cat", "horse", "zebra", "sheep"]
PLACES = ["grass", "road", "beach", "snow", "hill", "field"]
TRUTH = {f"{n:02}": f"a {ANIMALS[n % 5]} stands on the {PLACES[n % 6]}" for n in range(30)}


def said(system, number, text):
    if system == "bad" and number % 10:
        return f"a {'pizza' if number % 3 else 'truck'} stands on the {text.split()[-1]}"
    return f"{text} {HOSTILE}" if number == 0 else text


@pytest.fixture(scope="session")
def systems(private_cache, common_folder):
    folder = common_folder / "systems"
    with FileLock(common_folder / "systems.lock"):
        if not folder.exists():
            (folder / "photos").mkdir(parents=True)
            for number, image in enumerate(TRUTH):
                Image.new("RGB", (40, 30), (8 * number, 90, 90)).save(folder / "photos" / f"{image}.png")
            (folder / "objects.json").write_text(json.dumps({image: [] for image in TRUTH}))
            for step, system in [(1000, "good"), (500, "bad"), (2000, "twin")]:
                _import(folder, system, step)
    return Capscope(folder / "warehouse")


def _import(folder, system, step):
    rows = [
        {"image_id": image, "caption": said(system, n, text), "domain": "in" if n < 20 else HOSTILE}
        for n, (image, text) in enumerate(TRUTH.items())
    ]
    with warnings.catch_warnings(action="ignore"):
        import_run(
            rows,
            {image: [text, f"one {text[2:]} today"] for image, text in TRUTH.items()},
            name=HOSTILE if system == "twin" else system,
            labels={"step": str(step), "note": HOSTILE},
            training_captions=[{"caption": "a dog stands on the road"}],
            objects=folder / "objects.json",
            images=folder / "photos",
            warehouse=folder / "warehouse",
            executor="inline",
            raw=True,
        )

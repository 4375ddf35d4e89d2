"""A small data set and a random DenseCap of our own making, for tests that need no real data."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

WORDS = ["a", "on", "red", "blue", "dog", "cat", "man", "table", "grass", "car"]
SENTENCES = [
    "A red dog on the grass.",
    "A blue car next to a man.",
    "A cat sits on a table.",
    "A man walks his dog.",
    "A red car on a road.",
    "Two cats on a blue table.",
]


@dataclass
class Scenes:
    folder: Path
    model: Path

    @property
    def images(self):
        return self.folder / "scenes"

    @property
    def references(self):
        return self.folder / "references.json"

    def add(self, numbers):
        self.images.mkdir(parents=True, exist_ok=True)
        for number in numbers:
            blocks = np.random.default_rng(number).integers(0, 256, (3, 4, 3), np.uint8)
            Image.fromarray(blocks).resize((120, 90), Image.Resampling.NEAREST).save(
                self.images / f"{number:02}.png"
            )
        stems = sorted(path.stem for path in self.images.glob("*.png"))
        self.references.write_text(
            json.dumps({stem: random.Random(stem).sample(SENTENCES, 3) for stem in stems})
        )
        return self

    def flags(self):
        return [
            "--images",
            self.images,
            "--references",
            self.references,
            "--model",
            self.model,
            "--name",
            "scenes",
        ]

    def fault(self, number):
        return self.folder / f"{number:02}.png.fault"

    def opened(self):
        """The images that workers have opened since the last call."""
        log = self.folder / "opened.log"
        names = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return sorted({int(name[:2]) for name in names})


def write_random_model(path):
    import torch

    from capscope.models.checkpoint_file import Header, write_checkpoint
    from capscope.models.densecap.layout import Layout
    from capscope.models.densecap.network import Network
    from capscope.models.encoders import OriginalVgg16

    layout = Layout(
        encoder=(8,) * 13,
        encoder_stored=True,
        reduced_channels=None,
        proposal_width=8,
        anchors=((24, 24), (48, 32)),
        grid=3,
        fc6_width=32,
        code_width=32,
        embedding_width=16,
        state_width=32,
        max_words=4,
        original_geometry=True,
    )
    torch.manual_seed(0)
    network = Network(layout, OriginalVgg16(layout.encoder), len(WORDS))
    for name, weight in network.named_parameters():
        if name.endswith("bias") or "deltas" in name:
            torch.nn.init.zeros_(weight)
        elif name.startswith("decoder"):
            torch.nn.init.normal_(weight, std=0.5)
        else:
            torch.nn.init.kaiming_normal_(weight)
    # A random network's codes differ little, so the decoder is made to hang on their differences.
    network.decoder.project.weight.data *= 3
    header = Header(
        kind="densecap", layout=layout.model_dump(), defaults={"image_size": 96, "beams": 1}, vocabulary=WORDS
    )
    weights = {name: weight.numpy() for name, weight in network.state_dict().items()}
    write_checkpoint(path, header, weights, ["a red dog", "a blue car", "cat on table", "man", *WORDS])
    return path

import json
import string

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


@pytest.fixture(scope="session")
def tiny_clip(tmp_path_factory):
    """A real CLIP's folder, with seeded weights and a token for each letter."""
    import torch
    from transformers import CLIPConfig, CLIPImageProcessor, CLIPModel, CLIPProcessor, CLIPTokenizer

    folder = tmp_path_factory.mktemp("clip")
    tokens = [letter + end for letter in string.ascii_lowercase + ".," for end in ("", "</w>")]
    vocabulary = {token: number for number, token in enumerate([*tokens, "<|startoftext|>", "<|endoftext|>"])}
    tower = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    ends = {"bos_token_id": len(tokens), "eos_token_id": len(tokens) + 1, "vocab_size": len(vocabulary)}
    vision = tower | {"image_size": 16, "patch_size": 8}
    torch.manual_seed(0)
    CLIPModel(CLIPConfig(text_config=tower | ends, vision_config=vision, projection_dim=4)).save_pretrained(
        folder
    )
    images = CLIPImageProcessor(size={"shortest_edge": 16}, crop_size=16)
    CLIPProcessor(images, CLIPTokenizer(vocab=vocabulary, merges=[])).save_pretrained(folder)
    return folder

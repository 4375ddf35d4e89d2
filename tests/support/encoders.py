"""Encoders for tests that need no pretrained weights."""

import json

import timm
import torch
from safetensors.torch import save_file


def saved_encoder(architecture, folder):
    """The name of a tiny encoder with random weights, saved as timm saves its own."""
    torch.manual_seed(0)
    encoder = timm.create_model(architecture)
    save_file(encoder.state_dict(), folder / "model.safetensors")
    config = {"architecture": architecture, "pretrained_cfg": encoder.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config))
    return f"local-dir:{folder}"

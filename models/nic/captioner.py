"""Captioning with a trained NIC."""

from collections.abc import Sequence

import numpy as np
import torch
from safetensors.torch import load_file

from capscope.formats.records import Caption
from capscope.models.checkpoint import CheckpointInfo
from capscope.models.image_codes import WholeImageEncoder, load_whole_image_encoder
from capscope.models.nic.network import Layout, Network
from capscope.models.settings import CaptionSettings
from capscope.models.vocabulary import Vocabulary
from capscope.models.weights import assign_weights, refusing_misfits


class Nic:
    def __init__(self, encoder: WholeImageEncoder, network: Network, beams: int) -> None:
        self._encoder, self._network, self._beams = encoder, network, beams

    @classmethod
    def load(cls, checkpoint: CheckpointInfo, device: torch.device) -> "Nic":
        with refusing_misfits(checkpoint.path):
            layout = Layout.model_validate(checkpoint.header.layout)
            network = Network(layout, Vocabulary(checkpoint.vocabulary))
            assign_weights(network, load_file(checkpoint.path), with_encoder=False)
        encoder = load_whole_image_encoder(layout.encoder, device)
        return cls(encoder, network.to(device).eval(), checkpoint.header.defaults["beams"])

    def caption(self, images: Sequence[np.ndarray], settings: CaptionSettings) -> list[list[Caption]]:
        """One caption for each image. They go one by one, so that a batch's rounding changes none."""
        search = (settings.beams or self._beams, settings.length_penalty)
        return [
            list(map(Caption, self._network.describe(self._encoder.code(image), *search))) for image in images
        ]

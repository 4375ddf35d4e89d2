"""Dense captioning with a trained network."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from capscope.formats.densecap_frame import resized_size, to_densecap, to_source
from capscope.formats.records import Box, Caption
from capscope.models.checkpoint import CheckpointInfo
from capscope.models.decoding import decode
from capscope.models.densecap.boxes import apply_deltas, from_xywh, suppress, to_xywh
from capscope.models.densecap.layout import Layout
from capscope.models.densecap.network import FeatureMap, Network
from capscope.models.encoders import OriginalVgg16, load_encoder
from capscope.models.resize import resize
from capscope.models.settings import CaptionSettings
from capscope.models.vocabulary import Vocabulary
from capscope.models.weights import load_weights, refusing_misfits

_BOXES_AT_ONCE = 1000


class DenseCap:
    """Finds and describes regions. Images are height x width x 3 RGB bytes; boxes are in their pixels."""

    def __init__(self, network: Network, vocabulary: Vocabulary, image_size: int) -> None:
        self.network = network
        self.vocabulary = vocabulary
        self.image_size = image_size

    @classmethod
    def load(cls, checkpoint: CheckpointInfo, device: torch.device) -> "DenseCap":
        with refusing_misfits(checkpoint.path):
            layout = Layout.model_validate(checkpoint.header.layout)
            if isinstance(layout.encoder, str):
                encoder = load_encoder(layout.encoder, pretrained=not layout.encoder_stored)
            with torch.device("meta"):  # no memory and no time go to weights that the file replaces
                if not isinstance(layout.encoder, str):
                    encoder = OriginalVgg16(layout.encoder)
                network = Network(layout, encoder, len(checkpoint.vocabulary))
            load_weights(network, checkpoint.path, with_encoder=layout.encoder_stored)
        network.to(device).eval()
        for part in (network.encoder, network.proposer):
            part.to(memory_format=torch.channels_last)
        return cls(network, Vocabulary(checkpoint.vocabulary), checkpoint.header.defaults["image_size"])

    def caption(self, images: Sequence[np.ndarray], settings: CaptionSettings) -> list[list[Caption]]:
        """Each image's captions, best first."""
        return [
            self.caption_features(self._features(image, settings), image.shape[1], image.shape[0], settings)
            for image in images
        ]

    @torch.inference_mode()
    def caption_features(
        self, features: FeatureMap, width: int, height: int, settings: CaptionSettings
    ) -> list[Caption]:
        """The captions of a `width` by `height` image that has been encoded already."""
        network = self.network
        candidates = network.proposer(features.values)
        proposals = candidates.best(settings.proposals, features.width, features.height)
        codes = network.codes(features, proposals)
        scores = network.score(codes)[:, 0]
        boxes = apply_deltas(proposals, network.deltas(codes))
        # Cutting by score first changes nothing, since a box is only ever suppressed by a better one.
        usable = (scores > settings.min_score) & scores.isfinite() & boxes.isfinite().all(dim=1)
        codes, scores, boxes = codes[usable], scores[usable], boxes[usable]
        size = settings.image_size or self.image_size
        if not network.layout.original_geometry:
            boxes = _inside(boxes, *resized_size(width, height, size))
        if settings.final_nms > 0:
            kept = suppress(boxes, scores, settings.final_nms, len(boxes))
        else:
            kept = scores.argsort(descending=True, stable=True)
        regions = [to_source(xywh, width, height, size) for xywh in to_xywh(boxes[kept]).tolist()]
        return list(map(Caption, self._describe(codes[kept], settings), regions, scores[kept].tolist()))

    @torch.inference_mode()
    def caption_boxes(
        self, image: np.ndarray, boxes: Sequence[Box], settings: CaptionSettings
    ) -> list[Caption]:
        """A caption and a score for each of the given boxes, in their order. None is moved or dropped."""
        features = self._features(image, settings)
        frame = (image.shape[1], image.shape[0], settings.image_size or self.image_size)
        captions: list[Caption] = []
        for start in range(0, len(boxes), _BOXES_AT_ONCE):
            batch = boxes[start : start + _BOXES_AT_ONCE]
            xywh = features.values.new_tensor([to_densecap(box, *frame) for box in batch])
            codes = self.network.codes(features, from_xywh(xywh))
            scores = self.network.score(codes)[:, 0].tolist()
            captions += map(Caption, self._describe(codes, settings), batch, scores)
        return captions

    @torch.inference_mode()
    def _features(self, image: np.ndarray, settings: CaptionSettings) -> FeatureMap:
        pixels = resize(image, settings.image_size or self.image_size).to(self.network.score.weight.device)
        return self.network.feature_map(self.network.encoder(pixels), pixels.shape[3], pixels.shape[2])

    def _describe(self, codes: Tensor, settings: CaptionSettings) -> list[str]:
        tokens = decode(self.network.decoder, codes, settings.beams or 1, settings.length_penalty)
        return [self.vocabulary.text(row) for row in tokens]


def _inside(boxes: Tensor, width: int, height: int) -> Tensor:
    """Crop boxes to the image, leaving at least a pixel."""
    xywh, image = to_xywh(boxes), boxes.new_tensor([width, height])
    first = xywh[:, :2].clamp(min=1).minimum(image)
    beyond = (xywh[:, :2] + xywh[:, 2:]).clamp(first + 1, image + 1)
    return from_xywh(torch.cat([first, beyond - first], dim=1))

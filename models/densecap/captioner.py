"""Dense captioning with a trained network."""

import os
import platform
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor

from capscope.base.gpu_probe import gpus_of
from capscope.formats.geometry.densecap_frame import resized_size, to_densecap, to_source
from capscope.formats.records import Box, Caption
from capscope.models.checkpoint import CheckpointInfo
from capscope.models.decoding import decode
from capscope.models.densecap.boxes import apply_deltas, from_xywh, suppress, to_xywh
from capscope.models.densecap.layout import Layout
from capscope.models.densecap.network import FeatureMap, Network
from capscope.models.device import check_precision
from capscope.models.encoders import OriginalVgg16, load_encoder
from capscope.models.resize import resize
from capscope.models.settings import CaptionSettings
from capscope.models.vocabulary import Vocabulary
from capscope.models.weights import assign_weights, refusing_misfits

_BOXES_AT_ONCE = 500
_ENCODER_BATCH = 4
# A smaller network would not win back the seconds that compiling the kernels takes.
_WEIGHTS_WORTH_KERNELS = 50_000_000
_WEIGHTS_WORTH_A_MAPPING = 1_000_000


class DenseCap:
    """Finds and describes regions. Images are height x width x 3 RGB bytes; boxes are in their pixels."""

    def __init__(
        self,
        network: Network,
        vocabulary: Vocabulary,
        image_size: int,
        checkpoint: CheckpointInfo | None = None,
    ) -> None:
        """A network that comes with its `checkpoint` has finished training, and may be rebuilt for speed."""
        self.network = network
        self.vocabulary = vocabulary
        self.image_size = image_size
        self._checkpoint = checkpoint
        self._kernel_precision: str | None = None

    @classmethod
    def load(cls, checkpoint: CheckpointInfo, device: torch.device) -> "DenseCap":
        image_size = checkpoint.header.defaults["image_size"]
        return cls(
            load_network(checkpoint, device), Vocabulary(checkpoint.vocabulary), image_size, checkpoint
        )

    @property
    def batch_size(self) -> int:
        """How many images are worth passing to `caption` at once."""
        return 1 if self._device.type == "cpu" else 4 * _ENCODER_BATCH

    @property
    def _device(self) -> torch.device:
        return self.network.proposer.logits.weight.device

    def caption(self, images: Sequence[np.ndarray], settings: CaptionSettings) -> list[list[Caption]]:
        """Each image's captions, best first."""
        self._prepare(settings.precision)
        captions: list[list[Caption]] = [[] for _ in images]
        for batch in _batches(images, self._encoder_batch(settings)):
            encoded = self._encode([images[index] for index in batch], settings)
            for index, features in zip(batch, encoded, strict=True):
                height, width = images[index].shape[:2]
                captions[index] = self.caption_features(features, width, height, settings)
        return captions

    @torch.inference_mode()
    def caption_features(
        self, features: FeatureMap, width: int, height: int, settings: CaptionSettings
    ) -> list[Caption]:
        """The captions of a `width` by `height` image that has been encoded already."""
        network = self.network
        candidates = network.proposer(features.values)
        proposals = candidates.best(settings.proposals, features.width, features.height)
        codes = self._codes(features, proposals, settings)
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
        self._prepare(settings.precision)
        (features,) = self._encode([image], settings)
        frame = (image.shape[1], image.shape[0], settings.image_size or self.image_size)
        captions: list[Caption] = []
        for start in range(0, len(boxes), _BOXES_AT_ONCE):
            batch = boxes[start : start + _BOXES_AT_ONCE]
            xywh = features.values.new_tensor([to_densecap(box, *frame) for box in batch])
            codes = self._codes(features, from_xywh(xywh), settings)
            scores = self.network.score(codes)[:, 0].tolist()
            captions += map(Caption, self._describe(codes, settings), batch, scores)
        return captions

    def _prepare(self, precision: str) -> None:
        """Give the network the layers that are fastest in this precision."""
        check_precision(precision, gpus_of(self._device))
        if self._checkpoint is None or self._device.type != "cpu" or self._kernel_precision == precision:
            return
        if self._kernel_precision is not None:  # kernels do not keep the weights that they were made from
            self.network, self._kernel_precision = load_network(self._checkpoint, self._device), None
        is_large = sum(map(torch.numel, self.network.parameters())) >= _WEIGHTS_WORTH_KERNELS
        if precision == "int8" or (precision == "float32" and is_large and _wants_kernels()):
            from capscope.models.kernels.swap import swap_in_kernels

            self._kernel_precision = precision
            swap_in_kernels(self.network, int8=precision == "int8")

    def _encoder_batch(self, settings: CaptionSettings) -> int:
        return _ENCODER_BATCH if settings.precision == "bfloat16" and self.batch_size > 1 else 1

    @torch.inference_mode()
    def _encode(self, images: Sequence[np.ndarray], settings: CaptionSettings) -> list[FeatureMap]:
        """The features of images of one size."""
        batch = [resize(image, settings.image_size or self.image_size).to(self._device) for image in images]
        # A GPU picks its algorithms by shape, so a short batch would round differently.
        batch += batch[:1] * (self._encoder_batch(settings) - len(batch))
        pixels = torch.cat(batch)
        with self._autocast(settings):
            encoded = self.network.encoder(pixels)[: len(images)]
        return [
            self.network.feature_map(one, pixels.shape[3], pixels.shape[2])
            for one in encoded.float().split(1)
        ]

    def _codes(self, features: FeatureMap, boxes: Tensor, settings: CaptionSettings) -> Tensor:
        with self._autocast(settings):
            return torch.cat(
                [self.network.codes(features, some) for some in boxes.split(_BOXES_AT_ONCE)]
            ).float()

    def _describe(self, codes: Tensor, settings: CaptionSettings) -> list[str]:
        with self._autocast(settings):
            tokens = decode(self.network.decoder, codes, settings.beams or 1, settings.length_penalty)
        return [self.vocabulary.text(row) for row in tokens]

    def _autocast(self, settings: CaptionSettings) -> torch.autocast:
        """Not for boxes and scores: bfloat16 would put a coordinate on a multiple of four pixels."""
        return torch.autocast(self._device.type, torch.bfloat16, enabled=settings.precision == "bfloat16")


def _wants_kernels() -> bool:
    """They are known to be the faster only on x86; elsewhere PyTorch may have a matrix unit to use."""
    default = "on" if platform.machine() == "x86_64" else "off"
    return os.environ.get("CAPSCOPE_KERNELS", default).lower() not in ("off", "0", "false", "no")


def load_network(checkpoint: CheckpointInfo, device: torch.device) -> Network:
    """The checkpoint's network, with PyTorch's own layers."""
    with refusing_misfits(checkpoint.path):
        layout = Layout.model_validate(checkpoint.header.layout)
        if isinstance(layout.encoder, str):
            encoder = load_encoder(layout.encoder, pretrained=not layout.encoder_stored)
        with torch.device("meta"):  # no memory and no time go to weights that the file replaces
            if not isinstance(layout.encoder, str):
                encoder = OriginalVgg16(layout.encoder)
            network = Network(layout, encoder, len(checkpoint.vocabulary))
        assign_weights(network, load_file(checkpoint.path), with_encoder=layout.encoder_stored)
    _map_separately(network, checkpoint.path)
    network.to(device).eval()
    for part in (network.encoder, network.proposer):
        part.to(memory_format=torch.channels_last)
    return network


def _map_separately(network: Network, path: Path) -> None:
    """Give each large weight its own mapping of the file, whose pages go when a kernel replaces it."""
    for name, weight in network.named_parameters():
        if weight.numel() < _WEIGHTS_WORTH_A_MAPPING:
            continue
        with safe_open(path, "pt") as file:
            if name in file.keys():  # noqa: SIM118 (the file is no mapping)
                weight.data = file.get_tensor(name).to(weight.dtype)


def _batches(images: Sequence[np.ndarray], size: int) -> Iterator[list[int]]:
    """The images' indices, in batches of one shape."""
    by_shape = defaultdict(list)
    for index, image in enumerate(images):
        by_shape[image.shape].append(index)
    for indices in by_shape.values():
        for start in range(0, len(indices), size):
            yield indices[start : start + size]


def _inside(boxes: Tensor, width: int, height: int) -> Tensor:
    """Crop boxes to the image, leaving at least a pixel."""
    xywh, image = to_xywh(boxes), boxes.new_tensor([width, height])
    first = xywh[:, :2].clamp(min=1).minimum(image)
    beyond = (xywh[:, :2] + xywh[:, 2:]).clamp(first + 1, image + 1)
    return from_xywh(torch.cat([first, beyond - first], dim=1))

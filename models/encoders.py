"""Image encoders: RGB in [0, 1] goes in, and a map with one cell per `stride` pixels comes out."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from capscope.models.encoder_revision import DINOV2, Pretrained, find_pretrained, loading_encoder

_WANTED_STRIDE = 16
_DINOV2_NAMES = {
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "embeddings.position_embeddings": "pos_embed",
    "embeddings.": "",
    "encoder.layer": "blocks",
    "attention.output.dense": "attn.proj",
    "attention.attention.query": "attn.qkv",
    "layer_scale": "ls",
    "lambda1": "gamma",
    "layernorm": "norm",
}


class Encoder(nn.Module):
    stride: int
    channels: int
    revision: str  # of the pretrained files that it was loaded from

    def tunable(self) -> Iterator[nn.Parameter]:
        """What fine-tuning changes. The first layers stay as they are: in VGG-16, four of thirteen."""
        layers = [list(module.parameters(recurse=False)) for module in self.modules()]
        layers = [layer for layer in layers if layer]
        for layer in layers[len(layers) * 4 // 13 :]:
            yield from layer


class OriginalVgg16(Encoder):
    """Caffe's VGG-16 up to conv5_3, at any widths."""

    stride = 16
    _POOLED = (1, 3, 6, 9)
    _BGR_MEAN = (103.939, 116.779, 123.68)

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.channels = widths[-1]
        self.convolutions = nn.ModuleList(
            nn.Conv2d(before, after, 3, padding=1)
            for before, after in zip([3, *widths], widths, strict=False)
        )

    def forward(self, pixels: Tensor) -> Tensor:
        features = pixels.flip(1) * 255 - pixels.new_tensor(self._BGR_MEAN)[:, None, None]
        for index, convolution in enumerate(self.convolutions):
            features = convolution(features)
            if index in self._POOLED:  # pooling before the ReLU gives the same, with a quarter of the work
                features = functional.max_pool2d(features, 2, ceil_mode=True)
            features = features.relu_()
        return features


class _TimmEncoder(Encoder):
    def __init__(self, backbone: Any, stride: int, channels: int) -> None:
        super().__init__()
        self.backbone = backbone
        self.stride = stride
        self.channels = channels

    def _prepared(self, pixels: Tensor) -> Tensor:
        """Normalised as the backbone was trained, and padded to whole cells."""
        config = self.backbone.pretrained_cfg
        mean, deviation = pixels.new_tensor([config["mean"], config["std"]])[..., None, None]
        height, width = pixels.shape[2:]
        return functional.pad(
            (pixels - mean) / deviation, (0, -width % self.stride, 0, -height % self.stride)
        )


class _ConvNet(_TimmEncoder):
    def forward(self, pixels: Tensor) -> Tensor:
        return self.backbone(self._prepared(pixels))[-1]


class _Transformer(_TimmEncoder):
    def forward(self, pixels: Tensor) -> Tensor:
        prepared = self._prepared(pixels)
        patches = self.backbone.forward_features(prepared)[:, self.backbone.num_prefix_tokens :]
        return patches.unflatten(1, (prepared.shape[2] // self.stride, -1)).permute(0, 3, 1, 2)


def load_encoder(name: str, *, pretrained: bool = True) -> Encoder:
    """A timm model (resnet50, timm/resnet50.a1_in1k, local-dir:FOLDER), or facebook/dinov2-small."""
    with loading_encoder(name):
        untrained = Pretrained(DINOV2.get(name, name.removeprefix("timm/")), {}, [])
        source = find_pretrained(name) if pretrained else untrained
        encoder = (_transformer(_dinov2(source)) if name in DINOV2 else _timm_model(source)).eval()
        encoder.revision = source.revision()
        with torch.no_grad():
            probe = encoder(torch.zeros(1, 3, 2 * encoder.stride, 3 * encoder.stride))
        if probe.shape[1:] != (encoder.channels, 2, 3):
            raise ValueError("it gives no regular feature map")
    return encoder


def load_backbone(name: str) -> tuple[Any, str]:
    """The whole pretrained timm model of such a name, without its classifier, and its revision."""
    source = find_pretrained(name)
    return _dinov2(source) if name in DINOV2 else _create(source, num_classes=0), source.revision()


def vgg_classifier(name: str) -> list[dict[str, Tensor]]:
    """The pretrained weights of a VGG's fc6 and fc7, as linear layers. Other encoders have none."""
    if not name.removeprefix("timm/").startswith("vgg"):
        return []
    head = _create(find_pretrained(name)).pre_logits
    return [{"weight": layer.weight.flatten(1), "bias": layer.bias} for layer in (head.fc1, head.fc2)]


def _create(source: Pretrained, **arguments: Any) -> Any:
    import timm

    # Left to itself, timm would ask the hub, and might load a newer file than the one that was hashed.
    overlay = dict(source.overlay)
    return timm.create_model(source.model, bool(source.files), pretrained_cfg_overlay=overlay, **arguments)


def _timm_model(source: Pretrained) -> Encoder:
    import timm

    with torch.device("meta"):
        outline: Any = timm.create_model(source.model)
    if isinstance(outline, timm.models.VisionTransformer):
        return _transformer(_create(source, num_classes=0, dynamic_img_size=True))
    stages: Any = timm.create_model(source.model, features_only=True).feature_info
    stage = max(index for index, stride in enumerate(stages.reduction()) if stride <= _WANTED_STRIDE)
    backbone = _create(source, features_only=True, out_indices=[stage])
    return _ConvNet(backbone, stages.reduction()[stage], stages.channels()[stage])


def _transformer(backbone: Any) -> Encoder:
    return _Transformer(backbone, backbone.patch_embed.patch_size[0], backbone.num_features)


def _dinov2(source: Pretrained) -> Any:
    import timm

    with torch.device("meta" if source.files else "cpu"):
        backbone = timm.create_model(source.model, dynamic_img_size=True)
    if source.files:
        stored = load_file(source.files[0])
        weights = {}
        for key, weight in stored.items():
            if ".query." in key:
                weight = torch.cat([stored[key.replace("query", part)] for part in ("query", "key", "value")])
            for theirs, ours in _DINOV2_NAMES.items():
                key = key.replace(theirs, ours)
            weights[key] = weight
        backbone.load_state_dict({key: weights[key] for key in backbone.state_dict()}, assign=True)
    return backbone

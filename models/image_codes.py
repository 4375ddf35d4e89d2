"""One vector, a code, for a whole image, from any pretrained timm model."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from capscope.base.errors import InputError
from capscope.formats.images import UnreadableImageError, photo_hash
from capscope.formats.records import Dataset, ImageEntry, Rejection
from capscope.models.encoder_revision import loading_encoder
from capscope.models.encoders import Encoder, load_backbone
from capscope.models.feature_cache import FeatureCache
from capscope.models.progress import Progress
from capscope.models.resize import resize

_SAMPLE_FOR_STATISTICS = 10_000


class ImageFile(NamedTuple):
    path: Path
    image_hash: str


Extraction = Callable[[str, str, Sequence[ImageFile]], Iterable[tuple[ImageFile, np.ndarray | str]]]
"""From an encoder's name and revision, and files, to what `CodeReader.read` gives for each, in any order."""


class WholeImageEncoder(Encoder):
    """Its map has one cell: the classifier's input, `head_width` wide, then the mean of the stage before."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, backbone: Any, revision: str) -> None:
        super().__init__()
        self.revision = revision
        config = backbone.pretrained_cfg
        self.backbone = backbone.eval().to(memory_format=torch.channels_last)
        self.side = config["input_size"][-1]
        self.image_size = self.side * 3 // 2  # a photo's shorter side then needs no enlarging
        self.register_buffer("mean", torch.tensor(config["mean"])[:, None, None])
        self.register_buffer("deviation", torch.tensor(config["std"])[:, None, None])
        with torch.no_grad():
            widths = [part.shape[1] for part in self._parts(torch.zeros(1, 3, self.side, self.side))]
        self.head_width, self.channels = widths[0], sum(widths)

    def forward(self, pixels: Tensor) -> Tensor:
        # Squeezed and not cropped, since captions also speak of what is at the edges.
        square = functional.interpolate(pixels, (self.side, self.side), mode="bilinear", antialias=True)
        return torch.cat(self._parts((square - self.mean) / self.deviation), dim=1)[..., None, None]

    @torch.inference_mode()
    def code(self, image: np.ndarray) -> Tensor:
        """1 x channels, for height x width x 3 RGB bytes, rounded as the cache rounds it."""
        return self(resize(image, self.image_size).to(self.mean.device)).flatten(1).half()

    def _parts(self, pixels: Tensor) -> list[Tensor]:
        if not hasattr(self.backbone, "forward_intermediates"):
            return [self.backbone(pixels)]
        last, [earlier] = self.backbone.forward_intermediates(pixels, indices=[-2])
        return [self.backbone.forward_head(last, pre_logits=True), earlier.mean(dim=(2, 3))]


def load_whole_image_encoder(name: str, device: torch.device) -> WholeImageEncoder:
    with loading_encoder(name):
        encoder = WholeImageEncoder(*load_backbone(name))
    return encoder.to(device)


class CodeScaler(nn.Module):
    """Takes the first `width` values of a code. If `standardised`, it evens out their heavy tails."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, width: int, *, standardised: bool) -> None:
        super().__init__()
        self._standardised = standardised
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))

    def fit(self, codes: Tensor) -> None:
        if self._standardised:
            sample = self._rooted(codes[:: 1 + len(codes) // _SAMPLE_FOR_STATISTICS])
            deviation, self.mean = torch.std_mean(sample, dim=0, correction=0)
            # A value that hardly varies in training must not be blown up when it does later.
            self.deviation = (deviation + deviation.mean()).clamp(min=0.01) / 2

    def forward(self, codes: Tensor) -> Tensor:
        return (self._rooted(codes) - self.mean) / self.deviation

    def _rooted(self, codes: Tensor) -> Tensor:
        codes = codes[:, : len(self.mean)].to(self.mean)
        return codes.sign() * codes.abs().sqrt() if self._standardised else codes


class CodedImages(NamedTuple):
    """Row i of `codes`, which are in half precision on the CPU, belongs to image i."""

    images: list[ImageEntry]
    hashes: list[str]
    codes: Tensor


class CodeReader:
    """Codes of image files, each computed once and then taken from the feature cache."""

    def __init__(self, name: str, device: torch.device) -> None:
        self._name = name
        self.encoder = load_whole_image_encoder(name, device)
        self._cache = FeatureCache(self.encoder, self.encoder.image_size)

    def read(self, file: ImageFile) -> np.ndarray | str:
        """The code, or the reason why the file is no usable image."""
        try:
            return self._cache.features(*file).flatten().half().cpu().numpy()
        except UnreadableImageError as error:
            return error.reason

    def read_all(
        self, dataset: Dataset, progress: Progress, extract: Extraction | None = None
    ) -> CodedImages:
        """The usable images; the others are added to `dataset.rejected`.

        Args:
            extract: Computes elsewhere the codes that the cache lacks.
        """
        files = _hashed(dataset, progress)
        distinct = {file.image_hash: file for _, file in files}
        missing = [file for key, file in distinct.items() if extract and not self._cache.has(key)]
        found: dict[str, np.ndarray | str] = {}
        for file, code in extract(self._name, self.encoder.revision, missing) if extract and missing else ():
            found[file.image_hash] = code
            progress("features", len(found), len(distinct))
        for key, file in distinct.items():
            if key not in found:
                found[key] = self.read(file)
                progress("features", len(found), len(distinct))

        images, hashes, codes = [], [], []
        for image, file in files:
            if isinstance(code := found[file.image_hash], str):
                dataset.rejected.append(Rejection(str(file.path), image.image_id, code))
            else:
                images.append(image)
                hashes.append(file.image_hash)
                codes.append(code)
        if not images:
            source, _, reason = dataset.rejected[-1]
            raise InputError(f"none of the images can be read; {source}: {reason}")
        return CodedImages(images, hashes, torch.from_numpy(np.stack(codes)))


def _hashed(dataset: Dataset, progress: Progress) -> list[tuple[ImageEntry, ImageFile]]:
    files = []
    for done, image in enumerate(dataset.images, 1):
        if image.path is None:
            raise InputError("the images are needed: name their folder")
        try:
            files.append((image, ImageFile(image.path, photo_hash(image.path, "apply"))))
        except OSError as error:
            dataset.rejected.append(Rejection(str(image.path), image.image_id, str(error.strerror)))
        progress("images", done, len(dataset.images))
    return files

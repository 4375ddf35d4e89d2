"""A frozen encoder's output for each image, computed once and kept on disk in half precision."""

import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from capscope.base.storage import cache_folder, hash_value, replacing
from capscope.formats.images import exif_of, read_image
from capscope.models.encoders import Encoder
from capscope.models.resize import resize

# With less room than this, features are computed again each time, which changes no result.
_MIN_FREE_BYTES = 2_000_000_000
_HALF_MAX = torch.finfo(torch.float16).max


class FeatureCache:
    """Keyed by the encoder's kind and revision, the image size and the image's content."""

    def __init__(self, encoder: Encoder, image_size: int) -> None:
        self._encoder = encoder
        self._image_size = image_size
        self._device = next(encoder.parameters()).device
        key = hash_value([type(encoder).__name__, encoder.revision, image_size])
        self._folder = cache_folder(f"features/{key}")

    def has(self, image_hash: str) -> bool:
        return self._path(image_hash).exists()

    def features(self, image: Path, image_hash: str) -> torch.Tensor:
        """1 x channels x rows x columns, on the encoder's device."""
        path = self._path(image_hash)
        cells = None
        with suppress(FileNotFoundError, ValueError, EOFError):
            cells = np.load(path)
        if cells is None:
            cells = self._encode(read_image(image, exif=exif_of(image_hash)))
            if shutil.disk_usage(self._folder).free > _MIN_FREE_BYTES:
                with replacing(path) as temporary, temporary.open("wb") as file:
                    np.save(file, cells)
        return torch.from_numpy(cells).to(self._device).float()[None].permute(0, 3, 1, 2)

    def _path(self, image_hash: str) -> Path:
        return self._folder / f"{image_hash}.npy"

    @torch.no_grad()
    def _encode(self, pixels: np.ndarray) -> np.ndarray:
        encoded = self._encoder(resize(pixels, self._image_size).to(self._device))
        return encoded[0].permute(1, 2, 0).clamp(-_HALF_MAX, _HALF_MAX).half().contiguous().cpu().numpy()

"""Object boxes from a pretrained detector, for images that come without any."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional

from capscope.base.errors import InputError
from capscope.base.storage import cache_folder, hash_file, hash_value, replacing
from capscope.formats.images import read_image
from capscope.formats.records import Box, Caption

# Far below what detectors are trained at: it costs the small objects, which captions seldom name.
_LONGER_SIDE = 384
_MIN_CONFIDENCE = 0.5


class Detector:
    """A Hugging Face object detector, such as facebook/detr-resnet-50. Its answers are cached by image."""

    def __init__(self, name: str, device: torch.device) -> None:
        self._name = name
        self._device = device
        self._folder = cache_folder(f"detections/{hash_value([name, _LONGER_SIDE, _MIN_CONFIDENCE])}")

    def detect(self, path: Path) -> list[Caption]:
        """The image's objects: category name, box in source pixels and confidence."""
        cached = self._folder / f"{hash_file(path)}.json"
        if not cached.exists():
            with replacing(cached) as temporary:
                temporary.write_text(json.dumps(self._run(path)))
        return [Caption(name, Box(*box), score) for name, box, score in json.loads(cached.read_text())]

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        try:
            import transformers
        except ImportError:
            raise InputError("a detector needs the detector extra: pip install transformers") from None
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            processor = transformers.AutoImageProcessor.from_pretrained(self._name)
            model = transformers.AutoModelForObjectDetection.from_pretrained(self._name)
        except (OSError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"cannot load the detector {self._name}: {reason}") from None
        return processor, model.to(self._device, memory_format=torch.channels_last).eval()

    @torch.inference_mode()
    def _run(self, path: Path) -> list[Caption]:
        processor, model = self._parts
        image = torch.tensor(read_image(path)).permute(2, 0, 1)
        height, width = image.shape[1:]
        size = [max(32, side * _LONGER_SIDE // max(height, width)) for side in (height, width)]
        pixels = functional.interpolate(image[None] / 255, size, mode="bilinear", antialias=True)
        mean, deviation = torch.tensor([processor.image_mean, processor.image_std])[..., None, None]
        pixels = ((pixels - mean) / deviation).to(self._device, memory_format=torch.channels_last)
        (found,) = processor.post_process_object_detection(
            model(pixel_values=pixels), threshold=_MIN_CONFIDENCE, target_sizes=[(height, width)]
        )
        return [
            Caption(model.config.id2label[label], Box(left, top, right - left, bottom - top), score)
            for label, (left, top, right, bottom), score in zip(
                found["labels"].tolist(), found["boxes"].tolist(), found["scores"].tolist(), strict=True
            )
        ]

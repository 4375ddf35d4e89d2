"""The captioners that capscope trains, its starter, and the original DenseCap's checkpoints."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from capscope.base.hardware import usable_gpus
from capscope.base.storage import current_hash
from capscope.formats.records import Box, Caption
from capscope.models.backends.base import Backend
from capscope.models.device import check_precision
from capscope.models.settings import CaptionSettings

if TYPE_CHECKING:
    from PIL.Image import Image

    from capscope.base.fetching import Listener
    from capscope.models.checkpoint import CheckpointInfo

STARTER, AUTHORS_MODEL = "starter", "densecap"
_BYTES_PER_SECOND = 2e8  # the original's weights take about five seconds an image


class Checkpoint(Backend):
    raw = True  # its words are its vocabulary's
    captioning: CaptionSettings

    @cached_property
    def info(self) -> "CheckpointInfo":
        from capscope.models.checkpoint import inspect_checkpoint

        return inspect_checkpoint(self.spec)

    @property
    def is_original(self) -> bool:
        return not self.info.header.training  # every checkpoint of ours says how it was trained

    def prepare(self, listener: "Listener") -> None:
        if self.spec == AUTHORS_MODEL:
            from capscope.formats.downloads import presets

            self.spec = str(presets.authors_checkpoint(listener))
        self.describes_boxes = self.info.kind == "densecap"
        self.seconds_per_image = max(0.5, self.info.path.stat().st_size / _BYTES_PER_SECOND)

    def identity(self) -> str:
        return current_hash(self.info.path if self.spec == STARTER else Path(self.spec))

    def settings(self) -> dict[str, Any]:
        return self.info.resolve(self.captioning)

    def revision(self) -> str | None:
        from capscope.models.encoder_revision import encoder_revision

        return encoder_revision(self.info)

    def check_device(self, device: str | None) -> None:
        if (precision := self.settings().get("precision", "float32")) != "float32" or device == "cuda":
            check_precision(precision, usable_gpus(device))

    def load(self, device: str | None) -> None:
        from capscope.models.captioner import load_captioner

        self._captioner: Any = load_captioner(self.info.path, device)
        # A GPU takes several images at once; on a CPU that gains nothing.
        self.batch_size = getattr(self._captioner, "batch_size", 1)

    def caption(self, images: list["Image"]) -> list[list[Caption]]:
        import numpy as np

        return self._captioner.caption(list(map(np.array, images)), self.captioning)

    def caption_boxes(self, image: "Image", boxes: Sequence[Box]) -> list[Caption]:
        import numpy as np

        return self._captioner.caption_boxes(np.array(image), boxes, self.captioning)

    def vocabulary(self) -> list[str]:
        return self.info.vocabulary

    def training_captions(self) -> list[str] | None:
        return self.info.training_captions()

    def training_images(self) -> dict[str, str]:
        return self.info.training_images

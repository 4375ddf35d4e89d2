"""Finds the regions that a model is to describe, and cuts them out."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from capscope.base.errors import InputError
from capscope.base.options import local_path
from capscope.formats.records import Box, Caption
from capscope.models.answering.hub_files import HubFiles, absolute_name, loading, require_extra
from capscope.models.backends.checkpoint import AUTHORS_MODEL, STARTER, Checkpoint
from capscope.models.settings import CaptionSettings

if TYPE_CHECKING:
    from PIL.Image import Image

    from capscope.base.fetching import Listener

REFERENCES = "references"
_DETECTOR = "hf:"
_MIN_CONFIDENCE = 0.5
_SMALLEST_SIDE = 32  # Qwen's processors refuse less than a patch
Corners = tuple[int, int, int, int]
Proposer = Callable[["Image"], list[Caption]]


def source_name(source: str) -> str:
    """The same from any folder."""
    if source.lower() in (STARTER, AUTHORS_MODEL, REFERENCES):
        return source.lower()
    if source.lower().startswith(_DETECTOR):
        return _DETECTOR + absolute_name(source[len(_DETECTOR) :])
    if not (path := local_path(source)).is_file() or path.suffix.lower() not in (".safetensors", ".t7"):
        raise InputError(
            f"--regions {source}: name starter, references, a detector as hf:NAME, or a DenseCap checkpoint"
        )
    return str(path)


def prepared_source(source: str, listener: "Listener") -> str:
    """Fetch and check it. A worker gets the result, which names one version of it."""
    if source.startswith(_DETECTOR):
        require_extra("hub", "transformers", "a detector")
        files = HubFiles.find(source.removeprefix(_DETECTOR))
        if not any("ObjectDetection" in one for one in files.config().get("architectures") or []):
            raise InputError(f"--regions {source}: this is no object detector")
        return f"{source}@{files.commit or ''}"
    (checkpoint := _checkpoint(source)).prepare(listener)
    if not checkpoint.describes_boxes:
        raise InputError(f"--regions {source}: this model proposes no regions")
    return checkpoint.spec


def source_identity(prepared: str) -> list[str | None]:
    if prepared.startswith(_DETECTOR):
        return [_detector_files(prepared).identity()]
    checkpoint = _checkpoint(prepared)
    return [checkpoint.identity(), checkpoint.revision()]


def load_proposer(prepared: str, device: str | None) -> Proposer:
    """It gives boxes with their scores, best first."""
    if prepared.startswith(_DETECTOR):
        return _detector(_detector_files(prepared), device)
    (checkpoint := _checkpoint(prepared)).load(device)
    return lambda image: checkpoint.caption([image])[0]


def crop_corners(box: Box, size: tuple[int, int]) -> Corners | None:
    """The part of the photo to show for a box. None if the box lies outside the photo."""
    spans = []
    for start, length, side in ((box.x, box.w, size[0]), (box.y, box.h, size[1])):
        first, last = max(0, math.floor(start)), min(side, math.ceil(start + length))
        if first > last or start >= side or start + length <= 0:
            return None
        shown = min(side, max(last - first, _SMALLEST_SIDE))
        first = min(max(0, (first + last - shown) // 2), side - shown)
        spans.append((first, first + shown))
    return spans[0][0], spans[1][0], spans[0][1], spans[1][1]


def _checkpoint(spec: str) -> Checkpoint:
    return Checkpoint(spec=spec, captioning=CaptionSettings())


def _detector_files(prepared: str) -> HubFiles:
    name, _, commit = prepared.removeprefix(_DETECTOR).rpartition("@")
    return HubFiles(name, None if Path(name).is_absolute() else commit)


def _detector(files: HubFiles, device: str | None) -> Proposer:
    from capscope.models.answering.hub_files import quiet_transformers
    from capscope.models.device import find_device

    with loading(files.name):
        detect = quiet_transformers().pipeline(
            "object-detection",
            files.name,
            revision=files.commit,
            device=find_device(device),
            trust_remote_code=False,
        )

    def propose(image: "Image") -> list[Caption]:
        found = []
        for one in sorted(detect(image, threshold=_MIN_CONFIDENCE), key=lambda one: -one["score"]):
            left, top, right, bottom = (float(one["box"][name]) for name in ("xmin", "ymin", "xmax", "ymax"))
            found.append(Caption(one["label"], Box(left, top, right - left, bottom - top), one["score"]))
        return found

    return propose

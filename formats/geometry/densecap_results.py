"""Writing the original DenseCap's `results.json`."""

from collections.abc import Sequence
from typing import Any

from capscope.formats.geometry.densecap_frame import to_densecap
from capscope.formats.records import Caption


def densecap_result(
    file_name: str, captions: Sequence[Caption], size: tuple[int, int] | None, image_size: int
) -> dict[str, Any]:
    """One entry of `results`. Without a `size`, the boxes are taken to be in the resized frame already."""
    result: dict[str, Any] = {"img_name": file_name}
    boxes = [caption.box for caption in captions if caption.box]
    if len(boxes) == len(captions):
        result["boxes"] = [
            to_densecap(box, *size, image_size) if size else [box.x + 1, box.y + 1, box.w, box.h]
            for box in boxes
        ]
    if all(caption.score is not None for caption in captions):
        result["scores"] = [caption.score for caption in captions]
    return result | {"captions": [caption.text for caption in captions]}

"""DenseCap on one CPU thread, at the published size, beside the plain way to compute the same.

int8 rounds the linear layers' weights to 8 bits, and their inputs and the Winograd tiles to as many bits as a
32-bit sum allows. Most of the starter's time is its encoder, so int8 hardly speeds it up.
"""

import itertools
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image, ImageOps
from torch.nn import functional
from torchvision.ops import box_convert, box_iou

from benchmarks.full_size_model import write_full_size_model
from benchmarks.measuring import Result, in_new_process, own_peak_bytes
from capscope.formats.geometry.densecap_frame import to_source
from capscope.formats.records import Caption
from capscope.models.checkpoint import inspect_checkpoint
from capscope.models.densecap.boxes import apply_deltas, suppress, to_xywh
from capscope.models.densecap.captioner import DenseCap
from capscope.models.resize import resize
from capscope.models.settings import CaptionSettings

_SIZE = (720, 480)
_PHOTOS = 2
_STARTER_PHOTOS = 20
_PROPOSALS = (300, 1000)
_PRECISIONS = ("float32", "int8")
_BGR_MEAN = (103.939, 116.779, 123.68)
_POOLED = (1, 3, 6, 9)


class _Timing(NamedTuple):
    captions: list[list[Caption]]
    seconds: float  # an image
    peak_bytes: int


def run(data: Path, scale: float = 1.0) -> list[Result]:
    """Time an image in CPU seconds, after loading and a first call. `scale` sets the number of photos."""
    photos = sample_photos(data, max(1, round(_PHOTOS * scale)))
    with tempfile.TemporaryDirectory() as folder:
        model = in_new_process(write_full_size_model, Path(folder) / "model.safetensors")
        plain = in_new_process(_time, model, photos, None)
        fast = {precision: in_new_process(_time, model, photos, precision) for precision in _PRECISIONS}
    rows = []
    for precision, proposals in itertools.product(_PRECISIONS, _PROPOSALS):
        ours, theirs = fast[precision][proposals], plain[proposals]
        same = agreement(ours.captions, theirs.captions)
        # Rounding can turn a tie in NMS or between two words, but only rarely.
        if precision == "float32" and same < 0.98:
            raise AssertionError(f"only {same:.1%} of the captions are those of the plain way")
        lengths = [len(caption.text.split()) for captions in ours.captions for caption in captions]
        note = (
            f"peak memory {ours.peak_bytes / 1e9:.2f} GB; {len(lengths) / len(photos):.0f} captions an "
            f"image, of {np.mean(lengths):.1f} words; {same:.1%} agree with the plain way's"
        )
        work = f"DenseCap at full size, {proposals:,} proposals, {precision}"
        rows.append(Result(work, theirs.seconds, ours.seconds, note))
    return [*rows, _starter_row(data, scale, fast["float32"][300])]


def _starter_row(data: Path, scale: float, full_size: _Timing) -> Result:
    photos = sample_photos(data, max(1, round(_STARTER_PHOTOS * scale)))
    exact, rounded = (in_new_process(_time, "starter", photos, name, [300])[300] for name in _PRECISIONS)
    note = (
        f"int8 takes {rounded.seconds:.2f} s, and over {len(photos)} photos "
        f"{agreement(rounded.captions, exact.captions):.1%} of its captions agree with float32's"
    )
    work = "the starter model against the full size, 300 proposals, float32"
    return Result(work, full_size.seconds, exact.seconds, note)


def sample_photos(data: Path, count: int) -> list[np.ndarray]:
    paths = sorted((data / "pascal50s/images").rglob("*.jpg"))
    chosen = paths[:: max(1, len(paths) // count)][:count]
    return [np.array(ImageOps.fit(Image.open(path).convert("RGB"), _SIZE)) for path in chosen]


def _time(
    path: Path | str, photos: list[np.ndarray], precision: str | None, counts: Sequence[int] = _PROPOSALS
) -> dict[int, _Timing]:
    """By number of proposals. No precision stands for the plain way."""
    torch.set_num_threads(1)
    model = DenseCap.load(inspect_checkpoint(path), torch.device("cpu"))
    if precision is None:
        model.network.to(memory_format=torch.contiguous_format)

    def caption(photo: np.ndarray, **options: Any) -> list[Caption]:
        settings = CaptionSettings(precision=precision or "float32", **options)
        return model.caption([photo], settings)[0] if precision else _plainly(model, photo, settings)

    caption(photos[0], proposals=10, image_size=96)
    timings = {}
    for proposals in counts:
        start = time.process_time()
        captions = [caption(photo, proposals=proposals) for photo in photos]
        seconds = (time.process_time() - start) / len(photos)
        peak = own_peak_bytes()
        timings[proposals] = _Timing(captions, seconds, peak)
    return timings


@torch.inference_mode()
def _plainly(model: DenseCap, photo: np.ndarray, settings: CaptionSettings) -> list[Caption]:
    """As the original works: PyTorch's layers in their default format, and 15 words for every proposal."""
    network, decoder, size = model.network, model.network.decoder, settings.image_size or model.image_size
    pixels = resize(photo, size).contiguous()
    encoded = pixels.flip(1) * 255 - torch.tensor(_BGR_MEAN)[:, None, None]
    for index, convolution in enumerate(network.get_submodule("encoder.convolutions").children()):
        encoded = convolution(encoded).relu_()
        if index in _POOLED:
            encoded = functional.max_pool2d(encoded, 2, ceil_mode=True)
    features = network.feature_map(encoded, pixels.shape[3], pixels.shape[2])
    proposals = network.proposer(encoded).best(settings.proposals, features.width, features.height)
    codes = network.codes(features, proposals)
    scores, boxes = network.score(codes)[:, 0], apply_deltas(proposals, network.deltas(codes))
    steps, state = [torch.full((len(codes),), decoder.end)], decoder.start(codes)
    for _ in range(decoder.max_words):
        logits, state = decoder.step(steps[-1], state)
        steps.append(logits.argmax(dim=1))
    rows, xywh = torch.stack([*steps[1:], steps[0]], dim=1).tolist(), to_xywh(boxes).tolist()
    return [
        Caption(
            model.vocabulary.text(rows[kept][: rows[kept].index(decoder.end)]),
            to_source(xywh[kept], photo.shape[1], photo.shape[0], size),
            scores[kept].item(),
        )
        for kept in suppress(boxes, scores, settings.final_nms, len(boxes)).tolist()
        if scores[kept] > settings.min_score
    ]


def agreement(these: list[list[Caption]], those: list[list[Caption]]) -> float:
    """The share of both sides' captions that the other side has too: the same words, at an IoU above 0.9."""
    shared = 0
    for ours, theirs in zip(these, those, strict=True):
        boxes = [torch.tensor([caption.box for caption in side]).reshape(-1, 4) for side in (ours, theirs)]
        overlaps = box_iou(*(box_convert(side, "xywh", "xyxy") for side in boxes))
        shared += sum(
            ours[one].text == theirs[other].text for one, other in (overlaps > 0.9).nonzero().tolist()
        )
    return 2 * shared / sum(map(len, these + those))

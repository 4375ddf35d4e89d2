"""DenseCap, `hf:`, image_match and the judge on a GPU, beside the CPU: their speed and agreement.

`BENCHMARK_CAPTIONER` and `BENCHMARK_MATCHER` name other models than SmolVLM and SigLIP.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps

from benchmarks.full_size_model import write_full_size_model
from benchmarks.inference import agreement
from benchmarks.measuring import Result
from capscope.base.fetching import SILENT
from capscope.base.hardware import cpu_has_bfloat16
from capscope.metrics.match.encoder import Encoder
from capscope.metrics.match.source import DEFAULT_MODEL, ModelSource
from capscope.models.answering.journal import Journal
from capscope.models.backends.registry import find_backend
from capscope.models.captioner import load_captioner
from capscope.models.device import find_device
from capscope.models.judging.asking import Case, Text, judged
from capscope.models.judging.choice import DEFAULT_JUDGE
from capscope.models.judging.registry import find_judge
from capscope.models.settings import CaptionSettings

_BUNDLED = Path(__file__).parents[1] / "cli/data/photos"
_ON_GPU = 128
_SIDES = [("cpu", "float32"), ("cpu", "bfloat16"), ("cuda", "float32"), ("cuda", "bfloat16")]


def run(data: Path, scale: float = 1.0) -> Iterator[Result]:
    if find_device(None).type != "cuda":
        yield Result("on a GPU", note="this machine has none")
        return
    photos = [
        ImageOps.fit(Image.open(path).convert("RGB"), (720, 480)) for path in sorted(_BUNDLED.iterdir())
    ]
    with tempfile.TemporaryDirectory() as folder:
        densecap = partial(_densecap, write_full_size_model(Path(folder, "model.safetensors")))
        yield from _measured(
            "DenseCap", densecap, photos, lambda *sides: f"{agreement(*sides):.1%} of captions agree"
        )
    yield from _measured("image_match's photos", _match, photos, _distance)
    yield from _measured("`hf:`, 64 tokens", _hub, photos, _same_texts)
    yield from _measured("the judge, 20 questions", _judge, photos, _largest_gap)


def _measured(name: str, load: Callable, photos: list[Image.Image], compare: Callable) -> Iterator[Result]:
    """Each side is set against the CPU in float32. The time is that of one photo, after a first call."""
    first = None
    for device, precision in _SIDES:
        if (device, precision) == ("cpu", "bfloat16") and not cpu_has_bfloat16():
            continue
        work, given = load(device, precision), photos if device == "cpu" else (photos * _ON_GPU)[:_ON_GPU]
        work(given[:32])
        start = time.perf_counter()
        found = work(given)[: len(photos)]
        seconds = (time.perf_counter() - start) / len(given)
        first = first or (seconds, found)
        note = f"{1 / seconds:.1f} photos a second; {compare(first[1], found)}"
        place = torch.cuda.get_device_name() if device == "cuda" else f"{torch.get_num_threads()} CPU threads"
        yield Result(f"{name} on {place}, {precision}", first[0], seconds, note)


def _densecap(path: Path, device: str, precision: str) -> Callable:
    model = load_captioner(path, device)
    return lambda photos: model.caption(list(map(np.array, photos)), CaptionSettings(precision=precision))


def _match(device: str, precision: str) -> Callable:
    source = ModelSource.find(os.environ.get("BENCHMARK_MATCHER", DEFAULT_MODEL))
    return Encoder(source.folder, precision, device).photos


def _hub(device: str, precision: str) -> Callable:
    name = os.environ.get("BENCHMARK_CAPTIONER", "HuggingFaceTB/SmolVLM-256M-Instruct")
    options = {"prompt": "detailed", "max_tokens": 64, "model_options": {"do_image_splitting": False}}
    backend = find_backend(f"hf:{name}", options | {"dtype": precision, "raw": True})
    backend.prepare(SILENT)
    backend.load(device)
    return backend.caption


def _judge(device: str, precision: str) -> Callable:
    (judge := find_judge(DEFAULT_JUDGE, {"dtype": precision})).prepare(SILENT)
    texts = [Text(f"There are {count} things.") for count in range(2, 12)]

    def chances(photos: list[Image.Image]) -> np.ndarray:
        cases = [Case(str(number), photo.copy, texts) for number, photo in enumerate(photos)]
        heard = judged(judge, cases, Journal(), lambda: device)
        return np.array([[case.verdicts[text].p_true for text in texts] for case in heard])

    return chances


def _largest_gap(these: np.ndarray, those: np.ndarray) -> str:
    return f"p_true differs by at most {np.abs(these - those).max():.0e}"


def _distance(these: np.ndarray, those: np.ndarray) -> str:
    return f"vectors of length 1 differ by at most {np.linalg.norm(these - those, axis=1).max():.0e}"


def _same_texts(these: list, those: list) -> str:
    same = sum(one == other for one, other in zip(these, those, strict=True))
    return f"{same} of {len(these)} texts are the same"

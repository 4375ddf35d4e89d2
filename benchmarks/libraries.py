"""DenseCap in float32 on one thread, beside the same network with its heavy layers in tuned libraries.

Every side captions only the boxes that survive, and stops each caption at its end. PyTorch's layers are
channels last. The kernels compute 3x3 convolutions by Winograd's F(4x4, 3x3), with ReLU and pooling fused;
larger tiles miss the tolerances against the original. Numba compiles them for the CPU at hand. With AVX-512
the linear layers are PyTorch's own, so a result with AVX2 says little about such a CPU.
"""

import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.full_size_model import write_full_size_model
from benchmarks.inference import agreement, sample_photos
from benchmarks.measuring import Result, cpu_seconds
from capscope.models.captioner import load_captioner
from capscope.models.settings import CaptionSettings

_HEAVY_LAYERS = ("encoder", "proposer.trunk", "fc6", "fc7", "decoder.logits")
_PHOTOS, _PROPOSALS = 10, (300, 1000)
_Layer = Callable[[Tensor], Tensor]


def run(data: Path, scale: float = 1.0) -> Iterator[Result]:
    """The sides take turns on each photo, so that the machine's drift touches all alike."""
    torch.set_num_threads(1)
    photos = sample_photos(data, max(1, round(_PHOTOS * scale)))
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ):
        path = write_full_size_model(Path(folder, "model.safetensors"))
        # The kernels, once in, stay; the others ask the variable at each call, so they come last.
        sides = {"capscope": _captioner(path, photos[0], None, kernels="on")}
        for name, convert in _LIBRARIES.items():
            sides[name] = _captioner(
                path, photos[0], convert and partial(convert, Path(folder)), kernels="off"
            )
        for proposals in _PROPOSALS:
            times, said = {name: [] for name in sides}, {name: [] for name in sides}
            for photo in photos:
                for name, side in sides.items():
                    caption = partial(side.caption, [photo], CaptionSettings(proposals=proposals))
                    times[name].append(cpu_seconds(partial(_keep, said[name], caption)))
            means = {name: statistics.mean(seconds) for name, seconds in times.items()}
            fastest = min(_LIBRARIES, key=means.__getitem__)
            for name in _LIBRARIES:
                work = f"{proposals:,} proposals against {name}{' (the fastest)' * (name == fastest)}"
                note = f"{_spread(times[name], times['capscope'])}; "
                note += f"{agreement(said['capscope'], said[name]):.1%} of the captions agree"
                yield Result(work, means[name], means["capscope"], note)


def _spread(theirs: list[float], ours: list[float]) -> str:
    ratios = [their / our for their, our in zip(theirs, ours, strict=True)]
    return (
        f"by photo {min(ratios):.2f} to {max(ratios):.2f}, with a median of {statistics.median(ratios):.2f} "
        f"and capscope ahead on {sum(ratio > 1 for ratio in ratios)} of {len(ratios)}"
    )


def _keep(said: list, caption: Callable[[], list]) -> None:
    said += caption()


def _captioner(path: Path, photo: np.ndarray, convert: Callable | None, *, kernels: str) -> object:
    os.environ["CAPSCOPE_KERNELS"] = kernels
    model, examples = load_captioner(path, "cpu"), {}
    layers = [model.network.get_submodule(name) for name in _HEAVY_LAYERS] if convert else []
    hooks = [
        one.register_forward_pre_hook(lambda one, given: examples.update({one: given[0]})) for one in layers
    ]
    model.caption([photo], CaptionSettings())
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        layer.forward = convert(layer, examples[layer].clone())
    for proposals in _PROPOSALS if convert else ():
        model.caption([photo], CaptionSettings(proposals=proposals))
    return model


def _compiled(folder: Path, layer: nn.Module, example: Tensor) -> _Layer:
    """Freezing lets it pack the weights once, and fuse each ReLU with its convolution."""
    return torch.compile(layer.forward, dynamic=example.ndim == 2, options={"freezing": True})


def _exported(folder: Path, layer: nn.Module, example: Tensor) -> str:
    file, axes = str(folder / f"{id(layer)}.onnx"), {"x": [0]} if example.ndim == 2 else None
    torch.onnx.export(layer, (example,), file, input_names=["x"], dynamic_axes=axes, dynamo=False)
    return file


def _onnx_runtime(folder: Path, layer: nn.Module, example: Tensor) -> _Layer:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(_exported(folder, layer, example), options)
    return lambda values: torch.from_numpy(session.run(None, {"x": values.contiguous().numpy()})[0])


def _openvino(folder: Path, layer: nn.Module, example: Tensor) -> _Layer:
    sys.modules["openvino_telemetry"] = None  # or importing OpenVINO would report to its makers
    import openvino

    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    model = openvino.Core().compile_model(_exported(folder, layer, example), "CPU", settings)
    return lambda values: torch.from_numpy(model(values.contiguous().numpy())[0])


_LIBRARIES = {
    "PyTorch, channels last": None,
    "torch.compile": _compiled,
    "ONNX Runtime": _onnx_runtime,
    "OpenVINO": _openvino,
}

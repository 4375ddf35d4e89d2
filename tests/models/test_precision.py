"""DenseCap with its layers swapped for kernels, and in reduced precision."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from capscope.formats.geometry.densecap_frame import to_densecap
from capscope.formats.images import read_image
from capscope.models.captioner import load_captioner
from capscope.models.densecap import captioner
from capscope.models.kernels import swap
from capscope.models.settings import CaptionSettings
from support.scenes import write_random_model

EVERY_REGION = CaptionSettings(proposals=40, min_score=-1000)


@pytest.fixture
def kernels_everywhere(monkeypatch):
    monkeypatch.setattr(captioner, "_WEIGHTS_WORTH_KERNELS", 0)
    monkeypatch.setattr(captioner, "_WEIGHTS_WORTH_A_MAPPING", 0)
    monkeypatch.setattr(swap, "_WEIGHTS_WORTH_A_KERNEL", 500)
    monkeypatch.setattr(swap, "_SKIPS_ZERO_FLOATS", True)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_random_model(tmp_path_factory.mktemp("model") / "model.safetensors")


@pytest.fixture(scope="module")
def images():
    draw = np.random.default_rng(0)
    return [draw.integers(0, 256, (rows, 8, 3), np.uint8) for rows in (6, 9, 6, 6, 6, 9, 6)]


def texts_and_boxes(captions):
    return [caption.text for caption in captions], np.array([caption.box for caption in captions])


def layer_names(model):
    return {type(layer).__name__ for layer in model.network.modules()}


@pytest.mark.parametrize("proposals", [300, 1000])
def test_kernels_give_the_originals_results(golden, kernels_everywhere, proposals):
    model = load_captioner(golden / "tiny.t7", "cpu")
    for expected in json.loads((golden / f"results_{proposals}.json").read_text())["results"]:
        image = read_image(golden / "images" / expected["img_name"])
        (captions,) = model.caption([image], CaptionSettings(proposals=proposals, min_score=-1000))
        boxes = [to_densecap(caption.box, image.shape[1], image.shape[0], 720) for caption in captions]
        assert [caption.text for caption in captions] == expected["captions"]
        np.testing.assert_allclose(boxes, expected["boxes"], atol=0.05, rtol=0)
        np.testing.assert_allclose([c.score for c in captions], expected["scores"], atol=0.002, rtol=0)
    assert {"WinogradConvolution", "SparseLinear", "CellSampler"} <= layer_names(model)


@pytest.mark.parametrize("beams", [1, 3])
def test_kernels_give_the_plain_layers_results(path, images, request, beams):
    settings = replace(EVERY_REGION, beams=beams)
    plain, fast = load_captioner(path, "cpu"), load_captioner(path, "cpu")
    expected = plain.caption(images, settings)
    request.getfixturevalue("kernels_everywhere")
    found = fast.caption(images, settings)
    assert "SparseLinear" in layer_names(fast) - layer_names(plain)
    for ours, theirs in zip(map(texts_and_boxes, found), map(texts_and_boxes, expected), strict=True):
        assert ours[0] == theirs[0]
        np.testing.assert_allclose(ours[1], theirs[1], atol=0.01)


def test_int8_is_close_to_float32_and_leaves_no_trace(path, images, kernels_everywhere):
    model, int8 = load_captioner(path, "cpu"), replace(EVERY_REGION, precision="int8")
    exact = model.caption(images, EVERY_REGION)
    boxes = [caption.box for caption in exact[0]]
    rounded, unrounded = (
        np.array([caption.score for caption in model.caption_boxes(images[0], boxes, settings)])
        for settings in (int8, EVERY_REGION)
    )
    assert 0 < np.abs(rounded - unrounded).max() < 0.03 * np.abs(unrounded).max()
    assert model.caption(images, int8)[3:4] == model.caption(images[3:4], int8)
    assert model.caption(images, EVERY_REGION) == exact


def test_the_gpus_batches_keep_each_image_to_itself(path, images, monkeypatch):
    monkeypatch.setattr(captioner, "check_precision", lambda *_: None)
    monkeypatch.setattr(captioner.DenseCap, "batch_size", 16)
    model, settings = load_captioner(path, "cpu"), replace(EVERY_REGION, precision="bfloat16")
    batches = []
    model.network.encoder.register_forward_hook(
        lambda _, __, output: batches.append((len(output), output.dtype))
    )
    together = model.caption(images, settings)
    assert batches == [(4, torch.bfloat16)] * 3
    assert all(together)
    assert together == [model.caption([image], settings)[0] for image in images]
    assert all(model.caption(images[:1], replace(settings, beams=2)))


@pytest.mark.parametrize(
    ("machine", "variable", "expected"),
    [("x86_64", None, True), ("arm64", None, False), ("x86_64", "off", False)],
)
def test_float32_takes_the_kernels_only_where_they_are_known_to_win(
    path, images, monkeypatch, machine, variable, expected
):
    monkeypatch.setattr(captioner, "_WEIGHTS_WORTH_KERNELS", 0)
    monkeypatch.setattr(captioner.platform, "machine", lambda: machine)
    monkeypatch.setenv("CAPSCOPE_KERNELS", variable) if variable else monkeypatch.delenv(
        "CAPSCOPE_KERNELS", False
    )
    model = load_captioner(path, "cpu")
    model.caption(images[:1], EVERY_REGION)
    assert model.batch_size == 1
    assert ("kernels" in type(model.network.encoder).__module__) == expected

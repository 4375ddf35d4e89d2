import json
import random
from dataclasses import replace
from functools import partial

import pytest
import torch
from PIL import Image, ImageDraw
from safetensors.torch import load_file
from torchvision.ops import box_convert, box_iou

from capscope.base.errors import InputError
from capscope.base.storage import hash_file
from capscope.formats.datasets import load_dataset
from capscope.formats.images import read_image
from capscope.models.captioner import load_captioner
from capscope.models.checkpoint import inspect_checkpoint
from capscope.models.settings import CaptionSettings
from capscope.models.training import loop
from capscope.models.training.densecap.learner import DenseCapLearner
from capscope.models.training.densecap.recipes import RECIPES
from capscope.models.training.options import DenseCapTraining
from capscope.models.training.trainer import train, training_state
from support.encoders import saved_encoder

train_densecap = partial(train, DenseCapLearner)


@pytest.fixture(autouse=True)
def narrow_recipes(monkeypatch):
    for name, recipe in RECIPES.items():
        recipe = replace(recipe, reduced_channels=recipe.reduced_channels and 16)
        monkeypatch.setitem(
            RECIPES, name, replace(recipe, code_width=48, decoder_width=32, proposal_width=16)
        )


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    encoder = saved_encoder("test_vit", tmp_path_factory.mktemp("encoder"))
    return DenseCapTraining(encoder=encoder, image_size=64, epochs=1, min_word_count=1, device="cpu")


@pytest.fixture
def squares(tmp_path):
    """Twelve pictures of a red or a blue square, described in Visual Genome's layout."""
    (tmp_path / "images").mkdir()
    chance, described = random.Random(0), []
    for number in range(12):
        colour, x, y = ["red", "blue"][number % 2], chance.randrange(60), chance.randrange(40)
        image = Image.new("RGB", (128, 96), "white")
        ImageDraw.Draw(image).rectangle([x, y, x + 49, y + 49], fill=colour)
        image.save(tmp_path / "images" / f"{number}.png")
        region = {
            "image_id": number,
            "phrase": f"{colour} square.",
            "x": x,
            "y": y,
            "width": 50,
            "height": 50,
        }
        described.append({"id": number, "regions": [region]})
    first = described[0]["regions"]
    first += [first[0] | {"phrase": "long " * 16}, first[0] | {"phrase": "off", "x": 500, "width": 0}]
    (tmp_path / "regions.json").write_text(json.dumps(described))
    return load_dataset(tmp_path / "images", tmp_path / "regions.json")


def quiet(stage, done, total):
    pass


def test_it_learns_to_find_and_name_squares(squares, options, tmp_path):
    out = tmp_path / "new" / "model.safetensors"
    squares.images[5].path.write_bytes(b"no picture")
    report = train_densecap(squares, out, replace(options, epochs=20, learning_rate=5e-3), quiet)
    assert report["training_images"] == 11
    assert [rejection.record for rejection in squares.rejected][-1] == "5"
    assert any("more than 15 words: 1" in warning for warning in squares.warnings)
    assert sorted(path.name for path in out.parent.iterdir()) == ["model.curves.png", "model.safetensors"]

    info = inspect_checkpoint(out)
    assert sorted(info.training_captions()) == ["blue square"] * 5 + ["red square"] * 6
    assert info.training_images["3"] == hash_file(squares.images[3].path)
    assert not any(name.startswith("encoder") for name in load_file(out))
    captioner = load_captioner(out, "cpu")
    for image, text in zip(squares.images[2:4], ["red square", "blue square"], strict=True):
        best = captioner.caption([read_image(image.path)], CaptionSettings())[0][0]
        corners = box_convert(torch.tensor([best.box, image.references[0].box]), "xywh", "xyxy")
        assert best.text == text
        assert box_iou(corners, corners)[0, 1] > 0.5


def test_an_interrupted_run_reaches_the_same_bytes(squares, options, tmp_path, monkeypatch):
    options = replace(options, epochs=2, validation_share=0.1)
    report = train_densecap(squares, tmp_path / "whole", options, quiet)
    assert 0 <= report["validation_dense_map"] <= report["validation_detection_map"] <= 1
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(loop, "_MAX_SHARE_SPENT_SAVING", 1e9)
    steps = []

    def interrupting(stage, done, total):
        if stage == "training":
            steps.append(done)
            if len(steps) == 9:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_densecap(squares, tmp_path / "resumed", options, interrupting)
    train_densecap(squares, tmp_path / "resumed", options, interrupting)
    assert steps == [*range(9), *range(8, 13)]
    assert hash_file(tmp_path / "resumed") == hash_file(tmp_path / "whole")


@pytest.mark.parametrize("recipe", ["best", "published"])
def test_fine_tuning_changes_only_the_later_layers(squares, options, tmp_path, recipe):
    out, encoder = tmp_path / "tuned.safetensors", saved_encoder("test_resnet", tmp_path)
    train_densecap(
        squares, out, replace(options, recipe=recipe, encoder=encoder, limit=3, fine_tune=True), quiet
    )
    before = load_file(tmp_path / "model.safetensors")
    after = load_captioner(out, "cpu").network.encoder.backbone.state_dict()
    changed = [name for name, weight in after.items() if not torch.equal(weight, before[name])]
    assert changed
    assert len(inspect_checkpoint(out).training_images) == 3
    assert not any(name.startswith("conv1") or "running" in name for name in changed)


def test_captions_and_object_boxes_are_enough(squares, options, tmp_path):
    captions = [{"image_id": n, "caption": "There is a brown dog sleeping on a couch."} for n in range(3)]
    images = [{"id": n, "file_name": f"{n}.png", "width": 256, "height": 192} for n in range(3)]
    boxes = [{"image_id": n, "category_id": 7, "bbox": [140, 100, 90, 80]} for n in range(2)]
    instances = {"images": images, "annotations": boxes, "categories": [{"id": 7, "name": "Dog"}]}
    (tmp_path / "captions.json").write_text(json.dumps({"images": images, "annotations": captions}))
    (tmp_path / "instances.json").write_text(json.dumps(instances))
    dataset, out = load_dataset(tmp_path / "images", tmp_path / "captions.json"), tmp_path / "model"

    with pytest.raises(InputError, match="have no boxes"):
        train_densecap(dataset, out, options, quiet)
    with pytest.raises(InputError, match="not a COCO instances file"):
        train_densecap(dataset, out, replace(options, objects=tmp_path / "captions.json"), quiet)
    train_densecap(dataset, out, replace(options, objects=tmp_path / "instances.json"), quiet)
    assert inspect_checkpoint(out).training_captions() == ["a brown dog sleeping on a couch"] * 2
    assert "left out of training, images without a region: 1" in dataset.warnings


def test_what_cannot_work_is_refused(squares, options, tmp_path):
    for out, changes, cause in [
        (tmp_path, {}, "is a folder"),
        (tmp_path / "regions.json" / "model", {}, "cannot write"),
        (tmp_path / "model", {"encoder": "no_such_net"}, "cannot load the encoder no_such_net"),
        (tmp_path / "model", {"min_word_count": 99}, "no word occurs 99 times"),
        (tmp_path / "model", {"recipe": "fast"}, "best or published"),
        (tmp_path / "model", {"epochs": 0}, "epochs must be"),
    ]:
        with pytest.raises(InputError, match=cause):
            train_densecap(squares, out, replace(options, **changes), quiet)
    with (
        training_state(tmp_path / "model"),
        pytest.raises(InputError, match="another training"),
    ):
        train_densecap(squares, tmp_path / "model", options, quiet)

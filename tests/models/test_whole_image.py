import json
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.numpy import load_file

from capscope.base.errors import InputError
from capscope.base.storage import hash_file
from capscope.cli.main import main
from capscope.formats.datasets import load_dataset
from capscope.formats.images import read_image
from capscope.formats.records import Caption
from capscope.models.captioner import load_captioner
from capscope.models.checkpoint import inspect_checkpoint
from capscope.models.nic.word_rules import WordRules
from capscope.models.settings import CaptionSettings
from capscope.models.training import trainer
from capscope.models.training.options import WholeImageTraining
from capscope.models.training.whole_image import nic
from capscope.models.training.whole_image.retrieval import RetrievalLearner
from support.encoders import saved_encoder

COLOURS = ["red", "green", "blue", "yellow"]
TRAINERS = {learner.kind: partial(trainer.train, learner) for learner in (nic.NicLearner, RetrievalLearner)}


def quiet(stage, done, total):
    pass


@pytest.fixture(scope="module", autouse=True)
def quick_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "draw_curves", lambda *_: None)  # DenseCap's and the flows' tests draw them
        for name, recipe in nic.RECIPES.items():
            patch.setitem(nic.RECIPES, name, replace(recipe, embedding_width=32, state_width=64))
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Sixteen noisy walls in four colours."""
    folder, references = tmp_path_factory.mktemp("walls"), {}
    (folder / "images").mkdir()
    for number in range(16):
        colour = COLOURS[number % 4]
        wall = np.array(Image.new("RGB", (40, 30), colour))
        wall ^= np.random.default_rng(number).integers(0, 16, wall.shape, np.uint8)
        Image.fromarray(wall).save(folder / "images" / f"{colour}{number}.png")
        references[f"{colour}{number}"] = [
            f"A {colour} wall.",
            f"A  {colour}\nwall!",
            f"Wall {number}, {colour}.",
        ]
    (folder / "references.json").write_text(json.dumps(references))
    return folder


@pytest.fixture
def walls(folder):
    return load_dataset(folder / "images", folder / "references.json")


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    return WholeImageTraining(
        encoder=saved_encoder("test_vit", tmp_path_factory.mktemp("encoder")), device="cpu"
    )


@pytest.fixture(scope="module")
def models(private_cache, folder, options):
    for kind, train in TRAINERS.items():
        train(load_dataset(folder / "images", folder / "references.json"), folder / kind, options, quiet)
    return folder


@pytest.mark.parametrize("kind", TRAINERS)
def test_at_its_defaults_it_learns_the_colours_of_a_few_images(models, walls, kind):
    captioner, info = load_captioner(models / kind, "cpu"), inspect_checkpoint(models / kind)
    images = [read_image(image.path) for image in walls.images[:4]]
    together = captioner.caption(images, CaptionSettings(min_score=99))
    assert together == [captioner.caption([image], CaptionSettings())[0] for image in images]
    for (caption,), colour in zip(together, COLOURS, strict=True):
        assert caption.text in (
            [f"a {colour} wall"] if kind == "nic" else [f"A {colour} wall.", f"A {colour} wall!"]
        )
    assert len(info.training_captions()) == 48
    assert info.training_images["red0"] == hash_file(walls.images[0].path)


def test_only_the_settings_that_matter_are_resolved(models):
    settings = CaptionSettings(proposals=7, image_size=64)
    assert inspect_checkpoint(models / "nic").resolve(settings) == {"beams": 3, "length_penalty": 1}
    assert inspect_checkpoint(models / "nic").resolve(CaptionSettings(beams=1)) == {"beams": 1}
    assert inspect_checkpoint(models / "retrieval").resolve(CaptionSettings(beams=1)) == {}


@pytest.mark.parametrize("kind", TRAINERS)
def test_an_interrupted_run_reaches_the_same_bytes(walls, options, tmp_path, kind):
    options, steps = replace(options, epochs=2, validation_share=0.25), []
    report = TRAINERS[kind](walls, tmp_path / "whole", options, quiet)
    assert report["training_captions"] == 36
    assert 0 <= report["validation_accuracy"] <= 1

    def interrupting(stage, done, total):
        if stage == "training":
            steps.append(done)
            if len(steps) == 8:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        TRAINERS[kind](walls, tmp_path / "resumed", options, interrupting)
    TRAINERS[kind](walls, tmp_path / "resumed", options, interrupting)
    assert steps == [*range(8), *range(5, 11)]
    assert hash_file(tmp_path / "resumed") == hash_file(tmp_path / "whole")


@pytest.mark.parametrize(
    ("kind", "table"), [("nic", "decoder.embedding.weight"), ("retrieval", "embedding.weight")]
)
def test_the_published_recipes_start_from_glove_and_never_give_an_empty_caption(
    walls, options, tmp_path, kind, table
):
    vector = np.linspace(-1, 1, 60)
    (tmp_path / "glove.txt").write_text(" ".join(["red", *map(str, vector)]))
    options = replace(options, recipe="published", glove=tmp_path / "glove.txt", epochs=1, learning_rate=1e-6)
    assert TRAINERS[kind](walls, tmp_path / "model", options, quiet)["words_with_vectors"] == 1
    row = inspect_checkpoint(tmp_path / "model").vocabulary.index("red")
    assert load_file(tmp_path / "model")[table][row] == pytest.approx(vector, abs=1e-4)
    [[caption]] = load_captioner(tmp_path / "model").caption(
        [read_image(walls.images[0].path)], CaptionSettings()
    )
    assert caption.text


def test_what_is_left_out_is_reported_and_too_little_is_refused(walls, options, tmp_path):
    (tmp_path / "broken.png").write_bytes(b"no picture")
    first, second, third = walls.images[:3]
    walls.images = [
        first,
        replace(second, path=tmp_path / "broken.png"),
        replace(third, references=(Caption("?!"),)),
    ]
    with pytest.raises(InputError, match="at least two images"):
        TRAINERS["retrieval"](walls, tmp_path / "model", options, quiet)
    assert [(record, reason) for _, record, reason in walls.rejected] == [
        ("blue2", "the image has no caption"),
        ("green1", "not an image in a known format"),
    ]
    with pytest.raises(InputError, match="cannot load the encoder no_such_net"):
        TRAINERS["nic"](walls, tmp_path / "model", replace(options, encoder="no_such_net"), quiet)


@pytest.fixture
def search(models, monkeypatch, capsys):
    def run(*arguments, model="retrieval", status=0):
        command = ["capscope", "search", *arguments, "--model", models / model, "--format", "json"]
        monkeypatch.setattr(sys, "argv", list(map(str, command)))
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return out and json.loads(out), err

    return run


def test_search_finds_images_and_captions_and_measures_recall(search, folder):
    images = folder / "images"
    found, said = search("A BLUE wall, xyzzy", "--images", images, "--top", 4)
    assert {row["path"] for row in found} == set(map(str, images.glob("blue*")))
    assert "does not know: xyzzy" in said

    found, _ = search("--image", images / "green1.png", "--top", 6)
    assert len({row["caption"] for row in found if "green" in row["caption"]}) == 6
    assert sorted(found, key=lambda row: -row["similarity"]) == found

    figures, said = search("--images", images, "--references", folder / "references.json")
    assert (figures["images"], figures["captions"], figures["text_to_image_recall_at_5"]) == (16, 48, 1)
    assert "trained on 16 of these 16 images" in said


def test_a_search_that_cannot_work_is_refused(search, folder):
    images = ["--images", folder / "images"]
    assert "knows no word of 'xyzzy'" in search("xyzzy", *images, status=2)[1]
    assert "is a nic model" in search("wall", *images, model="nic", status=2)[1]
    assert "give a text" in search(*images, status=2)[1]
    assert "give no text" in search("wall", "--image", folder / "images" / "red0.png", status=2)[1]


def test_nic_repeats_only_the_words_that_its_captions_repeat():
    rules = WordRules(5)
    unknown, a, dog, cat = range(4)
    rules.fit([[a, dog, a, cat], [a, dog], [unknown, dog]], unknown)
    said = torch.tensor([[False, True, True, False, False]])
    [logits] = rules(torch.zeros(1, 5), said)
    assert logits.softmax(dim=0).nonzero().flatten().tolist() == [a, cat, 4]
    assert logits[cat] > logits[a]

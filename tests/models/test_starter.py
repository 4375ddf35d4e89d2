"""The shipped model, and the detector that labelled its data. Both load weights from the model hub."""

import json

import numpy as np
import pytest
import torch

from capscope.formats.datasets import load_dataset
from capscope.formats.images import read_image
from capscope.formats.text import normalise
from capscope.metrics.overlap import nearest_references
from capscope.models.captioner import load_captioner
from capscope.models.checkpoint import inspect_checkpoint
from capscope.models.settings import CaptionSettings
from capscope.models.training.densecap.detector import Detector


@pytest.fixture(scope="module")
def starter():
    return load_captioner("starter", "cpu")


def test_it_finds_an_elephant(starter, golden):
    (captions,) = starter.caption([read_image(golden / "images" / "elephant.png")], CaptionSettings())
    assert any("elephant" in caption.text and caption.box.h > 200 for caption in captions[:3])


@pytest.mark.parametrize(("height", "width"), [(1, 1), (500, 1), (1, 500)])
def test_its_boxes_stay_inside_even_the_thinnest_image(starter, height, width):
    image = np.full((height, width, 3), 128, np.uint8)
    (captions,) = starter.caption([image], CaptionSettings(min_score=-1000, image_size=64))
    assert captions
    for _, (x, y, w, h), _ in captions:
        assert -1e-3 <= x < x + w <= width + 1e-3
        assert -1e-3 <= y < y + h <= height + 1e-3


def test_it_holds_no_coco_sentence_and_saw_training_images_only(data):
    info = inspect_checkpoint("starter")
    coco = json.loads((data / "coco" / "captions_train.json").read_text())
    assert not set(info.training_captions()) & {normalise(row["caption"]) for row in coco["annotations"]}
    assert len(info.training_images) > 1000
    assert set(info.training_images) <= {str(image["id"]) for image in coco["images"]}


def test_the_detector_finds_the_elephant_once(golden, monkeypatch):
    pytest.importorskip("transformers")
    detector, photo = (
        Detector("facebook/detr-resnet-50", torch.device("cpu")),
        golden / "images" / "elephant.png",
    )
    found = detector.detect(photo)
    assert any(name == "elephant" and box.h > 200 and score > 0.9 for name, box, score in found)
    monkeypatch.delattr(Detector, "_run")
    assert detector.detect(photo) == found


def test_its_captions_fit_their_own_references_on_unseen_photos(starter, data):
    images = load_dataset(data / "pascal50s" / "images", data / "pascal50s" / "pascal50S.mat").images[::50]
    described = starter.caption([read_image(image.path) for image in images], CaptionSettings())
    best = [[caption.text for caption in captions[:10]] for captions in described]
    references = [[reference.text for reference in image.references] for image in images]

    def mean_overlap(references):
        return np.mean(
            [mso for pair in zip(best, references, strict=True) for mso, _ in nearest_references(*pair)]
        )

    assert mean_overlap(references) >= max(0.14, 2.5 * mean_overlap(references[7:] + references[:7]))
    assert np.median([len({caption.text for caption in captions}) for captions in described]) >= 3

import subprocess
import sys

import numpy as np
import pytest
import torch
from torchvision.ops import nms

from capscope.base.errors import InputError
from capscope.formats.geometry.densecap_frame import to_source
from capscope.formats.images import read_image
from capscope.models.densecap.boxes import suppress, to_corners, to_xywh
from capscope.models.device import find_device
from capscope.models.settings import CaptionSettings


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


@pytest.mark.parametrize("shape", [(1, 1), (900, 1), (1, 900), (3, 5000)])
def test_the_thinnest_images_are_captioned(tiny, shape):
    (captions,) = tiny.caption([noise(*shape)], CaptionSettings(min_score=-1000, image_size=128))
    assert captions
    assert np.isfinite([[*caption.box, caption.score] for caption in captions]).all()


def test_the_score_cut_and_final_nms(tiny):
    def captions(**settings):
        return tiny.caption([noise(90, 120)], CaptionSettings(proposals=50, image_size=160, **settings))[0]

    everything = captions(min_score=-1000)
    assert 3 < len(everything) < len(captions(min_score=-1000, final_nms=0)) == 50
    assert captions(min_score=everything[3].score) == everything[:3]
    assert captions(min_score=1000) == []


def test_given_boxes_get_the_captions_of_the_same_proposals(golden, tiny):
    stages, image = np.load(golden / "raccoon_300.npz"), read_image(golden / "images" / "raccoon.png")
    proposals = to_xywh(torch.tensor(stages["proposals_xcycwh"][:40])).tolist()
    boxes = [to_source(xywh, 1024, 555, 720) for xywh in proposals]
    captions = tiny.caption_boxes(image, boxes, CaptionSettings())
    rows = [[*row, 54] for row in (stages["pre_nms_tokens"][:40] - 1).tolist()]
    assert [c.text for c in captions] == [tiny.vocabulary.text(row[: row.index(54)]) for row in rows]
    assert [c.box for c in captions] == boxes
    np.testing.assert_allclose([c.score for c in captions], stages["pre_nms_scores"][:40], atol=0.002)


@pytest.mark.parametrize("limit", [1, 7, 30, 1000])
def test_stopping_nms_early_changes_nothing(limit):
    torch.manual_seed(limit)
    boxes, scores = torch.rand(600, 4) * 30 + 20, torch.rand(600)
    in_full = nms(to_corners(boxes) + torch.tensor([0, 0, 1, 1]), scores, 0.4)
    assert suppress(boxes, scores, 0.4, limit).tolist() == in_full[:limit].tolist()


@pytest.mark.parametrize("name", ["cuda:99", "tpu", *([] if torch.cuda.is_available() else ["cuda"])])
def test_a_device_that_is_not_there_is_refused(name):
    with pytest.raises(InputError, match=name):
        find_device(name)


def test_captioning_on_a_cpu_leaves_torchs_compiler_unloaded(random_model):
    """With it, a worker that holds the full-size model passes 2 GB."""
    program = (
        "import sys, numpy; from capscope.models.captioner import CaptionSettings, load_captioner; "
        "load_captioner(sys.argv[1], 'cpu').caption([numpy.zeros((9, 9, 3), 'uint8')], CaptionSettings()); "
        "sys.exit('torch._dynamo' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, random_model]).returncode == 0

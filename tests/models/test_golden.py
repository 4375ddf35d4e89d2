"""Against the outputs of the original Torch7 code."""

import json

import numpy as np
import pytest
import torch

from capscope.formats.geometry.densecap_frame import to_densecap
from capscope.formats.images import read_image
from capscope.models.decoding import decode
from capscope.models.resize import resize
from capscope.models.settings import CaptionSettings

PHOTOS = ["astronaut", "elephant", "raccoon"]


@pytest.mark.parametrize("proposals", [300, 1000])
def test_results_are_the_originals(golden, tiny, proposals):
    results = json.loads((golden / f"results_{proposals}.json").read_text())["results"]
    assert results
    for expected in results:
        image = read_image(golden / "images" / expected["img_name"])
        (captions,) = tiny.caption([image], CaptionSettings(proposals=proposals, min_score=-1000))
        boxes = [to_densecap(caption.box, image.shape[1], image.shape[0], 720) for caption in captions]
        assert [caption.text for caption in captions] == expected["captions"]
        np.testing.assert_allclose(boxes, expected["boxes"], atol=0.05, rtol=0)
        np.testing.assert_allclose([c.score for c in captions], expected["scores"], atol=0.002, rtol=0)


@pytest.mark.parametrize("photo", ["astronaut", "raccoon"])
def test_resizing_is_the_originals(golden, photo):
    pixels = resize(read_image(golden / "images" / f"{photo}.png"), 720)
    np.testing.assert_allclose(pixels[0], np.load(golden / f"{photo}_300.npz")["resized_rgb"], atol=1e-6)


class WithTheOriginalsBug:
    """After the first word, the original's beam search fills the hidden state from the cell state."""

    def __init__(self, decoder):
        self.decoder, self.end, self.max_words = decoder, decoder.end, decoder.max_words
        self.start = decoder.start

    def step(self, tokens, state):
        logits, (hidden, cell, *rest) = self.decoder.step(tokens, state)
        return logits, (cell if (tokens == self.end).all() else hidden, cell, *rest)


@pytest.mark.parametrize("photo", PHOTOS)
@torch.inference_mode()
def test_beam_search_is_the_originals_or_better_once_its_bug_is_put_back(
    golden, tiny, log_probability, photo
):
    stages = np.load(golden / f"{photo}_300.npz")
    decoder = WithTheOriginalsBug(tiny.network.decoder)
    rows = [[*row, decoder.end] for row in (stages["beam3_tokens"] - 1).tolist()]
    expected = [row[: row.index(decoder.end)] for row in rows]
    codes = torch.tensor(stages["codes"])
    found = decode(decoder, codes, 3, 0)
    # The original can push a finished caption out of its beam, and end up with a less likely one.
    differing = [index for index in range(300) if found[index] != expected[index]]
    assert len(differing) < 15
    for index in differing:
        ours, theirs = ([*row[index], decoder.end][:15] for row in (found, expected))
        code = codes[index : index + 1]
        assert log_probability(decoder, code, ours) > log_probability(decoder, code, theirs)

import itertools

import pytest
import torch

from capscope.models import decoding
from capscope.models.decoder import Decoder
from capscope.models.decoding import decode

WORDS, MAX_WORDS = 3, 4


@pytest.fixture(params=[False, True], ids=["plain", "reminded"])
def decoder(request):
    torch.manual_seed(0)
    decoder = Decoder(6, 8, 10, WORDS, MAX_WORDS, reminded=request.param).requires_grad_(False)
    for parameter in decoder.parameters():
        parameter.normal_()
    return decoder


@pytest.fixture
def codes(decoder):
    return torch.randn(40, 6)


@pytest.mark.parametrize("penalty", [0, 0.6, 1, 2])
def test_a_wide_beam_finds_what_trying_every_caption_finds(decoder, codes, log_probability, penalty):
    captions = [list(c) for n in range(MAX_WORDS + 1) for c in itertools.product(range(WORDS), repeat=n)]
    said = [[*caption, decoder.end][:MAX_WORDS] for caption in captions]
    scores = torch.stack(
        [log_probability(decoder, codes, tokens) / len(tokens) ** penalty for tokens in said]
    )
    expected = [captions[index] for index in scores.argmax(dim=0)]
    assert len(set(map(tuple, expected))) > 1
    assert decode(decoder, codes, 100, penalty) == expected


@pytest.mark.parametrize("beams", [1, 2, 5])
def test_batching_changes_nothing(decoder, codes, beams, monkeypatch):
    together = decode(decoder, codes, beams, 1)
    monkeypatch.setattr(decoding, "_LOGITS_AT_ONCE", 1)
    assert decode(decoder, codes, beams, 1) == together
    assert decode(decoder, codes[:0], beams, 1) == []


def test_the_training_loss_is_the_likelihood_that_decoding_uses(decoder, codes, log_probability):
    captions = [[2, 0, 1], [], [1]]
    each = [log_probability(decoder, codes[i : i + 1], [*c, decoder.end]) for i, c in enumerate(captions)]
    assert decoder.loss(codes[:3], captions) == pytest.approx(-sum(each).item() / 3, rel=1e-5)

import itertools

import pytest
import torch

from capscope.models.captioner import load_captioner


@pytest.fixture(scope="session")
def golden(data):
    return data / "densecap-golden"


@pytest.fixture(scope="session")
def tiny(golden):
    return load_captioner(golden / "tiny.t7", "cpu")


@pytest.fixture
def log_probability():
    def of_tokens(decoder, codes, tokens):
        total, state = 0, decoder.start(codes)
        for previous, token in itertools.pairwise([decoder.end, *tokens]):
            logits, state = decoder.step(torch.full((len(codes),), previous), state)
            total += logits.log_softmax(dim=1)[:, token]
        return total

    return of_tokens

"""Every score, of each image and of the corpus, against pycocoevalcap's."""

import json
from pathlib import Path

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor as JavaMeteor
from pycocoevalcap.rouge.rouge import Rouge

from capscope.base.storage import hash_value
from capscope.metrics.scoring import score

BLEUS = ["bleu_1", "bleu_2", "bleu_3", "bleu_4"]


@pytest.fixture(scope="module")
def result(sample):
    return score(*(dict(enumerate(side)) for side in sample), metrics="bleu,rouge,cider,meteor")


@pytest.fixture(scope="module")
def tokenised(sample, java_tokenise):
    candidates, references = sample
    tokens = iter(java_tokenise([caption for image in references for caption in image] + candidates))
    truth = {place: [next(tokens) for _ in image] for place, image in enumerate(references)}
    return truth, {place: [caption] for place, caption in enumerate(tokens)}


def assert_equal(result, name, corpus, images):
    np.testing.assert_allclose([image[name] for image in result.images.values()], images, 1e-9, 1e-12)
    assert result.scores[name] == pytest.approx(corpus, abs=1e-9)


def test_bleu(result, tokenised):
    for name, corpus, images in zip(BLEUS, *Bleu(4).compute_score(*tokenised), strict=True):
        assert_equal(result, name, corpus, images)


@pytest.mark.parametrize(("name", "oracle"), [("rouge_l", Rouge), ("cider", Cider)])
def test_the_others(result, tokenised, name, oracle):
    assert_equal(result, name, *oracle().compute_score(*tokenised))


def test_meteor(result, tokenised):
    """Java is slow to load its table, so its answer to these very tokens is kept. Without one it is asked."""
    answer = Path(__file__).with_name(f"java_meteor_{hash_value(tokenised)[:12]}.json")
    if not answer.exists():
        answer.write_text(json.dumps(JavaMeteor().compute_score(*tokenised)) + "\n")
    assert_equal(result, "meteor", *json.loads(answer.read_text()))


def test_show_and_tell_gets_its_published_figures(coco):
    references, nic, _ = coco
    result = score(nic, references, metrics="bleu,rouge,cider")
    published = dict(zip(BLEUS, [0.672049, 0.495450, 0.365421, 0.277484], strict=True))
    assert len(result.images) == 40_504
    assert result.scores == pytest.approx(published | {"rouge_l": 0.501046, "cider": 0.855392}, abs=2e-6)

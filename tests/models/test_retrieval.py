from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from capscope.models.retrieval import recall
from capscope.models.retrieval.bank import CaptionBank
from capscope.models.retrieval.consensus import count_grams
from capscope.models.whole_image_examples import Examples


def recalls(images, texts, counts):
    space = SimpleNamespace(image_vectors=lambda _: images, text_vectors=lambda _: texts)
    return recall.recalls(space, Examples(images, [["a caption"] * count for count in counts]))


@given(st.lists(st.integers(1, 4), min_size=1, max_size=25), st.integers(0, 99))
def test_recall_equals_that_of_a_full_sort_with_ties_lost(counts, seed):
    chance, owners = np.random.default_rng(seed), np.repeat(range(len(counts)), counts)
    images, texts = (
        chance.integers(-3, 4, (rows, 3)).astype(np.float32) for rows in (len(counts), len(owners))
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recall, "_SCORES_AT_ONCE", 70)
        found = recalls(torch.from_numpy(images), torch.from_numpy(texts), counts)
    scores, right = images @ texts.T, np.arange(len(counts))[:, None] == owners
    for name, table, truth in [("image_to_text", scores, right), ("text_to_image", scores.T, right.T)]:
        ranked = np.take_along_axis(truth, np.lexsort((truth, -table)), axis=1)
        for rank in (1, 5, 10):
            assert found[f"{name}_recall_at_{rank}"] == pytest.approx(ranked[:, :rank].any(axis=1).mean())


def test_the_neighbours_outvote_a_nearer_caption_that_stands_alone():
    captions = [
        "Grandma's odd hat",
        "a brown dog",
        "a brown dog runs",
        "a dog runs",
        "a cat",
        "a cat",
        "a cat",
    ]
    vectors = torch.tensor([[0.9], [0.8], [0.8], [0.8], [-0.5], [-0.5], [-0.5]])
    bank = CaptionBank(captions, vectors, count_grams([[caption] for caption in captions]))
    image = torch.ones(1)
    assert bank.choose(image, neighbours=1) == "Grandma's odd hat"
    assert bank.choose(image, neighbours=100) == "a brown dog runs"
    assert [match.found for match in bank.nearest(image, 100)] == captions[:5]

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.base.errors import InputError
from capscope.metrics.scoring import score
from capscope.metrics.standard.cider import cider_scores
from capscope.metrics.standard.meteor import Meteor
from capscope.metrics.standard.statistics import image_statistics

captions = st.lists(st.sampled_from(["a", "dog", "dogs", "on", "sofa", "couch"]), max_size=7).map(" ".join)
images = st.lists(st.tuples(captions, st.lists(captions, min_size=1, max_size=3)), min_size=1, max_size=5)


@given(images)
def test_an_image_does_not_depend_on_the_others(images):
    together = image_statistics(*zip(*images, strict=True), Meteor(None))
    for row, (candidate, references) in zip(together, images, strict=True):
        assert row == pytest.approx(image_statistics([candidate], [references], Meteor(None))[0])


@given(images)
def test_the_documented_formulas_give_the_corpus_scores(images):
    candidates, references = zip(*images, strict=True)
    rows = image_statistics(candidates, references, Meteor(None))
    total = {key: sum(row[key] for row in rows) for key in rows[0]}
    ratio = (total["bleu_reference_length"] + 1e-9) / (total["bleu_candidate_length"] + 1e-15)
    precisions = [(total[f"bleu_matches_{n}"] + 1e-15) / (total[f"bleu_ngrams_{n}"] + 1e-9) for n in "1234"]
    bleu = math.exp(min(0, 1 - ratio)) * math.prod(precisions) ** 0.25
    meteor = 0
    if total["meteor_matched_words"]:
        p = total["meteor_candidate_matched_weight"] / total["meteor_candidate_weight"]
        r = total["meteor_reference_matched_weight"] / total["meteor_reference_weight"]
        penalty = 0.6 * (total["meteor_chunks"] / total["meteor_matched_words"]) ** 0.2
        meteor = p * r / (0.85 * p + 0.15 * r) * (1 - penalty)
    result = score(
        dict(enumerate(candidates)),
        dict(enumerate(references)),
        metrics="bleu4,meteor_no_paraphrase",
        raw=True,
    )
    assert result.scores == pytest.approx({"bleu_4": bleu, "meteor_no_paraphrase": meteor})


@given(images)
def test_one_image_with_the_set_as_its_corpus_scores_as_in_the_set(images):
    candidates, references = zip(*images, strict=True)
    alone = cider_scores(candidates[-1:], references[-1:], iter(references))
    assert alone[0] == pytest.approx(cider_scores(candidates, references)[-1])


def test_no_images_give_no_rows():
    assert image_statistics([], [], Meteor(None)) == []
    assert len(cider_scores([], [])) == 0


def test_an_image_without_references_is_refused():
    with pytest.raises(InputError, match="at least one reference"):
        image_statistics(["a dog"], [[]], Meteor(None))

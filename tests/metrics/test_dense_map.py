import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.formats.records import Box, Caption
from capscope.metrics.dense_map import ImageMatches, match_image, mean_average_precision, stored_boxes

DOG, CAT = Caption("A dog.", Box(10, 10, 101, 101)), Caption("a cat", Box(300, 300, 101, 101))


def half_jaccard(caption, references):
    said = set(caption.split())
    return max(len(said & set(text.split())) / len(said | set(text.split())) for text in references) / 2


def match(detections, references, **options):
    return match_image(detections, references, 720, 720, half_jaccard, **options)


def test_the_originals_evaluator_gives_the_same(data):
    case = json.loads((data / "densecap-golden" / "map_case.json").read_text())
    matches = []
    for image in case["images"]:
        found = [Box(x - (w + 1) / 2, y - (h + 1) / 2, w, h) for x, y, w, h in image["boxes_xcycwh"]]
        true = [Box(x - w // 2, y - h // 2, w, h) for x, y, w, h in image["gt_boxes_xcycwh"]]
        detections = list(map(Caption, image["captions"], found, image["scores"]))
        known = {word for caption in image["gt_captions"] for word in caption.split()}
        matches.append(match(detections, list(map(Caption, image["gt_captions"], true)), vocabulary=known))
    assert sum(image.region_count for image in matches) == case["merged_gt_count"]
    expected = case["expected"]["map"], case["expected"]["detmap"]
    assert mean_average_precision(matches) == pytest.approx(expected, abs=1e-12)


def test_right_boxes_with_right_and_wrong_words():
    right = [Caption("a dog", DOG.box, 2.0), Caption("a cat", CAT.box, 1.0)]
    assert mean_average_precision([match(right, [DOG, CAT])]) == (1, 1)
    wrong = [caption._replace(text="sky") for caption in right]
    assert mean_average_precision([match(wrong, [DOG, CAT])]) == (0, 1)


def test_a_detection_that_overlaps_nothing_uses_up_the_last_region():
    stray = Caption("sky", Box(600, 0, 50, 50), 9.0)
    assert match([stray, CAT._replace(score=1.0)], [DOG, CAT]).overlaps == [0, 0]
    assert match([stray, CAT._replace(score=1.0)], [CAT, DOG]).overlaps[1] > 0.9


def test_references_are_prepared_as_the_originals():
    long = Caption("word " * 16, CAT.box)
    assert match([], [DOG, DOG, long, Caption("no box")]).region_count == 1
    assert match([Caption("a <UNK>", DOG.box)], [DOG], vocabulary={"a"}).text_scores == [0.5]
    off_the_image = [Box(-20, 90, 100, 500), Box(11, 11, 5, 5)]
    assert stored_boxes(off_the_image, 360, 180).tolist() == [[101, 449, 200, 541], [26, 26, 10, 10]]


def test_nothing_to_find_or_nothing_found():
    for images in ([], [match([DOG], [])], [match([], [DOG])]):
        assert mean_average_precision(images) == (0, 0)


regions = st.builds(
    Caption, st.sampled_from(["a dog", "a cat", "sky"]), st.builds(Box, *[st.integers(0, 80)] * 4)
)


@given(st.lists(regions, max_size=8), st.lists(regions, max_size=8))
def test_words_can_only_cost_and_matches_survive_json(detections, references):
    matches = match(detections, references)
    dense, detection = mean_average_precision([ImageMatches(*json.loads(json.dumps(matches)))])
    assert 0 <= dense <= detection + 1e-12 <= 1 + 1e-12
    assert sum(overlap > 0 for overlap in matches.overlaps) <= matches.region_count

import random

import pytest

from capscope.base.errors import InputError
from capscope.formats.datasets import load_dataset
from capscope.formats.predictions import PredictionOptions, open_predictions


@pytest.fixture
def read(write):
    def first_box_and_warnings(boxes, box_format, size=(200, 100)):
        record = {"image_id": 1, "width": size[0], "height": size[1], "captions": ["a"] * len(boxes)}
        path = write("p.jsonl", record | {"boxes": boxes})
        predictions = open_predictions(path, options=PredictionOptions(box_format=box_format))
        [image] = predictions
        return image.captions[0].box, " ".join(predictions.warnings)

    return first_box_and_warnings


@pytest.mark.parametrize(
    ("box_format", "box"),
    [
        ("xywh", [100, 20, 80, 40]),
        ("xyxy", [100, 20, 180, 60]),
        ("yxyx", [20, 100, 60, 180]),
        ("cxcywh", [140, 40, 80, 40]),
        ("xyxy-relative", [0.5, 0.2, 0.9, 0.6]),
        ("yxyx-1000", [200, 500, 600, 900]),
        ("densecap", [361, 73, 288, 144]),
    ],
)
def test_declared_formats(read, box_format, box):
    assert read([box], box_format) == (pytest.approx((100, 20, 80, 40)), "")


@pytest.mark.parametrize(
    ("boxes", "box_format", "cause"),
    [
        ([[100, 20, 180, 60]], "xywh", "try --box-format xyxy"),
        ([[100, 20, 80, 40]], "xyxy", "try --box-format xywh"),
        ([[0.5, 0.2, 0.9, 0.6]], "xyxy", "--box-format xyxy-relative"),
        ([[0, 0, 100, 200], [5, 150, 90, 40]], "xywh", "EXIF rotation"),
        ([[400, 300, 250, 200]], "xywh", "another scale"),
        ([[0, 0, 50, 25]] * 100, "xywh", "smaller copies"),
    ],
)
def test_boxes_that_do_not_fit_name_the_likely_cause(read, boxes, box_format, cause):
    assert cause in read(boxes, box_format)[1]


def test_relative_boxes_without_a_size_are_dropped_with_a_warning(read):
    box, warnings = read([[0.1, 0.1, 0.5, 0.5]], "xyxy-relative", size=(None, None))
    assert box is None
    assert "give --images" in warnings


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(InputError, match="xywh, xyxy"):
        PredictionOptions(box_format="corners")


@pytest.mark.parametrize("size", [(200, 100), (None, None)])
@pytest.mark.parametrize("box_format", ["xywh", "xyxy"])
@pytest.mark.parametrize("seed", range(5))
def test_an_undeclared_format_is_settled_by_evidence(read, box_format, size, seed):
    draws = random.Random(seed)
    corners = [[sorted(draws.sample(range(1, side), 2)) for side in (200, 100)] for _ in range(60)]
    boxes = [[x, y, right - x, bottom - y] for (x, right), (y, bottom) in corners]
    given = boxes if box_format == "xywh" else [[x, y, x + w, y + h] for x, y, w, h in boxes]
    assert read(given, None, size)[0] == pytest.approx(boxes[0])


@pytest.mark.parametrize("count", [12, 200])
def test_undeclared_centres_are_asked_about_though_rounding_takes_some_past_the_edge(read, count):
    at_the_edge = [[10, 50, 21, 30], [90, 12, 40, 25]]
    boxes = [[60 + step % 100, 40 + step // 100, 30, 20] for step in range(count - 2)]
    with pytest.raises(InputError, match="cxcywh for centre"):
        read(at_the_edge + boxes, None)


@pytest.mark.parametrize("box", [[10, 20, 60, 70], [0.1, 0.1, 0.5, 0.5]])
def test_an_undeclared_format_without_evidence_is_asked_for(read, write, box):
    with pytest.raises(InputError, match=r"pass --box-format xywh.*xyxy"):
        read([box], None)
    references = write("r.jsonl", {"image_id": 1, "caption": "a", "box": box})
    with pytest.raises(InputError, match="pass --reference-box-format"):
        load_dataset(None, references)

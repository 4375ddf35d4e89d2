import json

import numpy as np
import pytest


@pytest.mark.parametrize("proposals", [300, 1000])
def test_the_originals_results_are_reproduced(offline, data, proposals):
    golden = data / "densecap-golden"
    expected = json.loads((golden / f"results_{proposals}.json").read_text())["results"]
    images = [golden / "images" / result["img_name"] for result in expected]
    flags = [
        "--model",
        golden / "tiny.t7",
        "--proposals",
        proposals,
        "--min-score=-100",
        "--format",
        "densecap",
    ]
    results = json.loads(offline("caption", *images, *flags).stdout)["results"]
    for ours, theirs in zip(results, expected, strict=True):
        assert (ours["img_name"], ours["captions"]) == (theirs["img_name"], theirs["captions"])
        np.testing.assert_allclose(ours["boxes"], theirs["boxes"], atol=0.05, rtol=0)
        np.testing.assert_allclose(ours["scores"], theirs["scores"], atol=0.002, rtol=0)


def test_given_boxes_are_captioned_and_a_bad_image_does_not_stop_the_rest(offline, scenes):
    (scenes.images / "01.png").write_bytes(b"not an image")
    images = [scenes.images / "00.png", scenes.images / "01.png"]
    done = offline(
        "caption", *images, "--model", scenes.model, "--box", "5,6,30,20", "--format", "json", status=1
    )
    [result] = json.loads(done.stdout)
    assert [[caption[key] for key in "xywh"] for caption in result["captions"]] == [[5, 6, 30, 20]]
    assert "01.png" in done.stderr


def test_parse_gives_a_line_for_each_line(offline, tmp_path):
    (tmp_path / "captions.txt").write_bytes("\ufeffa red dog\r\n\r\na cat on a table\r\n".encode())
    lines = [json.loads(line) for line in offline("parse", tmp_path / "captions.txt").stdout.splitlines()]
    assert [line["caption"] for line in lines] == ["a red dog", "", "a cat on a table"]
    assert lines[0]["tuples"] == [["dog"], ["dog", "red"]]
    assert ["cat", "on", "table"] in lines[2]["tuples"]

import json

import pytest

from support.command import INLINE

REGIONS = [(10, 10, 40, 30, "a red dog"), (60, 40, 50, 40, "a blue car")]


@pytest.fixture
def regions(scenes):
    described = [
        {
            "id": f"{number:02}",
            "regions": [
                {"x": x, "y": y, "width": w, "height": h, "phrase": phrase} for x, y, w, h, phrase in REGIONS
            ],
        }
        for number in range(12)
    ]
    path = scenes.folder / "region_descriptions.json"
    path.write_text(json.dumps(described))
    return path


def test_a_trained_densecap_brings_its_captions_and_warns_on_its_images(capscope, scenes, regions, tmp_path):
    model = tmp_path / "own.safetensors"
    data = ["--images", scenes.images, "--references", regions]
    small = ["--encoder", "resnet18", "--image-size", 64, "--epochs", 1, "--min-word-count", 1]
    assert capscope.json("train", "densecap", *data, *small, "--out", model)["words"] >= 5
    assert model.with_suffix(".curves.png").is_file()

    summary = capscope.json("run", *data, "--model", model, "--reference-boxes", *INLINE)
    assert any("was trained on" in warning for warning in summary["warnings"])
    assert summary["training_size"] > 0
    boxes = capscope.rows("select x, y, w, h from captions where image_id = '00' order by rank")
    assert boxes == capscope.rows(
        "select x, y, w, h from reference_captions where image_id = '00' order by x"
    )
    found = {row["finding"]: row["value"] for row in summary["findings"]}
    assert found["detection_map_percent"] == pytest.approx(100)

    # One box says its region's phrase and the other no word of it. The right ones rank first, so precision
    # is 1 at the 50 recall levels below a half, and nothing reaches the other 50.
    said = [
        {"image_id": f"{number:02}", "caption": caption, "box": region[:4], "score": score}
        for number in range(12)
        for region, caption, score in zip(REGIONS, ["a red dog", "some zebras"], [2, 1], strict=True)
    ]
    (tmp_path / "said.json").write_text(json.dumps(said))
    summary = capscope.json("import", tmp_path / "said.json", *data, "--box-format", "xywh", *INLINE)
    found = {row["finding"]: row["value"] for row in summary["findings"]}
    assert (found["dense_map_percent"], found["detection_map_percent"]) == pytest.approx((50, 100))

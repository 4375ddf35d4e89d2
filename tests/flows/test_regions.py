import json

import pytest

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


def test_a_trained_densecap_brings_its_captions_and_warns_on_its_images(
    capscope, scenes, regions, on_cluster, tmp_path
):
    model = tmp_path / "own.safetensors"
    data = ["--images", scenes.images, "--references", regions]
    small = ["--encoder", "resnet18", "--image-size", 64, "--epochs", 1, "--min-word-count", 1]
    assert capscope.json("train", "densecap", *data, *small, "--out", model)["words"] >= 5
    assert model.with_suffix(".curves.png").is_file()

    summary = capscope.json("run", *data, "--model", model, "--reference-boxes", *on_cluster)
    assert any("was trained on" in warning for warning in summary["warnings"])
    assert summary["training_size"] > 0
    boxes = capscope.rows("select x, y, w, h from captions where image_id = '00' order by rank")
    assert boxes == capscope.rows(
        "select x, y, w, h from reference_captions where image_id = '00' order by x"
    )
    found = {row["finding"]: row["value"] for row in summary["findings"]}
    assert found["detection_map_percent"] == pytest.approx(100)
    assert 0 <= found["dense_map_percent"] <= 100

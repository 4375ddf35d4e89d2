import json

import pytest
from pycocotools.coco import COCO

from capscope.formats.datasets import load_dataset
from capscope.formats.predictions import open_predictions

HOSTILE = ["=HYPERLINK(1)", "a </script> <b>dog</b>", 'two\nlines, "quoted" é']


def read_back(path, scenes):
    return [
        {"image_id": image.entry.image_id, "rank": rank, "caption": caption.text, "score": caption.score}
        | caption.box._asdict()
        for image in open_predictions(path, references=load_dataset(None, scenes.references))
        for rank, caption in enumerate(image.captions, 1)
    ]


@pytest.mark.parametrize(
    ("name", "flags", "condition"),
    [
        ("run.json", [], "true"),
        ("run.csv", [], "true"),
        ("run.parquet", [], "true"),
        ("best.json", ["--format", "coco"], "rank = 1"),
        ("selected.json", ["--selected"], "is_selected"),
        ("selected.csv", ["--selected"], "is_selected"),
    ],
)
def test_an_export_reads_back_as_the_same_rows(undisturbed, scenes, tmp_path, name, flags, condition):
    undisturbed("export", "scenes", "--out", tmp_path / name, *flags)
    stored = undisturbed.rows(
        "select image_id, row_number() over (partition by image_id order by rank) as rank, "
        f"caption, score, x, y, w, h from caption_analysis where {condition} order by all"
    )
    assert len(stored) >= 12
    assert read_back(tmp_path / name, scenes) == [pytest.approx(row, abs=1e-9) for row in stored]


def test_coco_results_of_an_image_list_load_in_pycocotools_and_import_again(offline, tmp_path):
    images = [{"id": number, "file_name": f"COCO_test2014_{number:012}.jpg"} for number in (1, 2, 3)]
    listing, predictions = tmp_path / "image_info.json", tmp_path / "predictions.json"
    listing.write_text(json.dumps({"info": {}, "images": images, "annotations": []}))
    predictions.write_text(
        json.dumps([{"image_id": n, "caption": text} for n, text in enumerate(HOSTILE, 1)])
    )
    offline("import", predictions, "--references", listing, "--name", "my_model")

    offline("export", "my_model", "--out", tmp_path)
    exported = tmp_path / "captions_test2014_my-model_results.json"
    assert [one["caption"] for one in COCO(listing).loadRes(str(exported)).dataset["annotations"]] == HOSTILE
    offline("import", exported, "--references", listing, "--name", "again")
    assert offline.results("again") == offline.results("my_model")

    offline("export", "my_model", "--out", tmp_path / "run.csv")
    assert ",'=HYPERLINK(1)," in (tmp_path / "run.csv").read_text()
    assert [image.captions[0].text for image in open_predictions(tmp_path / "run.csv")] == HOSTILE

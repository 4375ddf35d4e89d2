"""`capscope.api`, as a notebook uses it."""

import asyncio
import json

import numpy as np
import pyarrow as pa
import pytest

from capscope import api

BY_ID = {"1": ["a red dog", "a cat"], "2": ["a car"]}
ROWS = [{"image_id": int(image), "caption": text} for image, texts in BY_ID.items() for text in texts]
EXPECTED = [("1", 1, "a red dog"), ("1", 2, "a cat"), ("2", 1, "a car")]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CAPSCOPE_WAREHOUSE", raising=False)


def frame(rows=ROWS):
    return pytest.importorskip("pandas").DataFrame(rows)


def read_back(records, tmp_path):
    from capscope.formats.in_memory import filed
    from capscope.formats.predictions import open_predictions

    return {one.entry.image_id: list(one.captions) for one in open_predictions(filed(records, "", tmp_path))}


def test_a_notebook_imports_queries_and_compares(tmp_path):
    (tmp_path / "other.json").write_text(json.dumps({"1": ["a kite"], "2": ["a car"]}))

    async def cell():
        first = api.import_run(ROWS, pa.Table.from_pylist(ROWS), training_captions=["a cat"])
        return first, api.import_run("other.json", references=BY_ID)

    first, second = asyncio.run(cell())
    assert (first.name, first.status, second.name) == ("records", "complete", "other")
    assert first.findings["bleu_1"] == pytest.approx(1)
    assert first.findings["distance_0_percent"] == pytest.approx(100 / 3)
    query = "select image_id, rank, caption from captions where run = 'records' order by all"
    assert api.connect().sql(query).fetchall() == EXPECTED
    comparison = api.compare(first, "other", by="rouge_l")
    assert [(one["image_id"], one["caption_b"]) for one in comparison.changed_images] == [("1", "a kite")]
    with pytest.raises(api.InputError, match="nowhere"):
        api.compare(first, "nowhere")


def test_records_left_out_are_warned_of():
    with pytest.warns(UserWarning, match="left out 1 record"):
        api.import_run([*ROWS, {"image_id": 3, "caption": None}])


FORMS = {
    "dicts": lambda: ROWS,
    "generator": lambda: iter(ROWS),
    "by id": lambda: BY_ID,
    "numpy": lambda: {np.int64(image): np.array(texts) for image, texts in BY_ID.items()},
    "captions": lambda: {image: list(map(api.Caption, texts)) for image, texts in BY_ID.items()},
    "arrow": lambda: pa.Table.from_pylist(ROWS),
    "frame": frame,
    "indexed frame": lambda: frame().set_index("image_id"),
    "categories": lambda: frame().astype("category"),
    "mixed ids": lambda: frame([*ROWS[:2], {"image_id": "2", "caption": "a car"}]),
    "series": lambda: frame().set_index("image_id")["caption"],
    "series of lists": lambda: frame().groupby("image_id")["caption"].agg(list),
    "series of arrays": lambda: frame().groupby("image_id")["caption"].unique(),
}


@pytest.mark.parametrize("form", FORMS)
def test_records_in_memory_are_read_as_files_are(form, tmp_path):
    expected = {image: list(map(api.Caption, texts)) for image, texts in BY_ID.items()}
    assert read_back(FORMS[form](), tmp_path) == expected


def test_captions_keep_their_boxes_and_scores(tmp_path):
    dog, cat = api.Caption("a dog", api.Box(1, 2, 3, 4), 0.5), api.Caption("a cat", api.Box(0, 0, 9, 9), 0.25)
    assert read_back({"1": [dog, cat], "2": dog}, tmp_path) == {"1": [dog, cat], "2": [dog]}


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        ("absent.json", {}, "absent.json"),
        (None, {}, "predictions: field required"),
        ([], {}, "the predictions"),
        ([{"a": 1}], {}, "the predictions"),
        ([object()], {}, "the predictions cannot be read as records"),
        ({1: ["a dog"], "1": ["a cat"]}, {}, "'1' twice"),
        (ROWS, {"references": {"9": ["a dog"]}}, "references"),
        (ROWS, {"limit": 0}, "limit 0: input should be greater than or equal to 1"),
        (ROWS, {"executor": "dask"}, "choose one of auto, prefect, inline"),
        (ROWS, {"warehouse": "s3://bucket/w"}, "is a URL"),
        (ROWS, {"analysis": api.Analysis}, "name that file"),
        (ROWS, {"analysis": "absent.py"}, "absent.py does not exist"),
        (ROWS, {"analysis_options": {"k": 1}}, "no analysis has the option k"),
    ],
)
def test_bad_input_is_one_line(predictions, options, message):
    with pytest.raises(api.InputError, match=message) as caught:
        api.import_run(predictions, **options)
    assert "\n" not in str(caught.value) and "inputs/" not in str(caught.value)


def test_an_unknown_option_and_an_absent_warehouse_are_named():
    with pytest.raises(TypeError, match="there is no option 'refs'"):
        api.run(refs="references.json")
    with pytest.raises(api.InputError, match="capscope-warehouse"):
        api.connect()

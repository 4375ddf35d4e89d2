import json
import pickle
import shutil
from types import MappingProxyType

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from capscope.base.errors import BoxWarning, InputError
from capscope.formats.datasets import load_dataset
from capscope.formats.predictions import PredictionOptions, open_predictions
from capscope.formats.records import Box, Caption, Dataset, ImageEntry

RESULT = {
    "img_name": "COCO_val2014_000000000042.jpg",
    "boxes": [[1, 1, 10, 10], [21, 41, 100, 200], [1, 1, 720, 480]],
    "scores": [-4, 2.5, -3.9],
    "captions": ["cut", "best", "whole"],
}
DOG = Caption("a dog", Box(10, 20, 30, 40))
SCORED_DOG = DOG._replace(score=0.5)
XYWH = {"x": 10, "y": 20, "w": 30, "h": 40}
FLORENCE = {"<DENSE_REGION_CAPTION>": {"bboxes": [[10, 20, 40, 60]], "labels": ["a dog"]}}
AZURE = {"denseCaptionsResult": {"values": [{"text": "a dog", "confidence": 0.5, "boundingBox": XYWH}]}}


def read(path, images=None, references=None, **options):
    predictions = open_predictions(
        path, images=images, references=references, options=PredictionOptions(**options)
    )
    return predictions, list(predictions)


def texts(images):
    return {image.entry.image_id: [caption.text for caption in image.captions] for image in images}


@pytest.mark.parametrize("document", [{"opt": {}, "results": [RESULT]}, [RESULT], RESULT])
def test_densecap_results_are_cut_ranked_and_put_in_source_pixels(write, photos, document):
    references = Dataset([ImageEntry("42", None, None, 1000, 1000, (Caption("truth"),))])
    folder = photos("000000000042.jpg")
    predictions, [image] = read(write("results.json", document), folder, references)
    assert image.captions == (
        Caption("best", Box(10, 20, 50, 100), 2.5),
        Caption("whole", Box(0, 0, 360, 240), -3.9),
    )
    assert image.entry == ImageEntry(
        "42", "000000000042.jpg", folder / "000000000042.jpg", 360, 240, (Caption("truth"),)
    )
    assert (predictions.layout, predictions.min_score, predictions.below_min_score) == ("densecap", -4, 1)
    assert (image.box_frame, predictions.warnings) == ("source", [])


def test_without_a_size_boxes_stay_in_the_resized_frame(write):
    predictions, [image] = read(write("results.json", [RESULT]), min_score=0)
    assert (image.captions, image.box_frame) == ((Caption("best", Box(20, 40, 100, 200), 2.5),), "resized")
    assert "resized frame" in predictions.warnings[0]


@pytest.mark.parametrize(("options", "width"), [({}, 100), ({"image_size": 1440}, 25)])
def test_the_image_size_comes_from_the_flag_or_from_anywhere_in_the_file(write, photos, options, width):
    path = write("results.json", {"results": [RESULT], "opt": {"image_size": 360}})
    assert read(path, photos(RESULT["img_name"]), **options)[1][0].captions[0].box.w == width


def test_densecap_entries_may_lack_boxes_scores_or_captions(write):
    results = [
        {"img_name": "a.jpg", "captions": ["x", "y"]},
        {"img_name": "b.jpg", "captions": {}, "boxes": {}},
    ]
    predictions, images = read(write("results.json", {"results": results}))
    assert (texts(images), images[0].box_frame, predictions.rejected) == (
        {"a": ["x", "y"], "b": []},
        None,
        [],
    )


@pytest.mark.parametrize(
    ("name", "content", "layout", "caption"),
    [
        ("a.json", FLORENCE, "florence-2", DOG),
        ("a.jpg.json", AZURE, "azure", SCORED_DOG),
        ("all.json", {"a.jpg": FLORENCE}, "florence-2", DOG),
        (
            "r.json",
            {"./a.png": [{"box": [10, 20, 40, 60], "score": 0.5, "cap": "a dog"}]},
            "densecap-pytorch",
            SCORED_DOG,
        ),
        ("r.json", [{"image_id": "a", "caption": "a dog", "bbox": [10, 20, 30, 40]}], "coco", DOG),
        ("r.json", {"model": "m", "outputs": [{"Image": "a.jpg", "Text": "a dog"} | XYWH]}, "json", DOG),
        ("r.csv", "file,prediction,caption,xmin,ymin,xmax,ymax\na.jpg,a dog,truth,10,20,40,60", "table", DOG),
        (
            "r.tsv",
            "id\ttext\tcx\tcy\twidth\theight\tconf\na\ta dog\t25\t40\t30\t40\t50%",
            "table",
            SCORED_DOG,
        ),
    ],
)
def test_each_layout_fixes_its_box_format(write, name, content, layout, caption):
    predictions, [image] = read(write(name, content))
    assert (predictions.layout, image.entry.image_id, image.captions) == (layout, "a", (caption,))
    assert (image.box_frame, predictions.warnings, predictions.rejected) == ("source", [], [])


def test_parquet_with_columns_named_by_the_user(tmp_path):
    path = tmp_path / "output.parquet"
    pq.write_table(pa.table({"key": [1, 2, 1], "said": ["low", "x", "high"], "p": [-9.0, None, -5.0]}), path)
    predictions, images = read(path, columns={"image_id": "KEY", "caption": "said", "score": "p"})
    assert (texts(images), predictions.min_score) == ({"1": ["high", "low"], "2": ["x"]}, None)
    with pytest.raises(InputError, match="no column is named 'q'"):
        read(path, columns={"image_id": "key", "caption": "said", "score": "q"})
    with pytest.raises(InputError, match="the roles are"):
        read(path, columns={"colour": "said"})


@pytest.mark.parametrize("zipped", [False, True])
def test_a_folder_of_one_file_per_image(write, tmp_path, zipped):
    files = {"a.json": FLORENCE, "b.txt": "one\ntwo\n", "c.json": ["three"], "d.json": "{", "e.txt": ""}
    for name, content in (files | {".DS_Store": "", "f.csv": "caption,score\nfour,1"}).items():
        write(f"out/{name}", content)
    path = tmp_path / "out"
    predictions, images = read(tmp_path / shutil.make_archive(path, "zip", path) if zipped else path)
    assert texts(images) == {"a": ["a dog"], "b": ["one", "two"], "c": ["three"], "e": [], "f": ["four"]}
    assert [rejection.source[-6:] for rejection in predictions.rejected] == ["d.json"]


def test_a_file_about_one_image_can_be_told_which(write, photos):
    path, folder = write("output.json", AZURE), photos("dog.jpg")
    with pytest.raises(InputError, match=r"'output'.*'dog\.jpg'.*--image-id"):
        read(path, folder)
    assert read(path, folder, image_id="dog.jpg")[1][0].entry.path == folder / "dog.jpg"


def test_an_image_comes_once_under_any_spelling_and_unmatched_ids_are_reported(write):
    lines = [(42, "a"), ("stray", "b"), ("COCO_val2014_000000000042.jpg", "c")]
    path = write("p.jsonl", "\n".join(json.dumps({"image_id": i, "captions": [text]}) for i, text in lines))
    predictions, images = read(path, references=Dataset([ImageEntry("42"), ImageEntry("43")]))
    assert texts(images) == {"42": ["a", "c"], "stray": ["b"]}
    assert texts(predictions) == texts(images)
    for warning, expected in zip(predictions.warnings, ["'stray'", "'43'", "more than once"], strict=True):
        assert expected in warning
    with pytest.raises(InputError, match=r"'42'.*'7'"):
        read(path, references=Dataset([ImageEntry("7")]))


def test_two_files_with_one_id_are_refused(write):
    with pytest.raises(InputError, match="would both be image '1'"):
        read(write("p.json", {"a/1.jpg": ["x"], "b/1.jpg": ["y"]}))
    with pytest.raises(InputError, match="would both be image '1'"):
        read(write("p.json", {"1.jpg": ["x"]}), references=Dataset([ImageEntry("1", "other.jpg")]))


def test_bad_records_are_rejected_by_position_and_the_rest_is_read(write):
    lines = [
        '{"image_id": 1, "captions": ["broken',
        '{"image_id": 2, "captions": ["good", ["nested"], "nan", "\\ud83d"], "scores": [1, 1, NaN, 1]}',
        '{"image_id": 3, "captions": ["a"], "scores": [1, 2]}',
        '{"captions": ["whose?"]}',
        '{"image_id": 5, "caption": "flat", "bbox": [1, 2, 3]}',
        "[" * 40 + "]" * 40,
    ]
    predictions, images = read(write("p.jsonl", "\n".join(lines)))
    assert texts(images) == {"2": ["good"], "5": []}
    assert [rejection.record for rejection in predictions.rejected] == [
        "line 1",
        *(f"line 2, caption {n}" for n in (2, 3, 4)),
        *(f"line {n}" for n in (3, 4, 5, 6)),
    ]


def test_awkward_captions_are_kept(write):
    captions = ["two\nlines", "", "word " * 90, "2 × 4 猫", "\ufeffcafe\u0301"]
    predictions, images = read(
        write("a folder/p.json", [{"image_id": 1, "caption": text} for text in captions])
    )
    assert texts(images) == {"1": [*captions[:4], "café"]}
    assert "empty caption" in predictions.warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[]", "holds no captions"),
        ('{"opt": {}, "results": []}', "holds no captions"),
        ('[{"image_id": 1, "words": "a"}]', "record 1: no caption among.*--column"),
        ('[\n{"image_id": 1, "caption": "a"},\n{"image_id": 2 "', "line 3, column 16"),
        ('[{"image_id": 1, "caption": "a"}', "cut short"),
        ("[" * 100_000, "limit of 32 levels"),
        (json.dumps({"1": ["a"] * 10_001}), "limit of 10,000 captions"),
        ('{"1": ["café"]}'.encode("latin-1"), "not UTF-8"),
        ('{"1": ["a"]}'.encode("utf-16"), "not UTF-8"),
    ],
    ids=range(9),
)
def test_an_unusable_file_is_refused_on_opening(write, content, message):
    with pytest.raises(InputError, match=message):
        open_predictions(write("p.json", content))


def test_an_unreadable_image_is_reported_and_its_captions_kept(write, photos):
    folder = photos(RESULT["img_name"])
    (folder / RESULT["img_name"]).write_bytes(b"")
    predictions, [image] = read(write("results.json", RESULT), folder)
    assert (len(image.captions), image.box_frame) == (2, "resized")
    assert "empty" in predictions.rejected[0].reason


def test_the_real_models_output_fits_its_photos(data):
    folder = data / "densecap-outputs"
    references = load_dataset(None, folder / "train2014_references.json")
    predictions, images = read(folder / "train2014_50.results.json", folder / "images", references)
    assert (len(images), sum(bool(image.entry.references) for image in images)) == (50, 45)
    assert {image.box_frame for image in images} == {"source"}
    assert not any("boxes" in warning for warning in predictions.warnings)


@pytest.mark.parametrize(
    ("name", "layout", "count"),
    [
        ("azure_dense_captions.json", "azure", 6),
        ("densecap_pytorch_result.json", "densecap-pytorch", 30),
        ("florence2_dense_region_caption.json", "florence-2", 4),
    ],
)
def test_other_tools_own_samples(data, name, layout, count):
    predictions, images = read(data / "other-outputs" / name)
    assert (predictions.layout, predictions.warnings, predictions.rejected) == (layout, [], [])
    assert sum(caption.box is not None for image in images for caption in image.captions) == count


LOOKALIKE = {"img_name": "a.jpg", "captions": ["likely", "unlikely"], "scores": [-2, -9]}


@pytest.mark.parametrize("document", [[LOOKALIKE], {"opt": {"beams": 3}, "results": [LOOKALIKE]}])
def test_densecaps_key_names_alone_do_not_cut_a_file(write, document):
    predictions, images = read(write("p.json", document))
    assert (predictions.layout, predictions.min_score) == ("json", None)
    assert texts(images) == {"a": ["likely", "unlikely"]}


def test_densecaps_options_vouch_for_records_without_scores(write):
    results = [{"img_name": "a.jpg", "captions": ["a dog"], "boxes": [[11, 21, 30, 40]]}]
    predictions, [image] = read(write("p.json", {"results": results, "opt": {"image_size": 720}}))
    assert (predictions.layout, image.captions) == ("densecap", (DOG,))
    assert read(write("p.json", results), box_format="xywh")[1][0].captions[0].box == Box(11, 21, 30, 40)
    with pytest.raises(InputError, match="pass --box-format"):
        read(write("p.json", results))


@pytest.mark.parametrize(
    ("content", "layout", "expected"),
    [
        ([LOOKALIKE], "DenseCap", {"a": ["likely"]}),
        ({"opt": {"image_size": 720}, "results": [LOOKALIKE]}, "json", {"a": ["likely", "unlikely"]}),
        (
            [RESULT | {"img_name": "a.jpg", "boxes": [[21, 41, 9, 9]] * 3}],
            "JSON",
            {"a": ["best", "whole", "cut"]},
        ),
        (
            {"text": ["a sign"], "images": ["a wall"]},
            "json-mapping",
            {"text": ["a sign"], "images": ["a wall"]},
        ),
        ('broken\n{"id": 1, "caption": "a dog"}', "json-lines", {"1": ["a dog"]}),
        ("image,caption\na.jpg,a dog", "table", {"a": ["a dog"]}),
        ("a.jpg\ta dog", "tokens", {"a": ["a dog"]}),
        ("image,caption", "text", {"p": ["image,caption"]}),
    ],
)
def test_a_named_layout_overrules_recognition(write, content, layout, expected):
    predictions, images = read(write("p.json", content), layout=layout)
    assert (predictions.layout, texts(images)) == (layout.lower(), expected)


def test_an_unknown_layout_lists_the_known_ones():
    with pytest.raises(InputError, match="--layout yolo: choose one of densecap, coco, "):
        PredictionOptions(layout="yolo")


def test_columns_may_be_none_or_any_mapping():
    assert PredictionOptions(columns=None) == PredictionOptions()
    assert PredictionOptions(0, None, MappingProxyType({"caption": "said"})).columns == {"caption": "said"}


@pytest.mark.parametrize(
    ("content", "disagrees"),
    [
        ("id,caption,rank,score\n1,second,2,0.9\n1,first,1,0.1", True),
        ("id,caption,rank,score\n1,second,,0.9\n1,first,1,0.1", True),
        ("id,caption,rank,score\n1,second,2,0.1\n1,first,1,0.9", False),
        ("id,caption,rank,score\n1,second,1,0.1\n1,first,1,0.9", False),
        ('id,captions,ranks,scores\n1,"[\'second\', \'first\']","[2, 1]","[9, 1]"', True),
        ([{"id": 1, "captions": ["second", "first"], "rank": [2, 1], "scores": [9, 1]}], True),
    ],
)
def test_a_rank_wins_over_a_score(write, content, disagrees):
    path = write("predictions", content)
    predictions, images = read(path)
    assert texts(images) == {"1": ["first", "second"]}
    warning = f"{path}: 1 of 1 images have ranks that disagree with their scores; the ranks were followed"
    assert predictions.warnings == [warning] * disagrees


def test_a_warning_is_text_and_keeps_its_type_when_pickled(write):
    predictions, _ = read(
        write("p.json", [{"image_id": 1, "caption": "", "box": [9, 9, -3, 4]}]), box_format="xywh"
    )
    assert [type(one) for one in pickle.loads(pickle.dumps(predictions.warnings))] == [str, BoxWarning]
    assert json.loads(json.dumps(predictions.warnings)) == predictions.warnings

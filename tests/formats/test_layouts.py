"""The files of today's tools and data sets, each read with no flags."""

import csv
import io
import json

import numpy as np
import pytest

from capscope.base.errors import InputError
from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import load_dataset
from capscope.formats.objects import read_objects
from capscope.formats.records import Box, Caption, Dataset, ImageEntry
from support.rows import PROMPT, REFERENCES, RIGHT, SAID, TRUTH, lines, photo, read, rows, said, truth_of


def batch_line(key, **message):
    body = {"choices": [{"message": message, "finish_reason": "stop"}]}
    return {"id": f"req{key}", "custom_id": photo(key), "response": {"body": body}, "error": None}


def conversation(number, key):
    turns = [{"from": "human", "value": f"<image>\n{PROMPT}"}, {"from": "gpt", "value": SAID[key]}]
    return {"id": number, "image": f"coco/{photo(key)}", "conversations": turns}


def messages(_, key):
    answer = {"role": "assistant", "content": [{"type": "text", "text": SAID[key]}]}
    return {"images": [photo(key)], "messages": [{"role": "user", "content": PROMPT}, answer]}


def response(_, key):
    output = [{"type": "reasoning"}, {"content": [{"type": "output_text", "text": SAID[key]}]}]
    return {"custom_id": key, "response": {"body": {"output": output}}}


def judged(_, key):
    return {
        "image_id": int(key),
        "caption": SAID[key],
        "CIDEr": 0.3,
        "score": -9,
        "SPICE": {"All": {"f": np.nan}},
    }


PREDICTIONS = {
    "batch": ("openai-batch", lines(rows(lambda _, key: batch_line(key, content=SAID[key])))),
    "responses": ("openai-batch", lines(rows(response))),
    "sharegpt": ("conversations", rows(conversation)),
    "messages": ("conversations", lines(rows(messages))),
    "single keys": ("json-mapping", rows(lambda _, key: {key: SAID[key]})),
    "single keys in lines": ("json-mapping", lines(rows(lambda _, key: {photo(key): [SAID[key]]}))),
    "imgToEval": (
        "coco-eval",
        {"overall": {"CIDEr": 0.3}, "imgToEval": {key: judged(0, key) for key in SAID}},
    ),
    "chair": ("coco-eval", {"sentences": rows(judged), "overall_metrics": {"CHAIRs": 0.5}}),
    "lure": (
        "json-lines",
        lines(rows(lambda _, key: {"id": photo(key), "answer": SAID[key], "p_all": {"a": [1]}})),
    ),
    "llava": (
        "llava",
        lines(rows(lambda _, key: {"question_id": int(key), "prompt": PROMPT, "text": SAID[key]})),
    ),
}


@pytest.mark.parametrize("name", PREDICTIONS)
def test_a_tools_file_needs_no_flags(write, name):
    layout, content = PREDICTIONS[name]
    predictions, images = read(write("p.json", content))
    assert {key: image.captions for key, image in images.items()} == {
        k: (Caption(t),) for k, t in SAID.items()
    }
    assert (predictions.layout, predictions.warnings, predictions.rejected) == (layout, [], [])


@pytest.mark.parametrize("make", [conversation, messages])
def test_conversations_are_training_captions(write, make):
    assert list(read_corpus(write("c.json", rows(make)))) == list(SAID.values())


def test_a_batchs_failures_are_rejected_with_their_cause(write):
    failed = {"custom_id": "93", "response": None, "error": {"message": "quota used up"}}
    records = [
        batch_line("11", content="A cat"),
        batch_line("52", content=None, refusal="Not this one."),
        failed,
    ]
    records[0]["response"]["body"]["choices"][0]["finish_reason"] = "length"
    predictions, images = read(write("p.jsonl", lines(records)))
    assert list(images) == ["11"]
    assert [one.reason.split(": ")[1] for one in predictions.rejected] == [
        "'Not this one.'",
        "'quota used up'",
    ]
    assert "1 answers were cut off" in predictions.warnings[0]


def old_log(number, key):
    doc = {"question_id": photo(key), "answer": TRUTH[key], "id": 700 + number}
    return {
        "doc_id": number,
        "doc": doc,
        "target": TRUTH[key],
        "resps": [[SAID[key]]],
        "filtered_resps": [SAID[key]],
    }


def new_log(number, key):
    metric = {"answer": TRUTH[key], "pred": SAID[key], "image_id": int(key), "id": 700 + number}
    return {"doc_id": number, "target": str(TRUTH[key]), "filtered_resps": SAID[key], "coco_CIDEr": metric}


def bare_log(number, key):
    return {
        "doc_id": number,
        "target": str(TRUTH[key]),
        "filtered_resps": SAID[key],
        "input_media": [photo(key)],
    }


@pytest.mark.parametrize(
    "content",
    [
        {"args": {"model": "m"}, "model_configs": {}, "logs": rows(old_log)},
        *map(lines, map(rows, (new_log, bare_log))),
    ],
    ids=["old", "new", "no metric"],
)
def test_lmms_eval_logs_bring_their_references(write, content):
    path = write("samples.json", content)
    predictions, images = read(path, None)
    assert [image.captions[0].text for image in images.values()] == list(SAID.values())
    assert list(truth_of(predictions.own_references().images).values()) == list(TRUTH.values())
    assert (predictions.layout, predictions.warnings) == ("lmms-eval", [])
    assert truth_of(load_dataset(None, path).images) == TRUTH
    assert said(path) == RIGHT


def test_a_test_splits_placeholder_is_no_reference(write):
    logs = rows(lambda number, key: bare_log(number, key) | {"target": "['None']"})
    assert read(write("s.jsonl", lines(logs)), None)[0].own_references().images == []


KIT = [
    ["index", "answer", "question", "prediction"],
    *rows(lambda n, key: [n, str(TRUTH[key]), PROMPT, SAID[key]]),
]


@pytest.mark.parametrize("suffix", ["xlsx", "tsv", "csv"])
def test_vlmevalkit_tables_bring_their_references(write, workbook, suffix):
    text, with_photos = io.StringIO(), [[*KIT[0], "image"], *([*row, "/9j/," * 30_000] for row in KIT[1:])]
    csv.writer(text, delimiter="\t" if suffix == "tsv" else ",").writerows(with_photos)
    path = workbook("kit.xlsx", Sheet1=KIT) if suffix == "xlsx" else write(f"kit.{suffix}", text.getvalue())
    predictions, images = read(path, None)
    assert [image.captions[0].text for image in images.values()] == list(SAID.values())
    expected = dict(zip("012", TRUTH.values(), strict=True))
    assert (
        truth_of(image.entry for image in images.values())
        == truth_of(load_dataset(None, path).images)
        == expected
    )
    assert (predictions.layout, predictions.warnings, predictions.rejected) == ("vlmevalkit", [], [])


def test_row_numbers_are_not_taken_for_other_references_ids(workbook):
    path = workbook("kit.xlsx", Sheet1=KIT)
    with pytest.raises(InputError, match="without --references, the file's own are used"):
        read(path)
    warnings = read(path, Dataset([ImageEntry("1", references=(Caption("A train."),))]))[0].warnings
    assert "share none with those of --references" in warnings[-1]


@pytest.mark.parametrize("spell", [str, json.dumps, lambda texts: str(np.array(texts))])
def test_a_list_written_as_text_is_several_references(write, spell):
    records = rows(lambda _, key: {"image_id": int(key), "caption": spell(TRUTH[key])})
    assert truth_of(load_dataset(None, write("r.json", records)).images) == TRUTH


ANSWERS = lines(rows(lambda n, key: {"question_id": 2 - n, "prompt": PROMPT, "text": SAID[key]}))
QUESTIONS = rows(
    lambda n, key: {"question_id": 2 - n, "image": photo(key), "text": PROMPT, "category": f"c{n}"}
)


@pytest.mark.parametrize("name", ["eval/answers/questions.jsonl", "eval/coco_questions.jsonl"])
def test_llavas_answers_find_their_questions(write, name):
    path, questions = write("eval/answers/m.jsonl", ANSWERS), write(name, lines(reversed(QUESTIONS)))
    write("eval/answers/other_questions.jsonl", lines(one | {"text": "Any cats?"} for one in QUESTIONS))
    assert said(path) == RIGHT
    assert read(path)[0].understood["questions"] == str(questions)
    assert list(said(path, where={"category": "c1"})) == ["52"]


def test_llavas_answers_ask_for_questions_that_are_absent_or_in_doubt(write):
    path, questions = write("a/b/m.jsonl", ANSWERS), write("asked.jsonl", lines(QUESTIONS[:2]))
    with pytest.raises(InputError, match=r"--questions FILE, or.* --column image_id=question_id"):
        read(path)
    assert list(said(path, None, columns={"image_id": "question_id"})) == ["2", "1", "0"]
    predictions, images = read(path, questions=str(questions))
    assert (list(images), [one.record for one in predictions.rejected]) == (["11", "52"], ["line 3"])
    write("a/b/questions.jsonl", lines(QUESTIONS))
    write("a/b/questions2.jsonl", lines(one | {"image": "x.jpg"} for one in QUESTIONS))
    with pytest.raises(InputError, match=r"fit questions.jsonl and questions2.jsonl alike"):
        read(path)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("g.json", [{"image_id": 11, "bbox": [36, 48, 144, 72], "object_descriptions": "a cat"}], {}),
        (
            "g.json",
            [
                {
                    "image_id": 11,
                    "bbox": [73, 97, 288, 144],
                    "object_descriptions": "a cat",
                    "score": None,
                    "logit": 2,
                }
            ],
            {},
        ),
        ("out/11.json", [{"box_2d": [200, 100, 500, 500], "label": "a cat"}], {}),
        ("out/11.json", '```json\n[{"box_2d": [200, 100, 500, 500], "label": "a cat"}]\n```', {}),
        ("out/11.txt", '[\n{"box_2d": [200, 100, 500, 500], "label": "a cat"},\n{"box_2d": [1, ', {}),
        ("q.json", {"11": [{"bbox_2d": [36, 48, 180, 120], "label": "a cat"}]}, {"box_format": "xyxy"}),
        ("q.json", [{"id": 11, "objects": [{"box_2d": [200, 100, 500, 500], "label": "a cat"}]}], {}),
    ],
)
def test_regions_land_in_source_pixels(write, photos, name, content, options):
    path = write(name, content)
    images = read(path.parent if "/" in name else path, images=photos("11.jpg"), **options)[1]
    assert images["11"].captions == (Caption("a cat", Box(36, 48, 144, 72)),)


def test_the_scale_of_bbox_2d_keys_is_asked_for(write):
    with pytest.raises(InputError, match="--box-format xyxy-1000 for Qwen3-VL"):
        read(write("q.json", {"11": [{"bbox_2d": [36, 48, 180, 120], "label": "a cat"}]}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Here it is:\r\n\r\n## Cat\r\n* **Fur:** grey\r\n", ["Here it is:\nCat\nFur: grey"]),
        ("A cat.\n\nIt sleeps.", ["A cat.\n\nIt sleeps."]),
        ("A cat naps. It is grey.\nA mat lies below.", ["A cat naps. It is grey.\nA mat lies below."]),
        ("<think>\nA dog?\n</think>\nA cat.", ["A cat."]),
        (
            "A cat.\n\n| Image | Description |\n|---|---|\n| left | fur |",
            ["A cat.\nImage\nDescription\nleft\nfur"],
        ),
        ("A cat naps.\nA grey mat.\n", ["A cat naps.", "A grey mat."]),
    ],
)
def test_a_text_file_is_one_description_unless_it_is_a_list(write, text, expected):
    assert said(write("out/11.txt", text).parent) == {"11": expected}


def test_a_folder_is_read_one_way_and_a_layout_overrules_it(write):
    write("out/11.txt", "A cat.\n\nIt sleeps.")
    folder = write("out/52.txt", "A boat.\nA pier.").parent
    assert said(folder)["52"] == ["A boat.\nA pier."]
    assert said(folder, layout="text")["11"] == ["A cat.", "It sleeps."]
    with pytest.raises(InputError, match="--image-id"):
        read(folder / "11.txt")
    assert said(folder / "11.txt", image_id="93") == {"93": ["A cat.\n\nIt sleeps."]}


def test_vizwiz_leaves_out_what_its_api_does(write):
    def annotation(key, text, **flags):
        return {"image_id": int(key), "caption": text, "is_rejected": False, "is_precanned": False} | flags

    annotations = [
        annotation("11", "spam", is_rejected=True),
        annotation("52", "Too blurred.", is_precanned=True),
    ]
    annotations += [annotation(key, text) for key in TRUTH for text in TRUTH[key]]
    path = write("val.json", {"images": rows(lambda _, key: {"id": int(key)}), "annotations": annotations})
    dataset = load_dataset(None, path)
    assert (truth_of(dataset.images), len(list(read_corpus(path)))) == (TRUTH, 6)
    assert "2 captions marked is_rejected" in dataset.warnings[0]


@pytest.mark.parametrize("columns", [{}, {"caption": "reference_strs"}])
def test_textcaps_gives_each_reference_once(write, columns):
    data = [
        {
            "image_id": key,
            "image_name": key,
            "image_path": f"train/{key}.jpg",
            "caption_str": text,
            "reference_strs": texts,
        }
        for key, texts in TRUTH.items()
        for text in texts
    ]
    assert truth_of(load_dataset(None, write("t.json", {"data": data}), columns=columns).images) == TRUTH


def test_stanford_paragraphs(write):
    path = write("p.json", rows(lambda _, key: {"url": "u", "image_id": int(key), "paragraph": SAID[key]}))
    assert truth_of(load_dataset(None, path).images) == RIGHT


def test_imageinwords_has_references_a_model_and_regions(write, photos):
    region = {"label": "Cat", "description": "A cat.", "normalized_coords": ["200", "100", "500", "500"]}
    records = rows(
        lambda _, key: {"IIW": TRUTH[key][0], "IIW-P5B": SAID[key], "image/key": key, "objects": [region]}
    )
    path, folder = write("data.jsonl", lines(records)), photos("11.jpg")
    assert said(path, load_dataset(None, path)) == RIGHT
    assert read(path, None)[1]["11"].entry.references == REFERENCES.images[0].references[:1]
    [entry] = load_dataset(folder, path, columns={"caption": "objects"}).images
    assert entry.references == (Caption("A cat.", Box(36, 48, 144, 72)),)
    unscaled = load_dataset(None, path, columns={"caption": "objects"})
    assert (unscaled.images[0].references, "need --images" in unscaled.warnings[0]) == (
        (Caption("A cat."),),
        True,
    )


def test_a_workbook_as_saved(workbook):
    table = [["Run 3"], [], ["Image ID", "Caption", "Score"], [11, "low", 1.234], [], [11.0, 1999, "2,5"]]
    path = workbook("p.xlsx", notes=[["made on Monday"]], results=table)
    predictions, images = read(path, None)
    assert images["11"].captions == (Caption("1999", None, 2.5), Caption("low", None, 1.234))
    assert "the sheet 'results' was read, and not ['notes']" in predictions.warnings[0]


def test_one_of_several_sheets_is_named_in_the_path(workbook, write):
    path = workbook("p.xlsx", a=[["id", "caption"], [11, "first"]], b=[["id", "caption"], [11, "x" * 32_767]])
    with pytest.raises(InputError, match=r"name one, as in .*p\.xlsx/a$"):
        read(path)
    assert said(path / "a") == {"11": ["first"]}
    assert "where Excel cuts" in read(path / "b")[0].warnings[0]
    with pytest.raises(InputError, match="no such sheet"):
        read(path / "c")
    with pytest.raises(InputError, match="not a workbook"):
        read(write("q.xlsx", "id,caption"))


@pytest.mark.parametrize("folder", ["chair", "vlm-outputs"])
def test_published_results_need_no_flags(data, folder):
    for path in (data / folder).glob("*.json.gz"):
        predictions, images = read(path, None)
        assert (len(images), predictions.rejected) == (500 if folder == "chair" else 2000, [])
        assert {(len(one.captions), one.captions[0].score) for one in images.values()} == {(1, None)}


def test_a_chair_tasks_objects_are_no_references(write):
    def log(number, key):
        metric = {"answer": ["cat"], "pred": ["dog"], "image_id": int(key)}
        return {
            "doc_id": number,
            "target": "['cat']",
            "filtered_resps": SAID[key],
            "coco_cap_chair_i": metric,
        }

    path = write("samples.jsonl", lines(rows(log)))
    assert (said(path, None), read(path, None)[0].own_references().images) == (RIGHT, [])
    assert read_objects(path, {"cat": "cat"}).of(ImageEntry("52")) == ["cat"]
    with pytest.raises(InputError, match="a CHAIR task lists"):
        load_dataset(None, path)

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.base.errors import InputError
from capscope.formats.answers.cleaning import clean
from capscope.formats.answers.parsing import CUT, parse_answer
from capscope.formats.answers.suspicions import Suspicions
from capscope.formats.datasets import load_dataset
from capscope.formats.predictions import PredictionOptions, open_predictions

CAT = "A grey cat sleeps on a sofa."
WRAPPINGS = [
    "<think>Is it a dog?</think>\n\n{}",
    "Is it a dog? No.\n</think>\n{}",
    "<thinking>a dog</thinking><answer>{}</answer>",
    "◁think▷a dog◁/think▷{}",
    "[THINK]a dog[/THINK]{}",
    "<SUMMARY>I will look.</SUMMARY><REASONING>a dog</REASONING><CONCLUSION>{}</CONCLUSION>",
    "<|channel|>analysis<|message|>a dog<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    "<|begin_of_box|>{}<|end_of_box|>",
    "</s><s>{}</s><pad><pad>",
    "[CLS] {} [SEP] [PAD]",
    "<sos> {} <eos>",
    "startseq {} endseq",
    "{}<end_of_utterance>",
    "{}<｜end▁of▁sentence｜>",
    "<MORE_DETAILED_CAPTION>{}",
    "USER: <image>\nWhat is this? ASSISTANT: {}</s>",
    "A chat between a user and an assistant. USER: What is this? ASSISTANT: {}",
    "User:<image>What is this?\nAssistant: {}",
    "[INST] <image>\nWhat is this? [/INST] {}",
    "<|im_start|>system\nHelp.<|im_end|>\n<|im_start|>user\nWhat?<|im_end|>\n<|im_start|>assistant\n{}<|im_end|>",
    "<|start_header_id|>user<|end_header_id|>What?<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n{}",
    "system\nHelp.\nuser\nWhat?\nassistant\n<think>a dog</think>{}",
    "user\n\nWhat is this?\nmodel\n{}",
    "Question: what is this? Answer: {}",
    "caption en\n{}",
    "Describe this image in detail. {}",
    "{}\nUSER: And the dog?\nASSISTANT: There is a dog.",
    "{}###Human: And the dog?###Assistant: There is a dog.",
    "**{}**",
    "## {}",
    "```text\n{}\n```",
]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_only_the_caption_is_left(wrapping):
    assert clean(wrapping.format(CAT)) == CAT
    assert parse_answer(wrapping.format(CAT)).captions == [(CAT, None)]


@pytest.mark.parametrize(
    "text",
    [
        "a <unk> on a <UNK> with [unused0]",
        " A dog.\n",
        "A shop assistant\nhelps a user",
        'A sign reads "Answer: 42" above a #1 fan',
        "- a dog",
        "3 * 4 is on a board, and snake_case_name too",
        "A man (30) waves at a model",
    ],
)
def test_ordinary_text_is_untouched(text):
    assert parse_answer(text).captions == [(text, None)]


def test_no_reference_of_coco_changes(data):
    images = load_dataset(None, data / "coco/captions_val2014.json.gz").images
    texts = [reference.text for image in images for reference in image.references]
    assert len(texts) > 200_000
    assert [text for text in texts if parse_answer(text).captions != [(text, None)]] == []


def test_markdown_keeps_its_words_and_lines():
    text = "### Scene\n\n1. A *grey* cat\n2. A [sofa](https://a.example)\n\n---\n> **Light:** soft <unk>"
    assert clean(text) == "Scene\nA grey cat\nA sofa\nLight: soft <unk>"


def test_reasoning_that_never_ends_is_no_caption():
    assert clean("<think>It may be a dog, or") == ""


PIECES = [
    *WRAPPINGS,
    "<loc_1>",
    "<loc0001>",
    "(1,2),(3,4)",
    '{"bbox_2d": [1,',
    "{'box_2d':",
    "}",
    "[[1,2,3,4]]",
    "*",
]


@given(st.lists(st.one_of(st.sampled_from(PIECES), st.text(max_size=8)), max_size=8).map("".join))
def test_any_text_gives_a_caption_with_no_inverted_box(text):
    captions = parse_answer(text).captions
    assert captions
    assert all(box is None or (box[0] <= box[2] and box[1] <= box[3]) for _, box in captions)


def read(tmp_path, texts, **options):
    rows = [{"image_id": n, "caption": text, "width": 800, "height": 400} for n, text in enumerate(texts)]
    (tmp_path / "said.json").write_text(json.dumps(rows))
    predictions = open_predictions(tmp_path / "said.json", options=PredictionOptions(**options))
    return list(predictions), predictions


GROUNDED = {
    "florence": "</s><s>a cat<loc_250><loc_500><loc_750><loc_999>a lamp<loc_0><loc_0><loc_125><loc_250></s>",
    "qwen": "<ref>a cat</ref><box>(250,500),(750,1000)</box> by <ref>a lamp</ref><box>(0,0),(125,250)</box>",
    "served qwen": "a cat(250,500),(750,1000), a lamp(0,0),(125,250)",
    "internvl": "<ref>a cat</ref><box>[[250, 500, 750, 1000]]</box><ref>a lamp</ref><box>[[0, 0, 125, "
    "250]]</box>",
    "paligemma": "<loc0512><loc0256><loc1023><loc0768> a cat ; <loc0000><loc0000><loc0256><loc0128> a "
    "lamp<eos>",
    "gemini": 'Here:\n```json\n[{"box_2d": [500, 250, 1000, 750], "label": "a cat"},\n'
    '{"label": "a lamp", "box_2d": [0, -5, 250, 125]}]\n```',
}
CAT_BOX, LAMP_BOX = pytest.approx((200, 200, 400, 200), abs=1), pytest.approx((0, 0, 100, 100), abs=1)


@pytest.mark.parametrize("text", GROUNDED.values(), ids=GROUNDED)
def test_boxes_inside_text_land_in_pixels(tmp_path, text):
    [image], predictions = read(tmp_path, [f"<think>a dog(1,2),(3,4)</think>{text}"])
    assert [(one.text, one.box) for one in image.captions] == [("a cat", CAT_BOX), ("a lamp", LAMP_BOX)]
    assert (predictions.understood["boxes"], predictions.warnings) == (2, [])


@pytest.mark.parametrize("text", GROUNDED.values(), ids=GROUNDED)
def test_a_text_that_is_cut_keeps_its_whole_regions(text):
    cut = text[: max(text.rfind(number) for number in ("125", "0128")) + 2]
    parsed = parse_answer(cut)
    assert ([label for label, _ in parsed.captions], parsed.faults) == (["a cat"], (CUT,))


def test_kosmos_gives_cell_centres_or_the_edges_of_one_row(tmp_path):
    text = (
        "<grounding>An image of<phrase> cats</phrase><object><patch_index_0033><patch_index_0099>"
        "</delimiter_of_multi_objects/><patch_index_0000><patch_index_0001></object>."
    )
    [image], _ = read(tmp_path, [text])
    assert [(one.text, *one.box) for one in image.captions] == [
        ("cats", 37.5, 18.75, 50, 25),
        ("cats", 0, 0, 50, 12.5),
    ]


def test_qwens_scale_is_asked_for_unless_the_numbers_tell(tmp_path):
    text = '[{"bbox_2d": [203, 196, 609, 392], "label": "a cat"}]'
    with pytest.raises(InputError, match="--box-format xyxy-1000 for Qwen3-VL"):
        read(tmp_path, [text])
    assert read(tmp_path, [text], box_format="xyxy-qwen2.5")[0][0].captions[0].box == CAT_BOX
    images, _ = read(tmp_path, [text, text.replace("609", "1609")])
    assert images[0].captions[0].box == (203, 196, 406, 196)


def test_the_limit_is_of_the_cleaned_text(tmp_path):
    images, predictions = read(
        tmp_path, [f"<think>{'hm ' * 30_000}</think>{CAT}", "a " * 25_000, "a " * 25_001]
    )
    assert [len(image.captions) for image in images] == [1, 1, 0]
    assert "50,002 characters" in predictions.rejected[0].reason


def test_raw_keeps_the_text(tmp_path):
    assert read(tmp_path, [GROUNDED["qwen"]], raw=True)[0][0].captions[0].text == GROUNDED["qwen"]


def test_absent_boxes_are_counted(tmp_path):
    assert "no box was found in 1 of 2" in read(tmp_path, [GROUNDED["qwen"], CAT])[1].warnings[0]
    assert "boxes were asked for" in read(tmp_path, [CAT], box_format="xyxy")[1].warnings[0]


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("a grey cat sleeps on a sofa", "equal one of their references"),
        ("I’m sorry, I can’t help with that.", "are refusals"),
        ("Error code: 429 - rate limited", "error message"),
        ("openai.APITimeoutError: Request timed out.", "error message"),
        ("Серая кошка спит на диване.", "not English"),
        ("Eine graue Katze schläft auf dem Sofa.", "not English"),
        ("Un gato gris duerme en el sofá.", "not English"),
        (CAT * 4, "takes CIDEr to about 0"),
        ("A café in Los Angeles with an error message on a screen", None),
    ],
)
def test_suspect_texts_are_counted_with_an_example(text, sign):
    suspicions = Suspicions()
    for number, caption in enumerate(["A dog.", text, "A bird."]):
        suspicions.add(str(number), [caption], [CAT])
    found = suspicions.warnings()
    assert len(found) == bool(sign)
    assert all(sign in one and "1 of 3" in one and text[:20] in one for one in found)


def test_one_caption_for_every_image_is_noticed(tmp_path):
    [warning] = read(tmp_path, [CAT] * 3)[1].warnings
    assert "3 of 3 images have the same caption" in warning


def test_the_warehouse_keeps_the_text_as_written_and_the_warnings(tmp_path, offline):
    written = [f"<think>a dog</think>{CAT}", GROUNDED["qwen"], "I cannot describe this image."]
    read(tmp_path, written)
    assert (
        "captions cleaned: 2, boxes: 2, box format: xyxy-1000"
        in offline("import", tmp_path / "said.json").stderr
    )
    assert [
        tuple(row.values())
        for row in offline.rows("select caption, raw_caption from captions order by caption_id")
    ] == [
        (CAT, written[0]),
        ("a cat", written[1]),
        ("a lamp", written[1]),
        (written[2], written[2]),
    ]
    [run] = offline.rows("select warnings, signatures from runs")
    assert any("refusals" in warning for warning in run["warnings"])
    assert json.loads(run["signatures"])["cleaning"] == "clean:2"

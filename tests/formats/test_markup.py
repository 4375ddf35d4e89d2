"""Markup inside a text, and sentences with boxes after their phrases."""

import json

import pytest
from PIL import Image

from capscope.formats.answers.parsing import CUT, parse_answer
from capscope.formats.answers.suspicions import Suspicions
from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import load_dataset, load_texts
from capscope.formats.predictions import PredictionOptions, open_predictions
from capscope.metrics.scoring import score

DOG = "A brown dog is running in a park."
SENTENCES = {
    "cogvlm": "{} [[100,250,500,750]] {} {} [[600,100,900,300]].",
    "shikra": "{}[0.100,0.250,0.500,0.750] {} {}[0.600,0.100,0.900,0.300].",
    "qwen": "<ref>{}</ref><box>(100,250),(500,750)</box> {} <ref>{}</ref><box>(600,100),(900,300)</box>.",
    "served qwen": "{}(100,250),(500,750) {} {}(600,100),(900,300).",
    "internvl": "<ref>{}</ref><box>[[100, 250, 500, 750]]</box> {} <ref>{}</ref>"
    "<box>[[600, 100, 900, 300]]</box>.",
    "deepseek": "<|ref|>{}<|/ref|><|det|>[[100, 250, 500, 750]]<|/det|> {} <|ref|>{}<|/ref|><|det|>"
    "[[600, 100, 900, 300]]<|/det|>.",
    "minigpt": "<p>{}</p> {{<10><25><50><75>}} {} <p>{}</p> {{<60><10><90><30>}}.",
    "minicpm": "{}<box>100 250 500 750</box> {} {}<box>600 100 900 300</box>.",
}


def read(write, texts, **options):
    rows = [{"image_id": n, "caption": text, "width": 640, "height": 480} for n, text in enumerate(texts)]
    predictions = open_predictions(write("said.json", rows), options=PredictionOptions(**options))
    return list(predictions.with_answers()), predictions.warnings


@pytest.mark.parametrize(
    "text",
    [
        "<p> A brown dog </p> [SEG] is running in <p> a park </p> [SEG].",
        "<p>A brown dog</p><SEG> is running in <p>a park</p><SEG>.",
        "<g_s> A brown dog <g_e> [DET] is running in a park.",
        '<span class="x">A <b>brown</b> dog</span> is running<br>in a&nbsp;park.<br/>',
        '<point x="1.5" y="2" alt="dog">A brown dog</point> is running in a park.',
        "<unheard_of>A brown dog</unheard_of> is running in [b]a [color=red]park[/color][/b].",
        "\\x1b[1;32mA brown dog\\x1b[0m is running in a park.",
        "[32mA brown dog is running in a park.[0m",
        json.dumps({"caption": DOG, "confidence": 0.9}),
        f'```json\n[{{"Description": "{DOG}"}}]\n```',
    ],
)
def test_markup_is_no_word(text):
    [(caption, box)] = parse_answer(text).captions
    assert (" ".join(caption.split()), box) == (DOG, None)


@pytest.mark.parametrize(
    "text",
    [
        "A sign says 1 < 2 and 3 > 2, I <3 you & R&D;",
        "A screen shows </script> <b>dog</b> &amp;",
        "A screen shows <script>run()</script>",
        "<PERSON> holds a <unk> near a [10m pole]",
        "A chart of the values [12, 35, 47, 80].",
        "Series A: [10, 20, 30, 40]\nSeries B: [15, 25, 35, 45]",
        "Bars of the heights [0.1, 0.2, 0.3, 0.4].",
        "Two lists, [1, 2, 3, 4] and [5, 6, 7, 8].",
    ],
)
def test_what_may_be_words_stays(text):
    assert parse_answer(text).captions == [(text, None)]


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("A dog <obj_3> runs.", "markup"),
        ("A dog <img src=x> runs.", "markup"),
        ("A dog [REGION] runs.", "markup"),
        ("A dog (10, 20, 300, 400) runs.", "markup"),
        ('{"scene": "A dog runs."}', "markup"),
        ("\\boxed{A dog runs.}", "markup"),
        ("!" * 60, "without a word"),
        ("\ufffd\ufffd ...", "without a word"),
        ("Okay, the user wants a caption. It is a", "reasoning"),
        ("[LMMS_EVAL_REQUEST_FAILED after 5 retries] timed out", "error message"),
        ("[LMMS_EVAL_REQUEST_FAILED]", "error message"),
        ("A <unk> and [unused0] near a [sic] sign (about 3 m)", None),
    ],
)
def test_what_is_left_is_noticed(text, sign):
    suspicions = Suspicions()
    for number, caption in enumerate(["A dog.", parse_answer(text).captions[0][0], "A bird."]):
        suspicions.add(str(number), [caption], [])
    assert [sign in one and "1 of 3" in one for one in suspicions.warnings()] == [True] * bool(sign)


@pytest.mark.parametrize("manner", SENTENCES.values(), ids=SENTENCES)
@pytest.mark.parametrize(
    "parts", [("A brown dog", "is running in", "a park"), ("Two slices of pizza", "on", "a plate")]
)
def test_a_sentence_stays_whole_with_its_boxes_beside_it(write, manner, parts):
    [(image, [answer])], warnings = read(write, [manner.format(*parts)])
    assert [tuple(one) for one in image.captions] == [(" ".join(parts) + ".", None, None)] and not warnings
    assert [one.pop("phrase") for one in answer["phrase_boxes"]] == [parts[0], parts[2]]
    assert [list(one.values()) for one in answer["phrase_boxes"]] == [
        pytest.approx([64, 120, 256, 240]),
        pytest.approx([384, 48, 192, 96]),
    ]


@pytest.mark.parametrize(
    ("text", "sentence", "count"),
    [
        ("Two dogs [[1,2,30,40;50,60,70,80]] sleep", "Two dogs sleep", 2),
        (
            "Two men [[1,2,30,40], [50,60,70,80]]'s toys lie on a bed [[1,2,3,4]].",
            "Two men's toys lie on a bed.",
            3,
        ),
        ("A man [[1,2,30,40]], wearing a hat [[1,2,30,40]], rides", "A man, wearing a hat, rides", 2),
        ("A dog (1, 2, 30, 40) eats a bone (1, 2, 30, 40).", "A dog eats a bone.", 2),
        ("A dog<loc_1><loc_2><loc_30><loc_40> is asleep.", "A dog is asleep.", 1),
        ("A dog <loc0001><loc0002><loc0030><loc0040> is asleep.", "A dog is asleep.", 1),
        ("a dog ([[1,2,30,40]]) is asleep", "a dog is asleep", 1),
        ("A dog [[1,2,30,40]], a cat [[1,2,30,40]] and a hen [[1,2,30,40]].", "A dog, a cat and a hen.", 3),
        ("A dog [[1,2,30,40]] eats.\nIt is **day**.", "A dog eats.\nIt is day.", 1),
        (
            "<grounding> An image of<phrase> a man</phrase><object><patch_index_0044><patch_index_0863>"
            "</object> warming himself.",
            "An image of a man warming himself.",
            1,
        ),
    ],
)
def test_other_shapes_of_a_sentence(text, sentence, count):
    parsed = parse_answer(text)
    assert (parsed.captions, len(parsed.phrases), parsed.faults) == ([(sentence, None)], count, ())


def test_a_sentence_that_is_cut_off_in_a_box_keeps_its_words():
    parsed = parse_answer("A dog [[1,2,30,40]] is running in a park [[600,10")
    assert (parsed.captions, parsed.faults) == ([("A dog is running in a park", None)], (CUT,))


@pytest.mark.parametrize(
    "text",
    [
        "A dog [[1,2,30,40]]\nA cat on a mat [[1,2,30,40]]",
        "A dog [[1,2,30,40]].\nA cat on a mat [[1,2,30,40]].",
        "dog[[1,2,30,40]] cat on a mat[[1,2,30,40]]",
        "Here they are:\n<ref>A dog</ref><box>[[1,2,30,40]]</box>\n"
        "<ref>A cat on a mat</ref><box>[[1,2,3,4]]</box>",
    ],
)
def test_a_list_stays_a_list(text):
    assert [label.lower().removeprefix("a ") for label, _ in parse_answer(text).captions] == [
        "dog",
        "cat on a mat",
    ]


def test_a_text_that_could_be_either_is_what_its_file_holds(write):
    either = "<ref>a dog</ref><box>(1,2),(30,40)</box> near <ref>a tree</ref><box>(1,2),(30,40)</box>"
    sentence = SENTENCES["qwen"].format("A cat", "sleeps on", "a mat")
    for others, texts in [([], ["a dog", "a tree"]), ([sentence], ["a dog near a tree"])]:
        assert [one.text for one in read(write, [either, *others])[0][0][0].captions] == texts


def test_single_brackets_hold_boxes_in_a_file_whose_texts_mostly_have_them(write):
    listed = "a dog [0.1, 0.25, 0.5, 0.75]\na cat [0.6, 0.1, 0.9, 0.3]"
    assert [one.text for one in read(write, [listed])[0][0][0].captions] == ["a dog", "a cat"]
    found, [warning] = read(write, [listed, "A bird.", "A fish."])
    assert found[0][0].captions[0].text == listed and "markup" in warning


def test_boxes_of_no_known_scale_leave_the_sentence_whole_and_the_advice_places_them(write):
    texts = [
        "A brown dog [100, 250, 500, 750] is running in a park [600, 100, 900, 300].",
        "A cat [0, 0, 50, 50].",
    ]
    found, [warning] = read(write, texts)
    assert [image.captions[0].text for image, _ in found] == [
        DOG,
        "A cat.",
    ] and "give --box-format" in warning
    found, warnings = read(write, texts, box_format="xyxy-1000")
    assert found[0][1][0]["phrase_boxes"][0]["x"] == 64 and not warnings


@pytest.mark.parametrize(
    ("file", "cider", "remark"),
    [
        ("phrase-tags/seg.jsonl", 2.540, "cleaning changed 3 of 3"),
        ("inline-boxes/cogvlm.jsonl", 2.540, ""),
        ("degenerate/marks.jsonl", 2.017, "without a word"),
    ],
)
def test_files_as_tools_write_them(data, offline, file, cider, remark):
    given = [data / "user-files" / file, "--references", data / "user-files/common/refs.json"]
    done = offline("score", *given, "--metrics", "cider", "--format", "json")
    assert json.loads(done.stdout)["scores"]["cider"] == pytest.approx(cider, abs=5e-4)
    assert remark in done.stderr and "several captions" not in done.stderr
    checked = offline("check", *given)
    assert remark in checked.stdout + checked.stderr


def test_the_warehouse_has_a_sentences_boxes(data, offline):
    folder = data / "user-files"
    offline("import", folder / "inline-boxes/cogvlm.jsonl", "--references", folder / "common/refs.json")
    rows = offline.rows(
        "select phrase, x, y, w, h from phrase_boxes where caption_id = '101#1' order by box_number"
    )
    assert [tuple(one.values()) for one in rows] == [
        ("A brown dog", 64, 120, 256, 240),
        ("a park", 384, 48, 192, 96),
    ]
    assert offline.column("select caption from captions where image_id = '101'") == [DOG]


MARKED = [
    "<p> A brown dog </p> [SEG] is running in a park.",
    SENTENCES["cogvlm"].format("A cat", "sits on", "a mat"),
]


def test_references_and_training_captions_lose_their_markup_too(write):
    file = write("truth.json", {"1": [*MARKED, "A <obj_1> runs."]})
    dataset = load_dataset(None, file)
    plain = [DOG, "A cat sits on a mat.", "A <obj_1> runs."]
    assert [one.text for one in dataset.images[0].references] == plain
    assert [
        "2 references had tags" in one or "1 references hold markup" in one for one in dataset.warnings
    ] == [True] * 2
    assert [one.text for one in load_texts(file, is_raw=True).images[0].references][:2] == MARKED
    own = open_predictions(write("own.json", [{"image_id": 1, "prediction": DOG, "references": MARKED}]))
    assert [one.text for one in own.own_references().images[0].references] == plain[:2]
    assert list(read_corpus(write("corpus.txt", "\n".join(MARKED)))) == plain[:2]


def test_pythons_score_treats_markup_as_the_command_does():
    clean = score({1: DOG, 2: "A cat."}, {1: [DOG], 2: ["A cat sits on a mat."]}, metrics=["cider"])
    marked = score({1: MARKED[0], 2: "A cat."}, {1: MARKED[:1], 2: MARKED[1:]}, metrics=["cider"])
    assert marked.scores == clean.scores
    with pytest.warns(UserWarning, match="1 of 1 images.*markup that capscope does not know"):
        score({1: "A <obj_1> runs."}, {1: [DOG]}, metrics=["bleu"])


def test_references_that_are_numbered_on_one_line_are_several(write):
    rows = [
        f"{n},1. A dog runs in a park. 2. A brown dog is outside. 3. Dog number {n} runs." for n in range(3)
    ]
    dataset = load_dataset(None, write("truth.csv", "\n".join(["image_id,references", *rows])))
    assert [one.text for one in dataset.images[2].references] == [
        "A dog runs in a park.",
        "A brown dog is outside.",
        "Dog number 2 runs.",
    ]


def test_references_that_are_joined_only_late_in_a_file_are_noticed_and_the_advice_splits_them(write):
    rows = [f"{n},A dog runs in a park" for n in range(300)] + [
        "300,A dog runs fast|A cat sits down|A hen pecks"
    ]
    file = write("truth.csv", "\n".join(["image_id,caption", *rows]))
    [warning] = load_dataset(None, file).warnings
    assert warning.endswith("--reference-column separator='|'")
    assert len(load_dataset(None, file, columns={"separator": "|"}).images[300].references) == 3


@pytest.mark.parametrize("is_raw", [False, True])
def test_a_run_reads_references_and_training_captions_as_it_reads_its_model(write, offline, is_raw):
    model = write("model.py", f"def caption(images):\n    return [{DOG!r}]\n")
    Image.new("RGB", (64, 48)).save(model.parent / "1.jpg")
    truth, corpus = write("truth.json", {"1": MARKED[:1]}), write("corpus.txt", MARKED[0])
    inputs = ["--images", model.parent, "--references", truth, "--training-captions", corpus]
    offline("run", "--model", f"python:{model}:caption", *inputs, *["--raw"] * is_raw)
    assert offline.column("select caption from reference_captions") == [MARKED[0] if is_raw else DOG]
    assert offline.column("select is_creative from caption_analysis") == [is_raw]

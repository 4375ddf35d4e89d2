"""Small files with the structure of today's tools, each with its known right result."""

import pytest

from capscope.base.errors import InputError
from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import load_dataset, load_texts, references_for
from capscope.formats.images import read_image
from capscope.formats.objects import read_objects
from capscope.formats.readers.options import PredictionOptions, ReferenceOptions
from capscope.metrics.scoring import score
from support.rows import advised, read, said, truth_of

# BLEU-4 and CIDEr by pycocoevalcap 1.2: against three references an image, and against the first alone.
CLEAN, ONE = (0.477, 2.540), (0.355, 3.667)
BOXES = [64, 120, 256, 240, 384, 48, 192, 96]
COMMON = "common/refs.json"

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def files(data, monkeypatch):
    monkeypatch.chdir(folder := data / "user-files")
    return folder


@pytest.fixture
def opened(files):
    def open_(name, references=COMMON, images=None, **options):
        given = references and references_for(
            files / name, PredictionOptions(), files / references, ReferenceOptions()
        )
        return read(files / name, given, images and files / images, **options)

    return open_


def figures(images):
    texts = {key: image.captions[0].text for key, image in images.items()}
    truth = truth_of(image.entry for image in images.values())
    scores = score(texts, truth, metrics=["bleu", "cider"]).scores
    return pytest.approx((scores["bleu_4"], scores["cider"]), abs=6e-4)


def best(images):
    return [image.captions[0].text for image in images.values()]


@pytest.mark.parametrize(
    ("name", "references"),
    [
        ("joined-references/bars.csv", None),
        ("joined-references/bars.csv", "joined-references/bars.csv"),
        ("json-in-a-cell/pred.tsv", COMMON),
        ("text-in-score/run.csv", COMMON),
        *(
            (f"caption-beside-response/{name}.jsonl", COMMON)
            for name in ("answer", "response", "generated", "output", "pred_caption")
        ),
        *((f"llava-answers/{name}.jsonl", COMMON) for name in ("answers", "answers_cocoid", "merged")),
        *((f"think/{name}.json", COMMON) for name in ("long", "pair", "answer_tags")),
        *(
            (f"special-tokens/{name}.json", COMMON)
            for name in ("florence", "im_end", "prompt_echo", "qwen_echo", "startseq", "start_end")
        ),
        ("lmms-eval/new_samples_coco2014_cap_val.jsonl", None),
        ("lmms-eval/coco_captions_test2014_alg_results.json", COMMON),
        *((f"vlmevalkit/Model_COCO_VAL.{kind}", None) for kind in ("csv", "tsv", "xlsx")),
        ("common/clean.json", "vlmevalkit/pandas_refs.csv"),
        ("openai-batch/output.jsonl", COMMON),
        ("conversations/sharegpt4v.json", COMMON),
        ("single-key-list/pred.json", "single-key-list/refs.json"),
        ("chair/lure.jsonl", COMMON),
        ("chair/halc_chair.json", COMMON),
        ("textcaps/pred.json", "textcaps/TextCaps_val.json"),
        ("others/nocaps_pred.json", "others/nocaps.json"),
    ],
)
def test_the_result_is_that_of_the_clean_file(opened, name, references):
    assert figures(opened(name, references)[1]) == CLEAN


def test_oscars_conf_is_the_score(opened):
    images = opened("json-in-a-cell/pred.tsv")[1]
    assert [image.captions[0].score for image in images.values()] == [0.81, 0.64, 0.72]


@pytest.mark.parametrize("references", ["refs.json", "data.jsonl"])
def test_a_row_without_the_models_text_is_left_out(opened, references):
    predictions, images = opened("missing-model-text/data.jsonl", f"missing-model-text/{references}")
    assert (len(images), figures(images)) == (11, (0.232, 2.594))
    assert "1 of 12 images of the references have no predictions" in predictions.warnings[0]


def test_thumbs_systems_and_llavas_prompts_are_chosen_by_a_filter(opened):
    with pytest.raises(InputError, match="the column 'SYS' has 'old', 'new'") as error:
        opened("several-systems/rated.jsonl")
    assert figures(opened("several-systems/rated.jsonl", where=advised(error, "--where")[1])[1]) == CLEAN
    with pytest.raises(InputError, match="several prompts") as error:
        opened("llava-answers/instruction_output.jsonl")
    assert (
        figures(opened("llava-answers/instruction_output.jsonl", where=advised(error, "--where")[0])[1])
        == CLEAN
    )
    with pytest.raises(InputError, match="holds prompts"):
        opened("llava-answers/questions.jsonl")


@pytest.mark.parametrize(
    ("questions", "ids"),
    [
        (None, ["0", "1", "2"]),
        ("llama-factory/dataset.json", [f"COCO_val2014_000000000{n}0{n}" for n in "123"]),
    ],
)
def test_llama_factory(opened, questions, ids):
    images = opened("llama-factory/generated_predictions.jsonl", None, questions=questions)[1]
    assert (list(images), figures(images)) == (ids, ONE)


@pytest.mark.parametrize("name", ["answer", "response", "generated", "output", "pred_caption"])
def test_a_file_as_its_own_references(opened, name):
    path = f"caption-beside-response/{name}.jsonl"
    assert figures(opened(path, path)[1]) == ONE


@pytest.mark.parametrize(
    ("name", "references"),
    [
        ("refomb/model_dev.jsonl", "refomb/dev.jsonl"),
        ("refomb/model_dev.jsonl", "refomb/model_dev.jsonl"),
        ("imageinwords/data.jsonl", None),
        ("common/clean.json", "others/paragraphs_v1.json"),
    ],
)
def test_a_paragraph_is_one_reference(opened, name, references):
    images, clean = opened(name, references)[1], opened("common/clean.json")[1]
    paragraphs = [[" ".join(texts)] for texts in truth_of(one.entry for one in clean.values()).values()]
    assert (best(images), [*truth_of(one.entry for one in images.values()).values()]) == (
        best(clean),
        paragraphs,
    )


@pytest.mark.parametrize(
    ("name", "objects", "expected"),
    [
        ("common/clean.json", "objects-as-records/context.jsonl", {"chair_s": 0, "object_recall": 0.5}),
        ("common/clean.json", "objects-as-records/mapping.json", {"chair_s": 0, "object_recall": 0.5}),
        ("amber/responses.json", "amber/annotations.json", {"chair_s": 2 / 3, "chair_i": 2 / 8}),
        # It lacks the lists of absent objects, so the bench and the cloud are no words of its own.
        ("amber/responses.json", "amber/mapping.json", {"chair_s": 0, "object_recall": 6 / 9}),
    ],
)
def test_objects(offline, files, name, objects, expected):
    scores = offline.json("score", files / name, "--metrics", "chair", "--objects", files / objects)["scores"]
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "box_format", "expected"),
    [
        *(
            (f"grounded/{name}", None, BOXES)
            for name in ("qwen2_tokens.jsonl", "qwenvl_ref.jsonl", "florence_raw.jsonl", "gemini_json")
        ),
        *((f"grounded/qwen25_{name}", "xyxy", BOXES) for name in ("fence.jsonl", "json", "txt")),
        ("grounded/kosmos2.jsonl", None, [70, 127.5, 260, 240, 390, 52.5, 180, 90]),
        ("grit/vg_instances_results.json", None, BOXES),
    ],
)
def test_boxes(opened, name, box_format, expected):
    images = opened(name, box_format=box_format)[1].values()
    boxes = [[number for one in image.captions for number in one.box] for image in images]
    assert boxes == [pytest.approx(expected, abs=1)] * 3


def test_a_box_on_a_turned_photo_covers_the_red_block(opened):
    image = opened("exif/pixels.jsonl", None, "exif/images", box_format="xywh")[1]["101"]
    x, y, w, h = map(round, image.captions[0].box)
    block = read_image(image.entry.path, exif="apply")[y : y + h, x : x + w].mean(axis=(0, 1))
    assert block[0] > 200 > 3 * block[1]


@pytest.mark.parametrize(("name", "token"), [("unk", "<unk>"), ("unused0", "unused0")])
def test_tokens_that_stand_for_words_stay(opened, name, token):
    assert token in " ".join(best(opened(f"special-tokens/{name}.json")[1]))


@pytest.mark.parametrize("name", ["txt", "pred.json"])
def test_markdown_is_a_description_an_image(opened, name):
    images = opened(f"markdown/{name}")[1]
    assert ([len(one.captions) for one in images.values()], "*" in "".join(best(images))) == (
        [1, 1, 1],
        False,
    )


@pytest.mark.parametrize(
    ("name", "references", "causes"),
    [
        ("refusals/pred.json", COMMON, ["refus", "API"]),
        ("non-english/zh_pred.json", "non-english/zh_refs.json", ["English"]),
    ],
)
def test_a_warning_names_the_cause(opened, name, references, causes):
    predictions, images = opened(name, references)
    assert (len(images), [cause for cause in causes if cause in " ".join(predictions.warnings)]) == (
        3,
        causes,
    )


def test_vizwiz(opened):
    assert figures(opened("common/clean.json", "vizwiz/val.json")[1]).expected[1] == pytest.approx(
        1.784, abs=6e-4
    )


@pytest.mark.parametrize("name", ["00000.tar", "00000", "{00000..00000}.tar"])
def test_webdataset(files, name):
    dataset = load_dataset(path := files / "webdataset" / name, path)
    assert [(len(image.references), read_image(image.path).ndim) for image in dataset.images] == [(1, 3)] * 3
    assert list(said(files / "webdataset/pred.json", dataset)) == [image.image_id for image in dataset.images]


def test_conversations_are_training_captions(opened, files):
    assert list(read_corpus(files / "conversations/sharegpt4v.json")) == best(opened("common/clean.json")[1])


def test_imageinwords_regions(files, photos):
    folder = photos("aar_test_00101.jpg", size=(640, 480))
    [image] = load_dataset(folder, files / "imageinwords/data.jsonl", columns={"caption": "objects"}).images
    assert image.references[0].box == pytest.approx(BOXES[:4], abs=1)


def test_the_flags_that_score_advises_are_its_own(offline, write, files):
    corpus = write("corpus.json", [{"legend": "A red bus parked on a street."}])
    command = ["score", files / "common/clean.json", "--metrics", "diversity", "--training-captions", corpus]
    [columns] = advised(offline(*command, status=2).stderr, "--training-column")
    scores = offline.json(*command, "--training-column", f"caption={columns['caption']}")["scores"]
    assert scores["novel_sentences_percent"] == pytest.approx(200 / 3)


def test_an_input_without_flags_is_advised_none(files, write):
    records = [{"id": 101, "legend": "A brown dog."}]
    for load in (load_texts, lambda path: read_objects(path, {})):
        with pytest.raises(InputError, match="call the right column") as error:
            load(write("a.json", records))
        assert "--" not in str(error.value).partition(".json")[2]
    assert truth_of(load_texts(write("a.json", [{"id": 101, "caption": "A dog."}])).images) == {
        "101": ["A dog."]
    }

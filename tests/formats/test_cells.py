"""Structure inside a cell is never scored as words, and ordinary captions stay whole."""

import json

import pandas as pd
import pytest

from capscope.base.errors import InputError
from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import load_dataset
from capscope.formats.records import Caption
from capscope.metrics.scoring import score
from support.rows import RIGHT, SAID, TRUTH, advised, photo, read, rows, said, saved, truth_of

KINDS = ["csv", "tsv", "jsonl", "json", "parquet"]
SCORED = {
    "records": lambda text: json.dumps([{"caption": "Worse.", "conf": 0.1}, {"caption": text, "conf": 0.5}]),
    "Python's": lambda text: f"[{{'text': {text!r}, 'score': np.float32(0.5), 'done': True}}]",
    "one record": lambda text: json.dumps({"conf": 0.5, "caption": text, "more": None}),
    "parallel lists": lambda text: str({"captions": ("Worse.", text), "scores": [0.1, 0.5]}),
    "pairs": lambda text: str([("Worse.", 0.1), (text, 0.5)]),
    "quoted twice": lambda text: json.dumps(json.dumps([{"caption": text, "conf": 0.5}])),
    "NumPy's": lambda text: f" array([{{'caption': {text.encode()}, 'conf': 0.5}}], dtype=object)",
    "fenced": lambda text: f"```json\n{json.dumps({'description': text, 'confidence': 0.5})}\n```",
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("spelling", SCORED)
def test_a_record_in_a_cell_gives_its_caption_and_score(write, spelling, kind):
    path = saved(
        write, rows(lambda _, key: {"output": SCORED[spelling](SAID[key]), "image": photo(key)}), kind
    )
    predictions, images = read(path)
    assert [image.captions[0] for image in images.values()] == [Caption(t, None, 0.5) for t in SAID.values()]
    assert (predictions.warnings, predictions.rejected) == ([], [])


def test_cells_of_a_workbook_a_mapping_and_a_file_without_a_header(write, workbook):
    cells = {key: SCORED["one record"](text) for key, text in SAID.items()}
    assert said(workbook("p.xlsx", one=[["id", "caption"], *map(list, cells.items())])) == RIGHT
    assert said(write("p.json", cells)) == said(write("p.json", {k: [v] for k, v in cells.items()})) == RIGHT
    path = write("p.tsv", "".join(f"key{key}\t[{cell}]\n" for key, cell in cells.items()))
    assert said(path, None) == {f"key{key}": texts for key, texts in RIGHT.items()}
    path = write("p.tsv", "".join(f"{key}.0\t[{cell}]\n".replace(" ", "\xa0") for key, cell in cells.items()))
    assert said(path) == RIGHT
    assert said(write("p.json", cells), raw=True) == {key: [cell] for key, cell in cells.items()}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("spell", [tuple, lambda texts: [{"raw": text} for text in texts]])
def test_references_and_corpora_are_decoded_too(write, spell, kind):
    records = rows(lambda _, key: {"id": key, "references": str(spell(TRUTH[key])), "prediction": SAID[key]})
    path = saved(write, records, kind)
    assert (
        truth_of(load_dataset(None, path).images)
        == truth_of(read(path, None)[0].own_references().images)
        == TRUTH
    )
    assert list(read_corpus(path)) == [text for texts in TRUTH.values() for text in texts]


def test_an_object_without_a_usual_key_is_refused_with_its_path(write):
    path = saved(write, rows(lambda _, key: {"id": key, "caption": json.dumps({"gist": SAID[key]})}), "csv")
    with pytest.raises(InputError, match="no caption among") as error:
        read(path)
    assert said(path, columns=advised(error, "--column")[0]) == RIGHT


def test_a_broken_list_is_rejected_and_brackets_alone_are_text(write):
    texts = {"1": '[{"caption": "A ca', "2": "[sign] on a wall", "3": '("stop") sign', "4": "{1, 2}"}
    predictions, images = read(write("p.json", texts), None)
    assert [image.captions[0].text for image in images.values()] == list(texts.values())[1:]
    assert "broken or cut off" in predictions.rejected[0].reason


def joined(write, mark, column, kind="csv", spell=str):
    records = rows(lambda _, key: {"id": key, column: mark.join(map(spell, TRUTH[key])), "pred": SAID[key]})
    return saved(write, records, kind)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "mark", ["|", " || ", " ||| ", "<sep>", " [SEP] ", "\t", "\n", "\r\n", "; ", " ### ", "<br>", " / ", ", "]
)
def test_joined_references_are_several(write, mark, kind):
    path = joined(write, mark, "reference_captions", kind)
    dataset = load_dataset(None, path)
    assert truth_of(dataset.images) == truth_of(read(path, None)[0].own_references().images) == TRUTH
    assert list(read_corpus(path)) == [text for texts in TRUTH.values() for text in texts]
    whole = load_dataset(None, path, columns=advised(dataset.warnings[0], "--reference-column")[0])
    assert [len(image.references) for image in whole.images] == [1, 1, 1]


def test_the_values_of_a_mapping_and_a_models_beams_may_be_joined(write):
    path = write("r.json", {key: " | ".join(texts) for key, texts in TRUTH.items()})
    assert truth_of(load_dataset(None, path).images) == said(path) == TRUTH


def test_a_joined_column_is_known_for_the_references(write):
    records = rows(lambda _, key: {"id": key, "caption": "|".join(TRUTH[key]), "mine": SAID[key]})
    assert said(write("p.json", records)) == RIGHT


@pytest.mark.parametrize(("mark", "spell"), [("\n", str), ("; ", lambda text: text.lower().strip("."))])
def test_a_mark_that_one_description_may_have_is_asked_about(write, mark, spell):
    path, expected = (
        joined(write, mark, "reference", spell=spell),
        {k: [*map(spell, t)] for k, t in TRUTH.items()},
    )
    dataset = load_dataset(None, path)
    assert truth_of(dataset.images) == {key: [mark.join(texts)] for key, texts in expected.items()}
    [columns] = advised(dataset.warnings[0], "--reference-column")
    assert truth_of(load_dataset(None, path, columns=columns).images) == expected
    [columns] = advised(read(path, None)[0].warnings[0], "--column")
    assert truth_of(read(path, None, columns=columns)[0].own_references().images) == expected
    list(corpus := read_corpus(path))
    assert len(list(read_corpus(path, columns=advised(corpus.warnings[0], "--training-column")[0]))) == 6


@pytest.mark.parametrize(
    "texts",
    [
        ["A sign that reads Open | Closed", "A cat on a mat.", "A boat near the pier."],
        ["A cat naps on a mat; it is grey.", "A boat near the pier.", "Two kites in the sky."],
        ["Red running shoes | Acme", "Blue suede boots | Acme"],
        ["A cat naps. It is grey.\n\nA mat lies below it. It is red."] * 2,
        ["## A grey cat\n| fur is grey | tail is long |"] * 2,
        ["A cat on a mat.\n", "A black/white boat, near the pier.\n"],
    ],
)
def test_ordinary_captions_stay_whole_and_draw_no_warning(write, texts):
    dataset = load_dataset(
        None, write("r.json", [{"image_id": n, "caption": t} for n, t in enumerate(texts)])
    )
    assert ([image.references[0].text for image in dataset.images], dataset.warnings) == (texts, [])


@pytest.mark.parametrize(
    "text",
    [
        "A sign that reads Open | Closed",
        "Its sign reads left | right on a wall.",
        "A cat naps here; it is grey.",
    ],
)
def test_one_sentence_is_not_cut_whatever_its_column_is_called(write, text):
    dataset = load_dataset(None, write("r.json", rows(lambda _, key: {"id": key, "references": text})))
    assert truth_of(dataset.images) == {key: [text] for key in SAID}
    assert "were each read as one caption" in dataset.warnings[0]


@pytest.mark.filterwarnings("ignore")
def test_dicts_and_frames_are_read_as_files_are():
    cells = {key: SCORED["records"](text) for key, text in SAID.items()}
    bars = {key: " | ".join(texts) for key, texts in TRUTH.items()}
    both = pd.DataFrame({"id": [*SAID], "output": [*cells.values()], "label": [*bars.values()]})
    expected = score(SAID, TRUTH, metrics=["cider"]).scores
    for given in [(cells, TRUTH), (SAID, bars), (pd.Series(cells), pd.Series(bars)), (both, both)]:
        assert score(*given, metrics=["cider"]).scores == expected

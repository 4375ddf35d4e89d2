"""Which column is the caption, which rows count, and what becomes of the other columns."""

import re
import shlex

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import dataset_of, load_dataset
from capscope.formats.errors import InputError
from capscope.formats.readers.options import ReferenceOptions
from support.rows import PROMPT, RIGHT, SAID, TRUTH, lines, photo, read, rows, said, truth_of

DECOYS = {
    "equals the references": lambda key: TRUTH[key][1].upper(),
    "is the same in every row": lambda key: "from the validation set",
    "is empty": lambda key: None,
    "holds prompts": lambda key: f"What is in picture {key}?",
}


def advised(error, flag):
    """The values that a message proposes for a flag, as a shell would pass them."""
    found = re.findall(rf"{flag} ((?:'[^']*'|[^\s,;])+)", str(error.value))
    return [dict([shlex.split(one)[0].split("=", 1)]) for one in found]


@pytest.mark.parametrize("fault", DECOYS)
@pytest.mark.parametrize(
    ("decoy", "column"), [("caption", "response"), ("answer", "text"), ("text", "llava_output")]
)
def test_evidence_rules_out_the_other_column(write, fault, decoy, column):
    records = rows(lambda _, key: {"image_id": key, decoy: DECOYS[fault](key), column: SAID[key]})
    predictions, images = read(write("p.jsonl", lines(records)))
    assert {key: [image.captions[0].text] for key, image in images.items()} == RIGHT
    assert (predictions.understood["id column"], predictions.understood["caption column"]) == (
        "image_id",
        column,
    )
    assert (predictions.understood["passed over"], predictions.warnings) == (f"{decoy} ({fault})", [])


@pytest.mark.parametrize("kind", ["csv", "parquet", "folder", "xlsx"])
def test_evidence_counts_in_every_container(write, workbook, tmp_path, kind):
    records = rows(lambda _, key: {"id": key, "description": " ".join(TRUTH[key]), "mine": SAID[key]})
    table = [list(records[0]), *(list(record.values()) for record in records)]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "p.parquet")
    write("p.csv", "\n".join(map(";".join, table)))
    workbook("p.xlsx", one=table)
    for record in records:
        write(f"p.folder/{record.pop('id')}.json", record)
    assert said(tmp_path / f"p.{kind}") == RIGHT


def test_without_evidence_the_candidates_are_named_and_the_advice_works(write):
    path = write("p.json", rows(lambda _, key: {"id": key, "Model Text": SAID[key], "pred": f"item {key}"}))
    with pytest.raises(InputError, match="could be 'pred' or 'Model Text'") as error:
        read(path)
    assert [said(path, columns=one)["11"] for one in advised(error, "--column")] == [["item 11"], RIGHT["11"]]
    path = write("p.json", rows(lambda _, key: {"id": key, "caption": TRUTH[key][0], "answer": SAID[key]}))
    with pytest.raises(InputError, match="could be 'caption' or 'answer'"):
        read(path, None)


def test_a_column_of_labels_does_not_replace_captions_that_equal_the_references(write):
    records = rows(lambda _, key: {"id": key, "caption": TRUTH[key][0], "domain": "in"})
    records[0]["domain"] = "out of domain"
    assert said(write("p.json", records)) == {key: texts[:1] for key, texts in TRUTH.items()}


def test_a_row_without_the_chosen_column_does_not_fall_back_on_the_reference(write):
    records = rows(lambda _, key: {"image_id": int(key), "caption": TRUTH[key][0], "output": SAID[key]})
    del records[0]["output"]
    for columns in ({}, {"caption": "output"}):
        predictions, images = read(write("p.json", records), columns=columns)
        assert (list(images), [one.record for one in predictions.rejected]) == (["52", "93"], ["record 1"])


@pytest.mark.parametrize("text", ["Failed to obtain answer via API.", ""])
def test_a_model_that_always_fails_is_not_replaced_by_the_references(write, text):
    path = write("p.json", rows(lambda _, key: {"id": key, "caption": TRUTH[key][0], "response": text}))
    if text:
        assert said(path)["11"] == [text]
    else:
        with pytest.raises(InputError, match="'caption' equals the references; 'response' is empty"):
            read(path)


def test_a_prompt_is_no_caption_and_no_reference(write):
    path = write(
        "q.jsonl", lines(rows(lambda n, key: {"image": photo(key), "text": PROMPT, "question_id": n}))
    )
    with pytest.raises(InputError, match=r"'text' holds prompts.* --column caption=NAME"):
        read(path)
    with pytest.raises(InputError, match=r"'text' holds prompts.* --reference-column caption=NAME"):
        load_dataset(None, path)
    assert said(path, columns={"caption": "text"})["11"] == [PROMPT]
    echoed = rows(lambda _, key: {"id": key, "text": f"{PROMPT} {SAID[key]}"})
    assert said(write("p.json", echoed)) == RIGHT


def test_references_skip_an_empty_column_and_never_take_the_answer_unsaid(write):
    records = rows(
        lambda _, key: {"id": key, "caption": "", "description": TRUTH[key][0], "answer": SAID[key]}
    )
    dataset = load_dataset(None, write("r.json", records))
    assert truth_of(dataset.images) == {key: texts[:1] for key, texts in TRUTH.items()}
    assert "read from 'description', not 'answer'; see --reference-column" in dataset.warnings[0]


@pytest.mark.parametrize("path", ["out.choices.0.said", "out.choices[-1].said", "Out.choices.said"])
def test_a_column_may_be_a_dotted_path(write, path):
    records = rows(lambda _, key: {"meta": {"n": key}, "out": {"choices": [{"said": SAID[key]}]}})
    columns = {"image_id": "meta.n", "caption": path}
    for content in (lines(records), records, {"everything": records}):
        assert said(write("p.json", content), columns=columns) == RIGHT


def test_a_path_enters_a_cell_of_json_and_an_error_proposes_one(write):
    table = "id\tout\n" + "".join(f'{key}\t{{"said": "{text}"}}\n' for key, text in SAID.items())
    assert said(write("p.tsv", table), columns={"caption": "out.said"}) == RIGHT
    records = rows(lambda _, key: {"id": key, "prompt": PROMPT * 3, "out": [{"said": SAID[key]}]})
    with pytest.raises(InputError, match=r"such as caption='out\.0\.said'"):
        read(write("p.json", records))


MIXED = [
    {"image": photo(key), "instruction": asked, "output": answer, "type": kind, "turn": turn}
    for key in SAID
    for asked, answer, kind, turn in [
        ("Is it day?", "Yes.", "conv", 1.0),
        (PROMPT, SAID[key], "in detail", 2.0),
    ]
]


def test_answers_to_several_prompts_ask_for_a_filter_that_works(write):
    path = write("p.jsonl", lines(MIXED))
    with pytest.raises(InputError, match="several prompts") as error:
        read(path)
    assert said(path, where=advised(error, "--where")[0]) == RIGHT
    assert said(path, columns=advised(error, "--column")[0])["11"] == ["Yes.", SAID["11"]]


def test_rows_are_filtered_by_every_condition(write):
    path = write("p.jsonl", lines(MIXED))
    predictions, images = read(path, where={"Turn": "2", "image": photo(52).upper()})
    assert (list(images), predictions.understood["rows filtered out"]) == (["52"], 5)
    assert list(read_corpus(path, where={"type": "in detail"})) == list(SAID.values())
    with pytest.raises(InputError, match="no row has type=long: type has values such as 'conv', 'in detail'"):
        read(path, where={"type": "long"})
    with pytest.raises(InputError, match="no row has a column 'kind'"):
        read(path, where={"kind": "conv"})


NOCAPS = {
    "images": rows(lambda n, key: {"id": int(key), "domain": "in" if n else "out", "has_text": False}),
    "annotations": [
        {"image_id": int(key), "caption": text, "has_text": n == 0, "writer": n}
        for key in TRUTH
        for n, text in enumerate(TRUTH[key])
    ],
}


def test_a_condition_on_images_holds_for_their_annotations(write):
    def kept(document, **where):
        return truth_of(dataset_of(None, write("r.json", document), ReferenceOptions(None, {}, where)).images)

    assert kept(NOCAPS, domain="out") == {"11": TRUTH["11"]}
    assert kept(NOCAPS, domain="out", writer="1") == {"11": TRUTH["11"][1:]}
    with pytest.raises(InputError, match="put them before"):
        kept(dict(reversed(NOCAPS.items())), domain="out")


def test_other_columns_stay_with_their_image_unless_its_rows_differ(write):
    references = load_dataset(None, write("r.json", NOCAPS))
    shared = {
        "image_id": 11,
        "domain": "guessed",
        "usage": {"tokens": 7.0},
        "tags": ["é"],
        "blob": "x" * 1001,
    }
    path = write("p.json", [shared | {"caption": "a cat", "seed": seed} for seed in (1, 2)])
    assert read(path, references)[1]["11"].entry.metadata == {
        "domain": "out",
        "has_text": "false",
        "usage.tokens": "7",
        "tags": '["é"]',
    }

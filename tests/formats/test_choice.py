"""Which column is the caption, which rows count, and what becomes of the other columns."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from capscope.base.errors import InputError
from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import dataset_of, load_dataset, references_for
from capscope.formats.readers.options import PredictionOptions, ReferenceOptions
from support.rows import PROMPT, RIGHT, SAID, TRUTH, advised, lines, photo, read, rows, said, saved, truth_of

DECOYS = {
    "equals the references": lambda key: TRUTH[key][1].upper(),
    "is the same in every row": lambda key: "from the validation set",
    "is empty": lambda key: None,
    "holds prompts": lambda key: f"What is in picture {key}?",
}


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
    assert "not 'answer'; for those, pass --reference-column caption=answer" in dataset.warnings[0]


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
    with pytest.raises(InputError, match=r"pass --column caption=out\.0\.said$"):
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


def turns(key):
    return [{"from": "human", "value": PROMPT}, {"from": "gpt", "value": TRUTH[key][0]}]


BESIDE_A_REFERENCE = {
    "IIW-P5B": lambda key: {"image/key": key, "IIW": TRUTH[key][0], "IIW-P5B": SAID[key]},
    "response": lambda key: {"image/key": key, "IIW": TRUTH[key][0], "response": SAID[key]},
    "output": lambda key: {"image": photo(key), "conversations": turns(key), "output": SAID[key]},
    "prediction": lambda key: {"id": key, "captions": TRUTH[key], "prediction": [SAID[key]]},
    "predict": lambda key: {"id": key, "label": TRUTH[key][0], "predict": SAID[key]},
}


@pytest.mark.parametrize("kind", ["jsonl", "parquet"])
@pytest.mark.parametrize("lacking", SAID)
@pytest.mark.parametrize("column", BESIDE_A_REFERENCE)
def test_no_layout_lets_a_reference_stand_in_for_the_model(write, column, lacking, kind):
    records = {key: BESIDE_A_REFERENCE[column](key) for key in SAID}
    del records[lacking][column]
    path = saved(write, list(records.values()), kind)
    for columns in ({}, {"caption": column}):
        assert said(path, columns=columns) == {key: RIGHT[key] for key in SAID if key != lacking}
    assert (
        f"1 of 3 images of the references have no predictions, such as '{lacking}'"
        in read(path)[0].warnings[0]
    )


def test_a_captions_own_record_does_not_fall_back_either(write):
    regions = [{"label": "Cat"}, {"label": "Mat", "description": "A woven mat."}]
    predictions, images = read(write("p.json", {"11": regions}))
    assert ([one.text for one in images["11"].captions], len(predictions.rejected)) == (["A woven mat."], 1)


def test_a_row_without_its_images_id_does_not_go_by_its_own(write):
    records = rows(lambda _, key: {"id": 11, "image_id": int(key), "caption": SAID[key]})
    del records[1]["image_id"]
    dataset = load_dataset(None, write("r.json", records))
    assert (truth_of(dataset.images), len(dataset.rejected)) == ({"11": RIGHT["11"], "93": RIGHT["93"]}, 1)


@pytest.mark.parametrize(("truth", "model"), [("caption", "response"), ("IIW", "IIW-P5B")])
def test_a_model_whose_text_starts_late_is_asked_about(write, truth, model):
    records = [{"id": number, truth: f"Photo number {number}."} for number in range(300)]
    path = write("p.jsonl", lines([*records, {"id": 300, truth: "The last.", model: "A cat."}]))
    with pytest.raises(InputError, match="line 301 has") as error:
        read(path, None)
    assert said(path, None, columns=advised(error, "--column")[0]) == {"300": ["A cat."]}


def as_both(path, columns=None, reference_columns=None):
    options = ReferenceOptions(reference_columns=reference_columns or {})
    references = references_for(path, PredictionOptions(columns=columns), path, options)
    return said(path, references, columns=columns), truth_of(references.images)


FIRST = {key: texts[:1] for key, texts in TRUTH.items()}


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
@pytest.mark.parametrize(
    ("model", "truth"),
    [
        *(("caption", truth) for truth in ("label", "target", "original_caption", "human", "gt_answer")),
        *((model, "caption") for model in ("response", "answer", "prediction", "blip_caption")),
        ("generated_text", "answer"),
        ("output", "label"),
        ("response", "annotation"),
    ],
)
def test_a_file_that_is_given_twice_is_not_swapped(write, model, truth, kind):
    for order in (list, reversed):
        records = rows(lambda _, key: {"id": key, model: SAID[key], truth: TRUTH[key][0]})
        assert as_both(saved(write, [{name: one[name] for name in order(one)} for one in records], kind)) == (
            RIGHT,
            FIRST,
        )


@pytest.mark.parametrize(("model", "truth"), [("caption", "description"), ("text", "answer")])
def test_names_that_do_not_tell_the_two_apart_are_asked_about(write, model, truth):
    path = write("p.json", rows(lambda _, key: {"id": key, model: SAID[key], truth: TRUTH[key][0]}))
    with pytest.raises(InputError, match="as predictions and as references") as error:
        as_both(path)
    assert as_both(path, None, advised(error, "--reference-column")[1]) == (RIGHT, FIRST)
    assert as_both(path, {"caption": model}) == as_both(path, {"references": truth}) == (RIGHT, FIRST)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("column", ["score", "Confidence", "rank", "box"])
def test_a_column_of_words_is_no_score_rank_or_box(write, column, kind):
    path = saved(
        write, rows(lambda n, key: {"id": key, "caption": SAID[key], column: f"good\nTotal: {n}"}), kind
    )
    predictions, images = read(path)
    assert [image.captions for image in images.values()] == [((text, None, None),) for text in SAID.values()]
    assert f"the column {column!r} was passed over" in predictions.warnings[0]
    assert truth_of(load_dataset(None, path).images) == RIGHT


def test_the_next_column_takes_the_role_and_an_empty_name_gives_it_to_none(write):
    records = [{"id": 11, "caption": f"cat {n}", "score": {"CIDEr": 1}, "conf": n} for n in (1, 2)]
    assert said(write("p.json", records)) == {"11": ["cat 2", "cat 1"]}
    assert said(write("p.json", records), columns={"score": ""}) == {"11": ["cat 1", "cat 2"]}

"""Rows that have no ids."""

import pytest

from capscope.base.errors import InputError
from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import load_dataset
from capscope.formats.records import Caption, Dataset, ImageEntry
from support.rows import PROMPT, RIGHT, SAID, TRUTH, advised, lines, photo, read, rows, said, saved, truth_of

FACTORY = rows(lambda _, key: {"prompt": PROMPT, "predict": SAID[key], "label": TRUTH[key][0]})
ASKED = rows(
    lambda _, key: {"messages": [{"role": "assistant", "content": TRUTH[key][0]}], "images": [photo(key)]}
)
NUMBERED = {str(number): TRUTH[key][:1] for number, key in enumerate(SAID)}


@pytest.mark.parametrize("kind", ["jsonl", "json", "csv", "parquet"])
@pytest.mark.parametrize("names", [("predict", "label"), ("hypothesis", "reference")])
def test_rows_with_their_own_references_are_numbered_or_named_by_position(write, names, kind):
    path = saved(write, [dict(zip(("prompt", *names), row.values(), strict=True)) for row in FACTORY], kind)
    assert said(path, None) == dict(zip("012", RIGHT.values(), strict=True))
    assert truth_of(read(path, None)[0].own_references().images) == NUMBERED
    with pytest.raises(InputError, match="--questions FILE"):
        read(path)
    assert said(path, questions=write("dataset.json", ASKED)) == RIGHT


def test_llama_factorys_labels_are_references_and_training_captions(write):
    path = write("p.jsonl", lines(FACTORY))
    assert truth_of(load_dataset(None, path).images) == NUMBERED
    assert list(read_corpus(path)) == [texts[0] for texts in TRUTH.values()]


def test_bare_texts_go_by_position_too(write):
    questions = write("q.jsonl", lines(rows(lambda _, key: {"image": photo(key), "output": TRUTH[key][0]})))
    assert said(write("p.json", list(SAID.values())), questions=questions) == RIGHT


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (ASKED[:2], "its 3 rows .* has 2"),
        (ASKED * 2, "its 3 rows .* has 6"),
        (ASKED[::-1], "in the same row"),
    ],
)
def test_questions_of_another_count_or_order_are_refused(write, asked, message):
    with pytest.raises(InputError, match=message):
        read(write("p.jsonl", lines(FACTORY)), questions=write("dataset.json", asked))


@pytest.mark.parametrize("is_asked", [False, True])
@pytest.mark.parametrize("damaged", [0, 1])
def test_a_damaged_line_does_not_shift_the_rows_after_it(write, damaged, is_asked):
    text = lines(FACTORY[:damaged]) + '{"predict": "A\n' + lines(FACTORY[damaged + 1 :])
    options = {"questions": write("dataset.json", ASKED)} if is_asked else {}
    with pytest.raises(InputError, match=f"line {damaged + 1}: not valid JSON.*by position"):
        read(write("p.jsonl", text), None, **options)


def test_a_last_line_that_is_cut_and_a_bad_value_cost_only_themselves(write):
    text = lines([FACTORY[0] | {"predict": None}, *FACTORY[1:]]) + '{"predict": "A'
    assert said(write("p.jsonl", text), None) == dict(zip("12", [*RIGHT.values()][1:], strict=True))


def test_numbers_are_not_taken_for_other_images_ids(write):
    with pytest.raises(InputError, match=r"ids of other images.*--questions"):
        read(write("p.jsonl", lines(FACTORY)), Dataset([ImageEntry("1", references=(Caption("A train."),))]))


def test_a_column_that_may_be_the_id_is_asked_about(write):
    path = write("p.json", rows(lambda _, key: {"uid": key, "pred": SAID[key], "gt": TRUTH[key]}))
    with pytest.raises(InputError, match="no image id") as error:
        read(path, None)
    assert said(path, None, columns=advised(error, "--column")[0]) == RIGHT

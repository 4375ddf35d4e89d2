import csv
import json
from itertools import product

import pytest

from capscope.base.errors import InputError
from capscope.metrics.spice.examples import align, read_factual, to_conventions
from capscope.metrics.spice.parser import parse_captions, parser_signature
from capscope.metrics.spice.training import train_parser, tuple_f


@pytest.fixture
def factual(tmp_path):
    nouns = ["dog", "cat", "box", "table", "car", "bird"]
    rows = [
        (f"a {colour} {one} {link} the {other}", f"( {one} , is , {colour} ) , ( {one} , {link} , {other} )")
        for colour, one, link, other in product(["red", "blue", "old"], nouns, ["on", "near"], nouns)
        if one != other
    ]
    for name, part in {"dev": rows[::7], "train": [row for i, row in enumerate(rows) if i % 7]}.items():
        with (tmp_path / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("caption", "scene_graph"), *part])
    return tmp_path


def test_trained_weights_learn_both_sources_and_can_be_used(factual, monkeypatch):
    more = factual / "more.jsonl"
    more.write_text((json.dumps({"caption": "a cat's box", "tuples": [["cat", "own", "box"]]}) + "\n") * 20)
    out, losses = factual / "new" / "parser.safetensors", []
    figures = train_parser(
        factual, out, sentences=more, epochs=30, on_epoch=lambda *report: losses.append(report)
    )
    assert figures["tuple_f"] > 95
    assert [report[:2] for report in losses] == [(epoch, 30) for epoch in range(1, 31)]
    assert losses[-1][2] < losses[0][2] / 10

    shipped = parser_signature()
    monkeypatch.setenv("CAPSCOPE_PARSER", str(out))
    assert parser_signature() != shipped
    assert parse_captions(["a cat's box"]) == [(("box",), ("cat",), ("cat", "own", "box"))]


def test_the_seed_fixes_the_weights(factual):
    for name, seed in {"a": 1, "b": 1, "c": 2}.items():
        train_parser(factual, factual / name, epochs=1, seed=seed)
    assert (factual / "a").read_bytes() == (factual / "b").read_bytes() != (factual / "c").read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("train.csv", "text,graph\n", "needs the columns caption and scene_graph"),
        ("train.csv", "caption,scene_graph\na dog,( ship )\n", "no graph whose objects are in its caption"),
        ("dev.csv", "caption,scene_graph\n", "has no rows"),
        ("more.jsonl", "\na dog on a sofa\n", "line 2"),
        ("more.jsonl", '{"caption": "a dog", "tuples": ["dog"]}', "line 1"),
    ],
)
def test_bad_input_is_named(factual, name, content, message):
    (factual / "more.jsonl").touch()
    (factual / name).write_text(content)
    with pytest.raises(InputError, match=message):
        train_parser(factual, factual / "out", sentences=factual / "more.jsonl")


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"train\.csv: No such file"):
        train_parser(tmp_path / "absent", tmp_path / "out")


def test_conventions_split_compounds_and_spell_numbers():
    assert to_conventions([["Tennis Rackets", "2"], ["men", "hold", "tennis rackets"]]) == {
        ("man",),
        ("man", "hold", "racket"),
        ("racket",),
        ("racket", "tennis"),
        ("racket", "two"),
    }


def test_alignment_finds_words_that_the_graph_spells_differently():
    graph = to_conventions([["desk", "wooden"], ["cat", "sleep under", "desk"]])
    example = align("cats sleeping beneath a wood desk", graph)
    assert example.tags == {
        "object": {0: "{noun}", 5: "{noun}"},
        "attribute": {4: "wooden"},
        "link": {2: "under"},
    }
    assert example.attributes == {(5, 4)}
    assert example.relations == {(0, 5): (1, 2)}


def test_tuple_f_matches_lemmas_exactly():
    assert tuple_f([("man",), ("man", "stand")], [("man",), ("man", "standing")]) == 100
    assert tuple_f([("sofa",), ("cat",)], [("couch",), ("cat",)]) == 50


def test_factual_as_a_spreadsheet_saves_it_gives_the_same_graphs(tmp_path):
    clean, saved = tmp_path / "clean.csv", tmp_path / "saved.csv"
    clean.write_text('caption,scene_graph\na red dog,"( dog , is , red )"\n')
    saved.write_text("\ufeffMy graphs;\r\nCaption;Scene Graph\r\n;\r\na red dog;( dog , is , red )\r\n")
    assert read_factual(saved) == read_factual(clean) == [("a red dog", {("dog",), ("dog", "red")})]

    clean.write_text("caption,scene_graph\na red dog,( dog , is , red )\n")
    with pytest.raises(InputError, match="line 2: 4 cells"):
        read_factual(clean)

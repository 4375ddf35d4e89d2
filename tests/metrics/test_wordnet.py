import lzma
from pathlib import Path

import pytest

from capscope.metrics import wordnet


def test_synonyms_share_a_synset():
    assert set(wordnet.synsets("sofa")) & set(wordnet.synsets("couch"))
    assert set(wordnet.synsets("fire hydrant")) & set(wordnet.synsets("fireplug"))
    assert not set(wordnet.synsets("sofa")) & set(wordnet.synsets("dog"))


def test_synsets_cover_every_part_of_speech():
    assert {synset[0] for synset in wordnet.synsets("well")} == set("nvar")


@pytest.mark.parametrize("term", ["", "qzxv", "猫", "a\tb"])
def test_an_unknown_term_has_nothing(term):
    assert wordnet.synsets(term) == wordnet.base_synsets(term) == wordnet.lemmas(term, "n") == []


@pytest.mark.parametrize(("form", "base"), [("geese", "goose"), ("dogs", "dog"), ("riding", "ride")])
def test_base_synsets_are_those_of_the_base_form(form, base):
    assert wordnet.base_synsets(form) == wordnet.synsets(base) != []


@pytest.mark.parametrize(
    ("word", "part_of_speech", "lemma"),
    [("men", "n", "man"), ("glass", "n", "glass"), ("sat", "v", "sit"), ("taller", "a", "tall")],
)
def test_the_most_used_lemma_comes_first(word, part_of_speech, lemma):
    assert wordnet.lemmas(word, part_of_speech)[0] == lemma


def test_irregular_bases_by_part_of_speech():
    assert wordnet.irregular_bases("geese", "n") == ["goose"]
    assert wordnet.irregular_bases("geese", "v") == []


def test_derives_a_table_from_wordnet_files(tmp_path):
    for name in wordnet.PARTS_OF_SPEECH.values():
        (tmp_path / f"index.{name}").write_text("  1 The licence\n")
        (tmp_path / f"{name}.exc").write_text("")
    (tmp_path / "index.noun").write_text("  1 The licence\ngoose n 2 1 @ 2 1 01855672 10157744\n")
    (tmp_path / "noun.exc").write_text("geese goose\n")
    (tmp_path / "cntlist.rev").write_text("goose%1:05:00:: 1 3\n")
    wordnet.derive_table(tmp_path, tmp_path / "table.xz")
    table = lzma.decompress((tmp_path / "table.xz").read_bytes()).decode()
    assert table == "geese\t\tngoose\t\ngoose\tn1855672 n10157744\t\tn3\n"


def test_every_term_of_the_table_is_found():
    for line in lzma.decompress(wordnet.TABLE.read_bytes()).decode().splitlines():
        term, synsets, *_ = line.split("\t")
        assert wordnet.synsets(term) == synsets.split()


def test_the_notice_ships_beside_the_table():
    notice = Path(wordnet.TABLE).with_name("wordnet-LICENSE.txt").read_text()
    assert "WordNet 3.0 Copyright 2006 by Princeton University" in notice

import json
from types import SimpleNamespace

from capscope.metrics.spice.dependencies import read_tuples
from capscope.metrics.spice.teacher import choose_sentences


class Token(SimpleNamespace):
    """The part of spaCy's token that the rules read; spaCy is no dependency of the tests."""

    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__
    conjuncts = ()

    @property
    def children(self):
        return [token for token in self.doc if token.head is self and token is not self]

    @property
    def ancestors(self):
        return [] if self.head is self else [self.head, *self.head.ancestors]

    def nbor(self, offset):
        return self.doc[self.i + offset]


def tree(text):
    """Tokens written as word/part of speech/label/head's place."""
    rows, doc = [token.split("/") for token in text.split()], []
    for i, (word, part, label, _) in enumerate(rows):
        tag = "VBG" if part == "VERB" and word.endswith("ing") else part
        doc.append(Token(text=word, pos_=part, tag_=tag, dep_=label, i=i, doc=doc))
    for token, row in zip(doc, rows, strict=True):
        token.head = doc[int(row[3])]
    return doc


def test_a_participle_goes_to_the_one_who_acts():
    parse = tree(
        "man/NOUN/ROOT/0 in/ADP/prep/0 red/ADJ/amod/3 shirt/NOUN/pobj/1 riding/VERB/acl/3 "
        "his/PRON/poss/6 bike/NOUN/dobj/4"
    )
    edges = {("man", "in", "shirt"), ("shirt", "red"), ("man", "ride", "bike"), ("man", "have", "bike")}
    assert read_tuples(parse) == edges | {("man",), ("shirt",), ("bike",)}


def test_groups_and_long_prepositions():
    parse = tree(
        "herd/NOUN/nsubj/3 of/ADP/prep/0 cows/NOUN/pobj/1 stands/VERB/ROOT/3 on/ADP/prep/3 "
        "top/NOUN/pobj/4 of/ADP/prep/5 hills/NOUN/pobj/6"
    )
    edges = {("herd", "of", "cow"), ("cow", "stand on top of", "hill")}
    assert read_tuples(parse) == edges | {("herd",), ("cow",), ("hill",)}


def test_a_participle_taken_for_a_noun_rejects_the_sentence():
    assert read_tuples(tree("man/NOUN/compound/1 holding/NOUN/ROOT/1")) is None


def test_evaluation_images_and_sentences_are_left_out(tmp_path):
    kept, other, barred = (f"a {name} sits on a mat by the old door" for name in ("cat", "dog", "fox"))
    rows = [(1, kept), (1, "a short one"), (1, barred), (2, other), (3, other + " again")]
    files = {
        "all": {"annotations": [{"image_id": image, "caption": text} for image, text in rows]},
        "test": {"annotations": [{"image_id": 2, "caption": "a dog"}]},
        "official": [{"image_id": 3, "reference_captions": [barred.upper() + "."], "test_caption": []}],
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    assert choose_sentences(tmp_path / "all", [tmp_path / "test", tmp_path / "official"]) == [kept]

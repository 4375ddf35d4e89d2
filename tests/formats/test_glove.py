import gzip
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.base.errors import InputError
from capscope.formats.readers.glove import check_glove, read_glove

CLEAN = "dog 1 2.5\ncat -3 4e-1\nfish 0 0\n"


def read(path, text, wanted=("dog", "cat", "bird")):
    path.write_bytes(text.encode())
    return {word: vector.tolist() for word, vector in read_glove(path, wanted).items()}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", " \r\n\r\n"),
        CLEAN.replace(" ", "\t"),
        "3 2\n" + CLEAN,
        CLEAN.upper(),
        "Dog 9 9\n" + CLEAN + "CAT 9 9\ndog 8 8\n",
        CLEAN + ". . . 7 7\n\xa0 7 7\nhot dog 7 7",
    ],
)
def test_other_spellings_of_a_file_give_the_same_vectors(tmp_path, text):
    clean = read(tmp_path / "clean.txt", CLEAN)
    assert clean == {"dog": [1, 2.5], "cat": [-3, pytest.approx(0.4)]}
    assert read(tmp_path / "other.txt", text) == clean


@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1, max_size=20))
def test_numbers_survive_gzip(tmp_path_factory, numbers):
    path = tmp_path_factory.getbasetemp() / "vectors.txt.gz"
    path.write_bytes(gzip.compress(" ".join(["dog", *map(repr, numbers)]).encode()))
    assert np.array_equal(read_glove(path, ["dog"])["dog"], numbers)


def test_an_archive_of_several_widths_needs_a_member_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("1d.txt", "dog 1")
        archive.writestr("2d.txt", CLEAN)
    with pytest.raises(InputError, match=r"name one file .*glove.zip.1d.txt"):
        check_glove(tmp_path / "glove.zip")
    assert len(read_glove(tmp_path / "glove.zip" / "2d.txt", ["dog"])["dog"]) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no word vectors"),
        ("a dog on a beach\n", "line 1: expected a word and then numbers"),
        ("dog,1,2\n", "line 1: expected a word and then numbers"),
        ("dog 1 2\ncat 3\n", "line 2: 1 numbers, where others have 2"),
        ("dog 1 2\ncat 0.3 0.4 0.5\n", "line 2: 3 numbers, where others have 2"),
        ("dog 1 2\ncat 3 nan\n", "line 2: expected"),
        ("hund 1 2\n", "none of the captions' words"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "bad.txt", text)

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from capscope.base.errors import InputError
from capscope.formats.predictions import open_predictions
from capscope.formats.records import Box, Caption
from capscope.formats.spreadsheet import protect, unprotect

CLEAN = 'image_id,caption,x,y,w,h,score\n42,"a, b",1.5,2,1200.25,4,-0.125\n007,c,1,2,3,4,1\n'
EXPECTED = {
    "42": (Caption("a, b", Box(1.5, 2, 1200.25, 4), -0.125),),
    "007": (Caption("c", Box(1, 2, 3, 4), 1),),
}
SEMICOLONS = "image_id;caption;x;y;w;h;score\n42;a, b;1,5;2;1200,25;4;-0,125\n007;c;1;2;3;4;1\n"
AS_SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": SEMICOLONS,
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "thousands points": SEMICOLONS.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "separator hint": "sep=;\n" + SEMICOLONS,
    "header spelling": CLEAN.replace("image_id,caption,x", "Image ID , CAPTION,X (px)"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,,,,\n\n"),
    "title": "Captions,,,,,,\nRun 3; final\n\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "header repeated": CLEAN.replace("007", CLEAN.splitlines()[0] + "\n007"),
    "ids as floats": CLEAN.replace("42", "42.0"),
    "typographic minus": CLEAN.replace("-", "−"),
    "spaces around quotes": CLEAN.replace('"a, b"', ' "a, b" '),
}


def read(path):
    predictions = open_predictions(path)
    return {image.entry.image_id: image.captions for image in predictions}, predictions.rejected


@pytest.mark.parametrize("habit", AS_SAVED)
def test_a_table_as_saved_reads_like_the_clean_one(write, habit):
    assert read(write("p.csv", AS_SAVED[habit])) == (EXPECTED, [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('image_id,caption,score\n1,a,"1,234"', "line 2: the comma in '1,234'"),
        ('image_id,caption\n1,"a dog\n2,a cat\n', "line 2: a quoted cell is never closed"),
        ("image_id,caption,Caption\n1,a,b", "two columns are named"),
        ("key,said\n1,a", "--column image_id=NAME"),
    ],
)
def test_an_ambiguous_table_names_the_cause(write, content, message):
    with pytest.raises(InputError, match=message):
        read(write("p.csv", content))


def test_bad_rows_are_rejected_by_line(write):
    content = 'image_id,caption,score\n1,"two\nlines",1\n2,a, b,1\n3\n4,d,#DIV/0!\nTotal,,2\n'
    captions, rejected = read(write("p.csv", content))
    assert captions == {"1": (Caption("two\nlines", None, 1),), "4": ()}
    assert [rejection.record for rejection in rejected] == ["line 4", "line 5", "line 6", "line 7"]


def test_quotes_in_an_unquoted_tab_file_are_text(write):
    texts = ['"stop" sign', '"open', 'a 12" pizza']
    captions, _ = read(write("p.tsv", "image_id\tcaption\n" + "".join(f"1\t{text}\n" for text in texts)))
    assert [caption.text for caption in captions["1"]] == texts


@given(st.text("'=+-@\t\r a", max_size=5))
def test_protection_defuses_formulas_and_can_be_undone(text):
    assert not protect(text).startswith(tuple("=+-@\t\r"))
    assert unprotect(protect(text)) == text


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text("'\"=-@,;[]\t\n aé", max_size=8).map(str.strip), min_size=1, max_size=4))
def test_an_export_reads_back_in_order_of_rank(write, texts):
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(["image_id", "file_name", "rank", "caption", "x", "y", "w", "h", "score"])
    for rank, text in reversed(list(enumerate(texts, 1))):
        writer.writerow([protect("-1"), protect("-1.jpg"), rank, protect(text), *[None] * 5])
    assert read(write("export.csv", file.getvalue())) == ({"-1": tuple(map(Caption, texts))}, [])

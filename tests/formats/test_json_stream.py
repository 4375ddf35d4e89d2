import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.formats.predictions import open_predictions
from capscope.formats.readers import interpret
from capscope.formats.readers.files import read_records
from capscope.formats.readers.json_stream import JsonCursor
from capscope.formats.readers.reading import Reading

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text('a"\\é😀[', max_size=30),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text("ab", max_size=2), inner, max_size=3),
    max_leaves=10,
)


class Trickle(io.StringIO):
    """Gives three characters at a time, so that every value is cut somewhere."""

    def read(self, size):
        return super().read(3)


def walk(cursor):
    if cursor.peek() == "{":
        return {name: walk(cursor) for name in cursor.members()}
    return list(cursor.items()) if cursor.peek() == "[" else cursor.value()


@given(values, st.sampled_from([None, 2]))
def test_streaming_equals_loading(value, indent):
    assert walk(JsonCursor(Trickle(json.dumps(value, indent=indent)), "file")) == value


@given(st.lists(st.dictionaries(st.text("a},", max_size=2), values | st.just("},"), max_size=3)), values)
def test_objects_decoded_in_runs_equal_loading(objects, last):
    document = {"a": objects, "b": [*objects, last, *objects]}
    assert walk(JsonCursor(io.StringIO(json.dumps(document)), "file")) == document


@pytest.mark.parametrize("purpose", ["predictions", "references", "corpus"])
def test_the_short_cut_for_coco_changes_nothing(write, monkeypatch, purpose):
    texts = ["a dog ", "", " ", "a\0b", "cafe\u0301", "x" * 5001, None, ["a", "b"]]
    path = write("c.json", [{"image_id": i, "id": 9, "caption": t} for i in (1, True, "07") for t in texts])

    def read():
        reading = Reading(purpose, None)
        return list(read_records(path, reading)), reading.rejected, reading.warnings

    quick = read()
    monkeypatch.setattr(interpret, "_plain_annotation", lambda *_: None)
    assert read() == quick


def test_json_as_windows_saves_it_with_keys_in_another_case(write):
    content = json.dumps([{"Image_ID": 1.0, "CAPTION": "a dog", "Score": "0.5"}], indent=2)
    [image] = open_predictions(write("p.JSON", "\ufeff\n" + content.replace("\n", "\r\n")))
    assert (image.entry.image_id, image.captions) == ("1", (("a dog", None, 0.5),))


def test_a_long_mapping_loses_no_image(write):
    mapping = {str(number): [f"caption {number}"] for number in range(450)}
    images = open_predictions(write("p.json", mapping))
    assert {image.entry.image_id: [image.captions[0].text] for image in images} == mapping

import pytest

from capscope.base.errors import InputError
from capscope.formats.naming.ids import ImageIndex, ImageName
from capscope.formats.records import ImageEntry

KNOWN = [
    ("57870", None),
    ("42", "COCO_val2014_000000000042.jpg"),
    ("7", "seven.png"),
    ("2008_006488", "2008_006488.jpg"),
    ("6488", None),
    ("left", "a/x.jpg"),
    ("right", "b/x.jpg"),
    ("accent", "cafe\u0301.jpg"),
    ("5", "000000000099.jpg"),
]
INDEX = ImageIndex((ImageName(*name), ImageEntry(*name)) for name in KNOWN)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ((None, "COCO_train2014_000000057870.jpg"), "57870"),
        (("000000057870", None), "57870"),
        ((None, "val2017/000000000042.jpg"), "42"),
        (("42", "seven.png"), "42"),
        ((None, "SEVEN/seven.JPG"), "7"),
        (("seven", None), "7"),
        (("2008_006488", None), "2008_006488"),
        ((None, "C:\\data\\b\\x.jpg"), "right"),
        ((None, "café.jpg"), "accent"),
        (("007", None), None),
        ((None, "2009_006488.jpg"), None),
        ((None, "000000000005.jpg"), None),
    ],
)
def test_matches_by_id_then_name_then_coco_pattern_and_nothing_looser(name, expected):
    found = INDEX.find(ImageName(*name))
    assert (found and found.image_id) == expected


def test_a_name_that_fits_two_files_is_refused():
    with pytest.raises(InputError, match=r"a/x\.jpg.*b/x\.jpg"):
        INDEX.find(ImageName(None, "x.jpg"))

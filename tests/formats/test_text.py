import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.formats.text import normalise, words


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("dog's dog’s dog‘s dogʼs dog´s dog′s dog＇s", " ".join(["dogs"] * 7)),
        ("“Stop” «sign»。 ¿here?", "stop sign here"),
        ("t-shirt t‐shirt t‑shirt t–shirt t−shirt", " ".join(["tshirt"] * 5)),
        ("ﬁsh Ｄｏｇ 𝐂at m² ¼ 1/4", "fish dog cat m2 14 14"),
        ("CAFE\u0301 café pin\u0303ata piñata", "cafe cafe piñata piñata"),
        ("a\xa0red\u202fca\u200br on\u2060 pave\xadment\ufeff", "a red car on pavement"),
        ("½ 5¢ 90° façade crème brûlée a—b Coke™ so…", "half 5cent 90 degree facade creme brulee ab coke so"),
        ("猫 собака 2 × 4", "猫 собака 2 × 4"),
    ],
)
def test_typography_does_not_change_the_words(caption, expected):
    assert normalise(caption) == expected


@given(st.text(st.characters(codec="ascii")))
def test_ascii_is_prepared_as_densecap_does_also_beside_other_text(caption):
    expected = "".join(letter for letter in caption.lower() if letter not in string.punctuation).split()
    assert words(caption) == expected
    assert words(f"{caption} 猫") == [*expected, "猫"]


@given(st.lists(st.text() | st.text("eΣ\u0301\u200b\xa0´’¨")))
def test_pieces_between_spaces_can_be_normalised_alone(pieces):
    assert words(" ".join(pieces)) == [word for piece in pieces for word in words(piece)]

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.formats.geometry.densecap_frame import resized_size, to_densecap, to_source

sides = st.integers(1, 5000)


@pytest.mark.parametrize(
    ("source", "resized"), [((371, 512), (521, 720)), ((1024, 555), (720, 390)), ((1, 5000), (1, 720))]
)
def test_longer_side_becomes_the_image_size(source, resized):
    assert resized_size(*source, 720) == resized


def test_the_whole_resized_image_is_the_whole_source_image():
    assert to_source([1, 1, 521, 720], 371, 512, 720) == pytest.approx((0, 0, 371, 512))


@given(st.lists(st.floats(-100, 800), min_size=4, max_size=4), sides, sides)
def test_the_two_mappings_undo_each_other(box, width, height):
    assert to_densecap(to_source(box, width, height, 720), width, height, 720) == pytest.approx(box, abs=1e-6)

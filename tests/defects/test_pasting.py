import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope.metrics.defects.pasting import pasted

SHORT = "a quiet harbour at dawn."
LONG = (
    "the image shows a quiet harbour at dawn, with three boats tied to a pier and gulls that circle above "
    "the masts."
)
OTHERS = ["two cooks knead dough.", "rain on a tin roof, seen from below"]
CLASSES = ["dog", "cat", "fire truck", "owl", "ship", "frog", "horse", "deer", "plane", "car"]


def stock(photos):
    """The commonest is on a fiftieth of the photos."""
    counts = [photos // (50 + 5 * rank) for rank in range(200)]
    return [(f"a man with thing{rank} .", count) for rank, count in enumerate(counts) if count > 1]


@pytest.mark.parametrize("photos", [100, 2000, 1_000_000])
@pytest.mark.parametrize("texts", [[SHORT], [LONG], ["dog"], [SHORT, LONG, *OTHERS]])
def test_captions_on_a_twentieth_each_are_pasted(photos, texts):
    repeated = [(text, photos // 20) for text in texts]
    assert pasted(repeated, photos, photos) == set(texts)
    assert pasted(repeated + stock(photos), photos, photos) == set(texts)


@pytest.mark.parametrize(
    ("text", "count", "photos", "is_pasted"),
    [
        (LONG, 4000, 2_000_000, True),
        (SHORT, 4000, 2_000_000, True),
        (SHORT, 4, 6, True),
        (SHORT, 3, 3, True),
        (SHORT, 2, 6, False),
        (SHORT, 3, 50, False),
        (SHORT, 55, 40_000, False),
        (LONG, 2, 300, False),
    ],
)
def test_one_repeated_caption(text, count, photos, is_pasted):
    assert bool(pasted([(text, count), (OTHERS[0], 2)], photos, photos)) == is_pasted


@pytest.mark.parametrize("template", ["a photo of a {}", "{}", "a {} in the wild, high quality"])
def test_class_names_are_spared_but_not_a_caption_among_them(template):
    repeated = [(template.format(name), 190) for name in CLASSES]
    assert pasted(repeated, 1900, 1900) == set()
    assert pasted([*repeated, (SHORT, 100)], 2000, 2000) == {SHORT}


@given(st.integers(0, 10**7))
def test_stock_sentences_are_spared(photos):
    assert pasted(stock(photos), photos, photos) == set()

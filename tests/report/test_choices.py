"""How the page chooses its images, its excerpts and its notices."""

import gzip
import json
import re
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope import api
from capscope.analyses.registry import built_in
from capscope.formats.records import Box, Caption
from capscope.report.browser.curation import removed_spans
from capscope.report.browser.exhibit import exhibit_of
from capscope.report.browser.sampling import draw_sample
from capscope.report.html import write_report
from capscope.warehouse.layout import Warehouse

SENTENCES = st.lists(
    st.sampled_from(["A 🐕 runs.", "It rains all day long.", "Two cats sleep.", "Wow!"]), max_size=30
)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=60, unique=True), st.integers(0, 70), st.data())
def test_a_sample_has_its_size_and_starts_with_one_of_each_group(scores, size, data):
    merit = {str(number): score for number, score in enumerate(scores)}
    marked = data.draw(st.lists(st.sets(st.sampled_from([*merit, "elsewhere"])), max_size=3))
    drawn = draw_sample(list(merit), [merit], {"marked": marked}, size)
    assert len(drawn) == min(size, len(merit)) and drawn.keys() <= merit.keys()
    assert list(drawn) == list(draw_sample(list(merit), [merit], {"marked": marked}, size + 5))[: len(drawn)]
    if len(drawn) > 1:
        assert list(drawn)[:2] == [max(merit, key=merit.get), min(merit, key=merit.get)]
    assert {image for image, group in drawn.items() if group == "marked"} <= set().union(*marked)


@given(SENTENCES.filter(bool), st.sampled_from([" ", "\n\n", ", "]), st.data())
def test_an_excerpt_is_short_and_keeps_its_marks_on_their_words(sentences, between, data):
    text = between.join(one.rstrip(".!") if between == ", " else one for one in sentences)
    words = data.draw(st.lists(st.sampled_from(list(re.finditer(r"\w+", text))), min_size=1, max_size=4))
    caption = {
        "rank": 1,
        "text": text,
        "invented": ["it"],
        "marks": [[*one.span(), "invented", one[0]] for one in words],
    }
    [[shown]] = exhibit_of({"id": "1", "runs": [{"captions": [caption]}]}, {0: "paragraph"})["runs"]
    assert len(shown["text"]) < 260 and any(
        shown["text"][start:end] == word for start, end, _, word in shown["marks"]
    )
    assert all(shown["text"][start:end] in word for start, end, _, word in shown["marks"])
    assert ("…" in shown["text"]) == (len(shown["text"].replace("…", "").split()) < len(text.split())) or len(
        text
    ) > 240


@given(SENTENCES, st.data())
def test_what_a_trim_removed_leaves_what_it_kept(sentences, data):
    before, kept = (
        " ".join(sentences),
        list(dict.fromkeys(one for one in sentences if data.draw(st.booleans()))),
    )
    left = list(before)
    for start, end in removed_spans(before, " ".join(kept)):
        left[start:end] = " " * (end - start)
    assert "".join(left).split() == " ".join(kept).split()


def test_a_trim_within_a_sentence_marks_only_its_end():
    before = "A dog runs. It is red and red and red and"
    assert [before[start:end] for start, end in removed_spans(before, "A dog runs. It is red.")] == [
        " and red and red and"
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_notice_of_several_runs_is_said_once_and_an_odd_one_stands_out(offline, tmp_path, visit):
    references = {str(number): [f"a dog of {number} years"] for number in range(120)}
    for name, count in (("one", 3), ("two", 12)):
        said = {image: f"a dog number {image}" for image in references}
        said |= {str(number): f"I'm sorry, I cannot help with {name}" for number in range(count)}
        said["119"] = "<think>Hm.</think>a dog"
        api.import_run(said, references, name=name, warehouse=offline.warehouse, executor="inline")
    write_report(Warehouse.open(offline.warehouse), ["one", "two"], tmp_path / "both.html")
    page = visit(tmp_path / "both.html")
    assert page.locator("#notices li").all_inner_texts() == [
        "The captions of 3–12 of 120 images are refusals, and are scored as captions."
    ]
    assert page.locator("#other-notices li", has_text="Cleaning changed 1 of 120").count() == 1
    write_report(Warehouse.open(offline.warehouse), "one", tmp_path / "one.html")
    visit(tmp_path / "one.html").click("#notices .image-link")
    page.wait_for_selector("#runs .text:has-text('cannot help with one')")


def test_arabic_runs_from_right_to_left_and_chinese_is_found_without_spaces(unanalysed, visit):
    arabic, chinese = "كلب يجري في الحديقة.", "一只狗在公园里跑"
    for box, frame in ((None, None), (Box(1, 1, 9, 9), "source")):
        listed = [{"captions": [Caption(text, box)]} for text in (arabic, chinese)]
        page = visit(unanalysed(listed, box_frame=frame))
        for typed, count in (("كل", 0), ("狗", 1), ("كلب", 1)):
            page.fill("#search", typed)
            assert page.locator(".tile").count() == count
        assert page.inner_text("#runs .found") == "كلب"
        assert page.eval_on_selector("#runs .text", "one => getComputedStyle(one).direction") == "rtl"


def test_the_scale_that_a_card_gives_is_what_a_persons_caption_scores(data):
    said = defaultdict(list)
    for one in json.loads(gzip.decompress((data / "coco" / "captions_val2014.json.gz").read_bytes()))[
        "annotations"
    ]:
        said[one["image_id"]].append(one["caption"])
    images = sorted(said)[:2000]
    scores = api.score(
        {image: said[image][0] for image in images},
        {image: said[image][1:5] for image in images},
        metrics=["cider", "spice"],
    ).scores
    findings = {one.name: one for found in built_in().values() for one in found.declaration.findings}
    for name in ("cider", "spice"):
        stated = re.search(r"gets (?:about )?(0\.\d+)", findings[name].gist)[1]
        assert round(scores[name], len(stated) - 2) == float(stated)

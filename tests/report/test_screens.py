"""What a reader sees of real runs: at first, on a phone, in the dark and on paper."""

import base64
import re
import shutil
import subprocess

import pytest

from capscope.base.wording import format_value
from support.real_reports import VLMS
from support.tools import require

REPORTS = ["dense", "three", "sentence", "curated"]
# The numbers and the runs' names that lie on two lines.
_BROKEN = r"""names => {
  const broken = [], walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, isName = names.includes(node.data.trim());
    if (node.parentElement.closest(".facts, .text, q, .remark, .tile")) continue;
    for (const match of node.data.matchAll(isName ? /\S+/g : /\d[\d.,]*\d/g)) {
      const range = document.createRange();
      range.setStart(node, match.index);
      range.setEnd(node, match.index + match[0].length);
      const tops = [...range.getClientRects()].map((box) => Math.round(box.top));
      if (new Set(tops).size > 1) broken.push(match[0]);
    }
  }
  return broken;
}"""
# The texts whose contrast with what lies behind them is under 4.5 to 1, as WCAG counts it.
_FAINT = """() => {
  const canvas = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const light = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const parts = [...canvas.getImageData(0, 0, 1, 1).data];
    const linear = parts.map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05;
  };
  const contrast = (first, second) => Math.max(first / second, second / first);
  const behind = (one) => {
    const colour = getComputedStyle(one).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(one.parentElement) : colour;
  };
  return [...document.querySelectorAll("main :not(.stage *, .rank, .tile *, option)")]
    .filter((one) => one.checkVisibility() && [...one.childNodes].some((node) => node.data?.trim()))
    .filter((one) => contrast(light(getComputedStyle(one).color), light(behind(one))) < 4.5)
    .map((one) => one.outerHTML.slice(0, 80));
}"""


def unfolded(page):
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    return page


def test_the_first_screen_shows_the_verdict_its_images_and_a_photo_with_false_words(real_runs, visit, page):
    page.set_viewport_size({"width": 1280, "height": 800})
    visit(real_runs.report("three"))
    compared = real_runs.json("compare", *VLMS)
    assert page.locator("#verdicts b").all_inner_texts() == [one["headline"] for one in compared["verdicts"]]
    [total, known] = real_runs.rows(
        "select count(*), count(invented_count) from image_analysis where run = 'llava'"
    )[0].values()
    assert page.locator("#verdicts small").all_inner_texts() == [
        f"How good? By Claim F, on {total} images",
        f"How true? On {known} of {total} images",
    ]
    for part in ("#verdicts", "#exhibit img", "#exhibit .quote .mark.invented", "#trade-off img"):
        box = page.locator(part).first.bounding_box()
        assert box["y"] + box["height"] < 800, part
    assert page.locator("#browser").bounding_box()["y"] < 1100
    image = page.inner_text("#exhibit .image-link")
    false = real_runs.column("select word from mentions_corrected where image_id = ? and is_invented", image)
    assert {*page.locator("#exhibit .quote .mark").all_inner_texts()} <= {*false}

    cells = {(one["metric"], one["run"]): one for one in compared["scores"]}
    card = page.locator("article[data-finding=claim_f]")
    for run, bar in zip(VLMS, card.locator(".chart > div").all(), strict=True):
        value, low, high = (
            format_value(cells["claim_f", run][key], "score") for key in ("value", "low", "high")
        )
        assert bar.text_content().split() == [run, value] and bar.get_attribute("title").endswith(
            f"{low} to {high}"
        )
    drawn = base64.b64decode(page.get_attribute("#trade-off img", "src").partition(",")[2]).decode()
    assert {*VLMS, "% invent an object"} <= {*re.findall(r">([^<]+)</text>", drawn)}


@pytest.mark.parametrize("report", REPORTS)
def test_the_first_screen_is_plain_and_says_nothing_twice(real_runs, visit, report):
    page = visit(real_runs.report(report))
    assert not re.search(r"CHAIR|\w_\w", page.inner_text("#answers"))
    assert page.is_visible("#exhibit img") and page.locator(".quote :is(.mark, .defect)").count() > 0
    for card in page.locator("article[data-finding]").all():
        assert card.locator(".figure b").count() == 1 and "image" in card.locator(".basis").inner_text()
        assert (
            len(re.findall(r"\.( |$)", gist := card.locator(".gist").inner_text())) == 1 and len(gist) < 100
        )
    assert page.locator("#notices li").count() <= 2
    notices = page.locator("#notices li, #other-notices li").all_text_contents()
    kinds = [re.sub(r"^[^:]{0,30}: |such as .*|[\d,–]+", "", one).lower() for one in notices]
    assert len(kinds) == len({*kinds}) > 2
    labels = page.locator("[name=sort] option").all_inner_texts()
    assert len(labels) == len({*labels}) > 5 and all(one[0].isupper() and "_" not in one for one in labels)


def test_a_dense_run_leads_with_the_thesis_its_example_and_its_counts(real_runs, visit):
    page = visit(real_runs.report("dense"))
    assert page.locator("section").first.get_attribute("id") == "thesis"
    assert "from 0 to 1" in page.inner_text("article[data-finding=spice_all_mean]")
    assert page.locator("#notices li").count() == 2 and "look partial" in page.inner_text("#notices")
    [counts] = real_runs.rows(
        "select count(*) as a, count_if(levenshtein = 0) as b, count_if(spice = 0) as c, "
        "count_if(spice_delta > 0) as d from caption_analysis where run = 'densecap'"
    )
    said = (
        r"has {a:,} captions .* {b:,} are memorised .* {c:,} have a SPICE of 0, and {d:,} are in a distinct"
    )
    assert re.search(said.format(**counts), page.inner_text("#counts"))
    image = page.inner_text("#figure-example .image-link")
    distinct = "select caption from caption_analysis where run = 'densecap' and image_id = ? and is_distinct"
    listed = page.locator("#example ul").first.locator("bdi").all_inner_texts()
    assert sorted(listed) == sorted(real_runs.column(distinct, image)) != []
    assert all("image" in one for one in page.locator("#thesis tr:has(.value) .basis").all_text_contents())


def test_a_total_has_no_interval(real_runs, visit):
    page = unfolded(visit(real_runs.report("sentence")))
    assert page.inner_text("tr[data-finding=images_without_truth] .interval") == ""
    assert " to " in page.inner_text("tr[data-finding=words_per_caption] .interval")


@pytest.mark.parametrize("report", REPORTS)
def test_on_a_phone_nothing_is_off_the_screen_tiny_or_broken(real_runs, visit, page, report):
    page.set_viewport_size({"width": 390, "height": 844})
    unfolded(visit(real_runs.report(report)))
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    ends = "all => Math.max(...all.map(one => one.getBoundingClientRect().right))"
    assert page.eval_on_selector_all("td, th, figure img, nav a", ends) <= 390
    assert page.evaluate(_BROKEN, VLMS) == []
    for image in page.locator("figure img[src^='data:image/svg']").all():
        drawn = base64.b64decode(image.get_attribute("src").partition(",")[2]).decode()
        scale = image.bounding_box()["width"] / float(re.search(r'viewBox="0 0 ([\d.]+)', drawn)[1])
        sizes = re.findall(r"font(?:-size)?: [^;]*?([\d.]+)px", drawn)
        assert scale * min(map(float, sizes or ["inf"])) >= 9.5 and bool(sizes) == ("<text" in drawn)


def test_a_phone_has_every_score_and_a_wide_table_says_that_it_scrolls(real_runs, visit):
    page = visit(real_runs.report("three"))
    values = "cells => cells.map(cell => cell.dataset.value).sort()"
    lying = page.eval_on_selector_all(".scores td[data-value]:visible", values)
    assert not page.is_visible(".sideways")
    page.set_viewport_size({"width": 760, "height": 844})
    page.wait_for_selector(".sideways:visible")
    page.set_viewport_size({"width": 390, "height": 844})
    assert page.eval_on_selector_all(".upright td[data-value]:visible", values) == lying != []


@pytest.mark.parametrize("report", ["dense", "before-and-after"])
@pytest.mark.parametrize(("scheme", "paper"), [("light", "rgb(255, 255, 255)"), ("dark", "rgb(20, 24, 31)")])
def test_all_text_can_be_read_by_day_and_by_night(real_runs, visit, page, report, scheme, paper):
    page.emulate_media(color_scheme=scheme)
    unfolded(visit(real_runs.report(report), "#text=a"))
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == paper
    assert page.evaluate(_FAINT) == []


@pytest.mark.parametrize("report", ["dense", "three"])
def test_every_printed_page_of_a_table_has_its_headings(real_runs, visit, page, tmp_path, report):
    page.emulate_media(color_scheme="dark")
    visit(real_runs.report(report)).pdf(path=tmp_path / "report.pdf", format="A4")
    program = require(shutil.which("pdftotext"), "pdftotext")
    printed = subprocess.check_output([program, "-layout", tmp_path / "report.pdf", "-"], text=True)
    if report == "dense":
        rows, heading = r"\d\.\d+ to -?\d.* of 50 images", r"Finding +This run +95 % interval"
    else:
        rows, heading = (
            r"(\d\.\d{3}( ±\S+)? +){2}\d\.\d{3}",
            r"(Metric|Finding) +llava +minigpt-4 +instructblip",
        )
        for cell in real_runs.json("compare", *VLMS, "--metrics", "cider,meteor,claim_f")["scores"]:
            assert f"{cell['value']:.3f} ±" in printed
    pages = [one for one in printed.split("\f") if re.search(rows, one)]
    assert len(pages) > 2 and all(re.search(heading, one) for one in pages)
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"

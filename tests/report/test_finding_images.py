"""The browser's search, filters and links on real runs, against what SQL says."""

import re

import pytest

from support.real_reports import OF_VLMS, VLMS


def shown_ids(page):
    """An image's id is the number at the end of its file's name."""
    names = page.eval_on_selector_all(".tile", "tiles => tiles.map(tile => tile.title)")
    return [str(int(re.findall(r"\d+", name)[-1])) for name in names]


def follow(page, link):
    address = link.get_attribute("href")
    link.click()
    page.wait_for_function("address => location.hash === address", arg=address)
    page.wait_for_function("document.activeElement.matches('.tile')")


@pytest.mark.parametrize(("report", "runs"), [("dense", "run = 'densecap'"), ("three", OF_VLMS)])
def test_search_finds_whole_words_of_captions_and_shows_them(real_runs, visit, report, runs):
    page = visit(real_runs.report(report))
    for typed, pattern in {
        "train": r"\btrain\b",
        "BUS": r"\bbus\b",
        "bus*": r"\bbus\w*",
        " a  man ": r"\ba\s+man\b",
    }.items():
        page.fill("#search", typed)
        found = f"from captions where {runs} and regexp_matches(caption, ?, 'i')"
        assert page.inner_text("#matches") == real_runs.counted(found, pattern)
        marked = page.eval_on_selector_all(
            "#runs .text:has(.found)",
            "texts => texts.map(text => [text.textContent, [...text.querySelectorAll('.found')]"
            ".map(one => one.textContent).join('')])",
        )
        assert marked and all("".join(re.findall(pattern, text, re.I)) == words for text, words in marked)
    for typed in ("jpg", "2014", "(", "\\", ".*", "*"):
        page.fill("#search", typed)
        pattern = {".*": r"\.\*"}.get(typed, re.escape(typed))
        found = f"from captions where {runs} and regexp_matches(caption, ?)"
        assert page.inner_text("#matches") == real_runs.counted(found, pattern)


def test_captions_past_the_tenth_say_that_their_claims_were_not_checked(real_runs, visit):
    page = visit(real_runs.report("dense"))
    rows = page.eval_on_selector_all(
        ".listed", "rows => rows.map(row => row.textContent.includes('claims not checked'))"
    )
    assert len(rows) > 40 and rows == [False] * 10 + [True] * (len(rows) - 10)
    page.check("[name=unsupported]")
    found = "select distinct image_id, rank from claims where run = 'densecap' and not is_supported"
    assert page.inner_text("#matches") == real_runs.counted(found)
    assert "ten best captions were checked" in page.inner_text("#reach")


def test_an_image_that_cannot_have_a_mark_says_so(real_runs, visit):
    unknown = "select min(image_id) from image_analysis where run = '{}' and {} is null"
    for report, run, column, words in [
        ("three", "llava", "invented_count", "objects are not known"),
        ("dense", "densecap", "spice_all", "no references"),
    ]:
        [image] = real_runs.column(unknown.format(run, column))
        assert words in visit(real_runs.report(report), f"#image={image}").inner_text("#blind")
        [image] = real_runs.column(unknown.format(run, f"{column} is not null and null"))
        assert words not in visit(real_runs.report(report), f"#image={image}").inner_text("#blind")


def test_a_bar_lists_the_images_of_its_own_run(real_runs, visit):
    page = visit(real_runs.report("three"))
    row = page.locator("#invented tbody tr").first
    name = row.locator("th").inner_text().strip()
    invented = "select distinct image_id from mentions_corrected where is_invented and object = ? and "
    for place, run in enumerate(VLMS[:2]):
        follow(page, row.locator("td").nth(place).locator("a"))
        expected = real_runs.column(invented + "run = ?", name, run)
        assert sorted(shown_ids(page)) == sorted(expected) and page.input_value("[name=run]") == run
        assert row.locator("td").nth(place).inner_text().strip() == str(len(expected))
        assert f"is invented in {len(expected)} images of {run}." in page.inner_text("#chosen")
    follow(page, row.locator("th a"))
    assert sorted(shown_ids(page)) == sorted(real_runs.column(invented + OF_VLMS, name))

    page.click("#chosen button")
    page.check("[name=invented]")
    page.select_option("[name=run]", "instructblip")
    found = "select distinct image_id from mentions_corrected where is_invented and run = 'instructblip'"
    assert page.inner_text("#matches") == real_runs.counted(found)


def test_the_facts_that_are_listed_are_claims_and_open_their_images(real_runs, visit):
    page = visit(real_runs.report("three"))
    terms = {
        term for fact in page.locator("#facts bdi:not(.run)").all_inner_texts() for term in fact.split(" · ")
    }
    assert len(terms) > 15 and terms.isdisjoint({"image", "scene", "background", "addition", "picture"})
    link = page.locator(".unsupported-facts a").first
    claim, count = link.locator("bdi").inner_text().split(" · "), link.locator("small").inner_text()
    follow(page, link)
    expected = real_runs.column(
        "select distinct image_id from claims where run = 'llava' and claim = ? and not is_supported", claim
    )
    assert sorted(shown_ids(page)) == sorted(expected) and count == str(len(expected))
    assert page.locator(".mark.mismatch, [name=mismatch]").count() == 0


def test_a_small_sample_holds_all_that_the_page_points_to(real_runs, visit):
    page = visit(real_runs.report("sampled"))
    held = shown_ids(page)
    assert (len(held), page.locator(".tile img").count()) == (120, 6)
    assert re.search(r"This page holds 120 of the \d+ images", page.inner_text("#reach"))

    by_merit = real_runs.column(
        f"select image_id from image_analysis where {OF_VLMS} group by 1 order by sum(claim_f), 1"
    )
    assert {*by_merit[:5], *by_merit[-5:]} <= {*held}
    changed = [one["image_id"] for one in real_runs.json("compare", *VLMS)["changed_images"]]
    assert page.locator("#changed a").all_inner_texts() == changed and len(changed) == 10
    assert "not on this page" not in page.inner_text("main")
    for link in page.locator("a.image-link:visible").all():
        follow(page, link)
        assert page.inner_text("#image-name").removesuffix(".jpg").lstrip("0") == link.inner_text()
    for link in page.locator("#invented th a").all():
        follow(page, link)
        assert page.locator("#runs .mark.invented").count() > 0


def test_a_link_to_an_image_that_the_page_lacks_says_so_and_shows_no_other(real_runs, visit):
    page = visit(real_runs.report("sampled"))
    lacking = min(
        {*real_runs.column("select image_id from captions where run = 'llava'")} - {*shown_ids(page)}
    )
    visit(real_runs.report("sampled"), f"#image={lacking}")
    assert page.inner_text("#nothing").startswith(f"Image {lacking} is not on this page. It holds 120 of")
    assert not page.is_visible("#image")
    page.click(".tile")
    assert page.is_visible("#image") and not page.is_visible("#nothing")
    assert visit(real_runs.report("sampled"), "#run=gone").inner_text("#matches") == "0 captions in 0 images."


def test_defects_are_marks_and_filters(real_runs, visit):
    page = visit(real_runs.report("three"))
    page.select_option("[name=defect]", "any")
    assert page.inner_text("#matches") == real_runs.counted(
        f"from caption_analysis where {OF_VLMS} and has_defect"
    )
    follow(page, page.locator("#defects th a", has_text="loop").first)
    looping = "from defects where run = 'minigpt-4' and defect = 'loop'"
    assert page.inner_text("#matches") == real_runs.counted(looping)
    [detail] = real_runs.column(f"select detail {looping} and image_id = ?", shown_ids(page)[0])
    assert f"looping {detail}" in page.locator("#runs .flagged").all_text_contents()


@pytest.mark.parametrize("report", ["curated", "before-and-after"])
def test_what_curate_decided_is_shown_before_and_after(real_runs, visit, report):
    page = visit(real_runs.report(report))
    for decision in ("kept", "dropped", "trimmed"):
        page.select_option("[name=decision]", decision)
        decided = "from decisions where run = 'cleaned' and decision = ?"
        assert page.inner_text("#matches") == real_runs.counted(decided, decision)
        page.click(".tile:has(img)")
        image = str(int(page.inner_text("#image-name").removesuffix(".jpg")))
        [row] = real_runs.rows(f"{decided} and image_id = ?", decision, image)
        card = page.locator(".said-by").last
        assert card.locator(".text").text_content() == (row["caption"] or row["source_caption"])
        assert f"{decision} from minigpt-4; {row['reason']}" in card.text_content()
    before = card.locator(".before span")
    assert before.text_content() == row["source_caption"]
    left = before.evaluate("one => [...one.childNodes].map(node => node.data ?? ' ').join('')")
    assert left.split() == row["caption"].split()


def test_a_decisions_link_keeps_its_reason_and_a_search_tells_of_dropped_text(real_runs, visit):
    page = visit(real_runs.report("curated"))
    for row in page.locator(".decisions tbody tr").all():
        follow(page, row.locator("a"))
        reason = row.locator("td").last.inner_text()
        assert page.inner_text("#matches") == real_runs.counted("from decisions where reason = ?", reason)
    page.click("#chosen button")
    page.fill("#search", "question")
    [count] = real_runs.column(
        "select count_if(regexp_matches(source_caption, ?, 'i')) from decisions where decision = 'dropped'",
        r"\bquestion\b",
    )
    assert page.inner_text("#reach") == f"“Dropped by curate” has {count} more."


def test_beside_its_source_a_curated_run_says_what_it_dropped(real_runs, visit):
    page = visit(real_runs.report("before-and-after"))
    [count] = real_runs.column("select count(*) from decisions where decision = 'dropped'")
    assert f"and {count} dropped" in page.inner_text(".lead") and "share" in page.inner_text("#notices")
    assert "each run's own" in page.inner_text("article[data-finding=defective_percent]")

"""The pointer, the keys and the address, on real DenseCap output of about 90 boxes an image."""

import pytest

# For each image, what the pointer meets in the middle of each number.
_HITS = """async () => {
  const hits = [];
  for (const tile of document.querySelectorAll(".tile")) {
    tile.click();
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    document.getElementById("stage").scrollIntoView({block: "center"});
    for (const tag of document.querySelectorAll("#stage .tag")) {
      const {x, y, width, height} = tag.getBoundingClientRect();
      document.elementFromPoint(x + width / 2, y + height / 2).dispatchEvent(new MouseEvent("mousemove"));
      hits.push([tag.textContent, document.querySelector(".listed.lit")?.dataset.rank]);
    }
  }
  return hits;
}"""


@pytest.fixture
def dense(real_runs, visit):
    return visit(real_runs.report("dense"))


def lit(page):
    return page.eval_on_selector_all(".lit", "parts => parts.map(part => part.dataset.rank)")


@pytest.mark.parametrize("width", [1400, 390])
def test_every_number_lights_its_own_caption(dense, width):
    dense.set_viewport_size({"width": width, "height": 900})
    hits = dense.evaluate(_HITS)
    assert len(hits) == 400 and [pair for pair in hits if pair[0] != pair[1]] == []


def test_the_pointer_in_a_numbered_box_lights_a_numbered_one(real_runs, dense):
    for tag in dense.locator("#stage .tag").all():
        tag.hover()
        assert lit(dense) == [tag.inner_text()] * 2
        [caption] = real_runs.column(
            "select caption from caption_analysis where file_name = ? and rank = ?",
            dense.inner_text("#image-name"),
            tag.inner_text(),
        )
        assert dense.inner_text(".spotlight") == caption
    for box in dense.locator("#stage .box.bold").all():
        box.hover(force=True)
        assert int(lit(dense)[0]) <= 8


def test_up_and_down_choose_a_caption_after_left_and_right(dense):
    dense.click(".tile")
    dense.mouse.move(0, 0)
    dense.keyboard.press("ArrowRight")
    scrolled = dense.evaluate("scrollY")
    for key in ["ArrowDown"] * 30 + ["ArrowUp"]:
        dense.keyboard.press(key)
    assert lit(dense) == ["29", "29"] and dense.evaluate("scrollY") == scrolled
    row, box = (dense.locator(part).bounding_box() for part in (".listed.lit", ".captions"))
    assert box["y"] - 1 <= row["y"] <= box["y"] + box["height"] - row["height"] + 1
    dense.keyboard.press("ArrowLeft")
    dense.keyboard.press("ArrowDown")
    assert lit(dense) == ["1", "1"]


def test_the_address_keeps_the_view_and_the_held_pair(real_runs, visit, dense):
    def view():
        held = dense.eval_on_selector_all("[aria-pressed=true]", "all => all.map(one => one.dataset.rank)")
        return dense.inner_text("#matches"), dense.inner_text("#image-name"), held

    def go(step, expected):
        step()
        dense.wait_for_function("text => document.getElementById('matches').value === text", arg=expected[0])
        assert view() == expected

    start = view()
    dense.check("[name=novel]")
    filtered = view()
    dense.locator("#search").press_sequentially("man")
    dense.locator(".tile").nth(2).click()
    dense.locator(".listed").last.click()
    searched = view()
    assert len({start[0], filtered[0], searched[0]}) == 3 and len(searched[2]) == 2

    dense.click("nav a:text-is('Scores')")
    dense.wait_for_function("Math.abs(document.getElementById('scores').getBoundingClientRect().top) < 120")
    link = dense.url
    assert view() == searched and "text=man" in link
    for expected in (searched, filtered, start):
        go(dense.go_back, expected)
    assert not dense.is_checked("[name=novel]")
    go(dense.go_forward, filtered)

    visit(real_runs.report("dense"), link[link.index("#") :])
    assert view() == searched and abs(dense.locator("#scores").bounding_box()["y"]) < 120


def test_a_tapped_caption_lights_a_photo_that_is_in_view(dense):
    dense.set_viewport_size({"width": 390, "height": 700})
    row = dense.locator(".listed").nth(40)
    row.evaluate("one => one.scrollIntoView({block: 'end'})")
    dense.evaluate("scrollBy(0, 150)")
    row.click()
    photo = dense.locator("#stage").bounding_box()
    assert photo["y"] >= 30 and photo["y"] + photo["height"] <= row.bounding_box()["y"] < 700
    assert dense.is_visible("#stage .spotlight")

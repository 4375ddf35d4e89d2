import pytest

from support.systems import HOSTILE


@pytest.fixture(scope="module")
def report(systems, tmp_path_factory, read_report):
    path = tmp_path_factory.mktemp("several") / "runs.html"
    systems("report", "step=*", "--out", path)
    return read_report(path)


def test_the_page_answers_first_and_names_no_folder(report, systems):
    order = [
        report.html.index(f"<h2>{title}")
        for title in ("How good", "How true", "How copied", "How varied", "Scores")
    ]
    assert order == sorted(order)
    assert "name an object that is not in the image" in report.text
    assert str(systems.warehouse.parent) not in report.html


def test_sorting_marks_and_links(report, visit):
    page = visit(report)
    page.click(".scores thead button:has-text('CHAIRs')")
    assert page.locator(".scores tbody th").all_text_contents()[-1].strip() == "bad"

    page.click("#invented th a:text-is('truck')")
    page.wait_for_selector("#chosen:visible")
    assert page.locator(".tile:visible").count() == 9
    assert page.locator("#runs mark.invented").all_text_contents() == ["truck"]
    assert "truck" in page.locator("#runs mark.unsupported").all_text_contents()
    assert "truck" in page.locator("#runs ins").first.text_content()
    assert page.locator("#runs del").first.text_content() == "dog"
    page.click("#chosen button")

    page.select_option("[name=of]", "1")
    page.select_option("[name=minus]", "2")
    page.select_option("[name=order]", "up")
    keys = [float(key) for key in page.locator(".tile .key").all_text_contents()]
    assert keys == sorted(keys) and keys[0] < 0 == keys[-1]
    page.focus(".tile[aria-current]")
    page.keyboard.press("ArrowRight")
    name = page.inner_text("#image-name")
    page.reload()
    assert (page.inner_text("#image-name"), page.input_value("[name=order]")) == (name, "up")

    page.fill("[name=file]", "00.png")
    assert page.locator("#runs h4").all_text_contents() == ["bad", "good", HOSTILE]
    assert page.locator("#runs .text").last.text_content().endswith(HOSTILE)
    assert page.evaluate("window.hacked") is None

    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

"""The page's script and layout in a second engine. Playwright cannot drive Debian's Firefox."""

import shutil
import sys
from pathlib import Path

import pytest

from support.real_reports import OF_VLMS
from support.tools import require


@pytest.fixture(scope="module")
def firefox():
    from selenium import webdriver

    options, beside = webdriver.FirefoxOptions(), Path(sys.prefix, "gecko", "bin")
    options.binary_location = require(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    options.add_argument("-headless")
    driver = require(shutil.which("geckodriver") or shutil.which("geckodriver", path=beside), "geckodriver")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.set_window_size(1400, 1000)
        browser.implicitly_wait(30)
        yield browser


def test_search_numbers_keys_and_back(real_runs, firefox):
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.support.wait import WebDriverWait

    def find(selector):
        return firefox.find_element("css selector", selector)

    firefox.get(real_runs.report("dense").as_uri() + "#order=up")
    start = find("#matches").text
    assert start == real_runs.counted("from captions where run = 'densecap'")
    firefox.execute_script("document.getElementById('stage').scrollIntoView({block: 'center'})")
    tags = firefox.find_elements("css selector", "#stage .tag")
    for tag in tags:
        ActionChains(firefox, duration=0).move_to_element(tag).perform()
        assert find(".listed.lit").get_attribute("data-rank") == tag.text
    assert len(tags) == 8

    find(".tile").click()
    ActionChains(firefox).send_keys(Keys.RIGHT, Keys.DOWN, Keys.DOWN, Keys.ENTER).perform()
    assert find(".listed[aria-pressed=true]").get_attribute("data-rank") == "2"
    assert firefox.current_url.endswith("held=1-2")

    find("#search").send_keys("train")
    found = r"from captions where run = 'densecap' and regexp_matches(caption, '\btrain\b')"
    assert (find("#matches").text, find(".found").text) == (real_runs.counted(found), "train")
    firefox.back()
    WebDriverWait(firefox, 30).until(lambda _: find("#matches").text == start)
    assert find(".listed[aria-pressed=true]").get_attribute("data-rank") == "2"


def test_the_first_screen_and_the_filters_of_several_runs(real_runs, firefox):
    firefox.get(real_runs.report("three").as_uri())
    mark = firefox.find_element("css selector", "#exhibit .quote .mark.invented")
    assert mark.is_displayed() and mark.location["y"] < 800
    firefox.execute_script("document.querySelector('[name=invented]').click()")
    found = f"select distinct run, image_id from mentions_corrected where is_invented and {OF_VLMS}"
    assert firefox.find_element("id", "matches").text == real_runs.counted(found)
    firefox.set_window_size(390, 844)
    assert firefox.execute_script("return document.documentElement.scrollWidth <= innerWidth")

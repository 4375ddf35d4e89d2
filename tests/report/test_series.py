"""The page of a series of checkpoints: its order, its curves, `--by` and `--baseline`."""

import base64
import re
import warnings

import pytest

from capscope import api
from capscope.report.style import short_names
from support.command import Capscope
from support.systems import TRUTH

# `iter`, `epoch` and the names each give another order. Unless one is named, `iter` counts.
CHECKPOINTS = {"ckpt-c": (900, 3, 3), "ckpt-a": (10_000, 2, 15), "ckpt-b": (2_000, 1, 30)}
LEVELS = ["10", "9", "-1.5"]


@pytest.fixture(scope="module")
def series(private_cache, tmp_path_factory):
    runs = Capscope(tmp_path_factory.mktemp("series") / "warehouse")
    for name, (iteration, epoch, right) in CHECKPOINTS.items():
        rows = [
            {"image_id": image, "caption": text if n < right else "a pizza", "level": LEVELS[n % 3]}
            for n, (image, text) in enumerate(TRUTH.items())
        ]
        with warnings.catch_warnings(action="ignore"):
            api.import_run(
                rows,
                {image: [f"{text} today"] for image, text in TRUTH.items()},
                name=name,
                labels={"epoch": str(epoch), "iter": str(iteration)},
                warehouse=runs.warehouse,
                executor="inline",
            )
    return runs


@pytest.fixture
def opened(series, visit, tmp_path):
    def report(*arguments):
        series("report", *arguments, "--out", tmp_path / "series.html")
        return visit(tmp_path / "series.html")

    return report


def test_the_label_that_was_named_is_the_axis_and_numbers_are_in_order(opened):
    page = opened("epoch=*", "--by", "level")
    assert page.locator(".scores tbody").first.locator(".run").all_inner_texts() == [
        "ckpt-b",
        "ckpt-a",
        "ckpt-c",
    ]
    titles = page.locator(".scores .topic").all_text_contents()
    assert [re.search(r": (\S+)", one)[1] for one in titles[1:]] == ["-1.5", "9", "10"]
    for curve in page.locator(".curves img").all():
        drawn = base64.b64decode(curve.get_attribute("src").partition(",")[2]).decode()
        texts = re.findall(r">([^<]+)</text>", drawn)
        assert "epoch" in texts and "iter" not in texts and "…" not in drawn
    assert page.locator(".curves img").count() > 3


def test_named_runs_are_in_order_by_takes_a_measure_and_a_baseline_contradicts_nothing(series, opened):
    arguments = "ckpt-b", "ckpt-c", "ckpt-a", "--by", "spice", "--baseline", "ckpt-c"
    page, compared = opened(*arguments), series.json("compare", *arguments)
    assert page.locator(".scores .run").all_inner_texts() == ["ckpt-c", "ckpt-b", "ckpt-a"]
    assert page.input_value("[name=sort]") == "spice"
    assert page.locator("#changed a").all_inner_texts() == [
        one["image_id"] for one in compared["changed_images"]
    ]
    [good, *_] = compared["verdicts"]
    assert page.locator("#verdicts b").first.inner_text() == good["headline"]
    assert good["headline"].startswith("ckpt-b leads") and good["sentence"] in page.inner_text("#scores")
    assert "ckpt-b cannot be told apart" not in page.inner_text("#scores")


@pytest.mark.parametrize(("by", "sort", "parts"), [("spice", "spice", 0), ("level", "cider", 4)])
def test_by_works_for_a_single_run(opened, by, sort, parts):
    page = opened("ckpt-a", "--by", by)
    assert (page.input_value("[name=sort]"), page.locator(".scores .topic").count()) == (sort, parts)
    assert page.locator("#verdicts").count() == 0


def test_long_names_keep_what_tells_them_apart():
    names = [f"my-long-model/checkpoint-{step}-final" for step in (1000, 10000)]
    assert list(short_names(names).values()) == ["…1000…", "…10000…"]
    assert list(short_names(["a-long-name-of-a-model", "a-long-name-of-a-model-2"]).values()) == [
        "…model",
        "…model-2",
    ]
    assert short_names(["ckpt-1", "ckpt-2"]) == {"ckpt-1": "ckpt-1", "ckpt-2": "ckpt-2"}

import json
import random
from dataclasses import replace

import pytest
import typer
from typer.testing import CliRunner

from capscope.base.errors import InputError
from capscope.cli.commands.train.selector import selector
from capscope.formats.datasets import load_dataset
from capscope.formats.predictions import open_predictions
from capscope.metrics.selection.selector import Selector
from capscope.metrics.selection.signature import fitted_images, selector_signature


@pytest.fixture
def train(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = world(50, lambda thing, side: thing in {"dog", "pizza", "kite", "zebra", "boat"})
    said = [f"{number},{caption.text}" for number, image in enumerate(images) for caption in image.captions]
    written = [f"{number},a {name}" for number, image in enumerate(images) for (name,) in image.truth]
    files = {"said": said, "test": said[:30], "one": written[:50], "two": written[50:], "barred": said[-12:]}
    for name, rows in files.items():
        (tmp_path / f"{name}.csv").write_text("\n".join(["image_id,caption", *rows]))
    app = typer.Typer()
    app.command()(selector)

    def run(*flags):
        inputs = ["said.csv", "--references", "one.csv", "--references", "two.csv"]
        return CliRunner().invoke(app, [*inputs, *flags], catch_exceptions=False).stdout

    return run


def test_tested_and_excluded_images_are_not_fitted_on(train, tmp_path):
    flags = ["--test", "test.csv", "--exclude", "barred.csv", "--holdout", "10", "--format", "json"]
    result = json.loads(train("--out", "new/selector", *flags))
    assert result["fitted_images"] == 50 - 5 - 2 - 10
    assert {name: test["images"] for name, test in result["tests"].items()} == {"held out": 10, "test.csv": 5}
    assert result["tests"]["held out"]["methods"]["best_top_k"]["lead"]["low"] > 0
    assert result["signature"] == selector_signature(tmp_path / "new" / "selector")


def test_a_selector_lists_the_images_that_it_was_fitted_on(train, tmp_path):
    train("--out", "selector", "--test", "test.csv", "--exclude", "barred.csv", "--holdout", "0")
    path = tmp_path / "selector"
    assert fitted_images(path) == Selector.load(path).image_ids == set(map(str, range(5, 48)))
    replace(Selector.load(path), image_ids=frozenset()).save(path)
    assert fitted_images(path) == frozenset()


def test_the_shipped_list_is_what_the_documented_command_fits_on(data):
    said = data / "densecap-outputs" / "val2014_top10.jsonl"
    listed = {image.entry.image_id for image in open_predictions(said)}
    barred = {image.image_id for image in load_dataset(None, data / "coco" / "captions_test.json").images}
    allowed = sorted(listed - barred)
    assert fitted_images() == set(allowed) - set(random.Random(0).sample(allowed, 1000))
    assert len(fitted_images()) == 5670


def test_the_table_holds_a_fifth_out(train):
    printed = train("--out", "selector")
    assert "held out: 10 images" in printed
    assert "best top-k (k = " in printed


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "selector", "--holdout", "50"], "leaves none"),
        (["--out", "selector", "--holdout", "40"], "takes 20 images"),
        (["--out", "."], "is a folder"),
        (["--out", "one.csv"], "is an input"),
    ],
)
def test_bad_flags_are_refused(train, flags, message):
    with pytest.raises(InputError, match=message):
        train(*flags)

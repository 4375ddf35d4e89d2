"""The files of examples/, and the same things installed as a package's entry points."""

import asyncio
import os
import shutil
from pathlib import Path

import duckdb
import pytest

from capscope import api
from capscope.report.html import write_report
from capscope.warehouse.layout import Warehouse
from support.command import Capscope

EXAMPLES = Path(__file__).parents[2] / "examples"
COLOURS, MODEL = EXAMPLES / "colour_words.py", f"python:{EXAMPLES / 'brightness_model.py'}:describe"
PACKAGE = """
class Echo(Backend):
    times: int = option(1, "How often.")

    def caption(self, images):
        return [" ".join([self.spec] * self.times) for _ in images]

class Length(Analysis):
    name, columns = "length", [Column("letters", int, "Letters.")]

    def compute(self, items, context):
        return [{"letters": len(item.text)} for item in items]
"""


def test_both_executors_give_the_examples_the_same_rows(study, offline, on_server, dask_address, monkeypatch):
    flags = ["--images", study.scenes.images, "--references", study.scenes.references, "--model", MODEL]
    flags += ["--analysis", COLOURS, "--analysis-option", "palette=dark", "--model-option", "threshold=255"]
    offline("run", *flags, "--executor", "inline")
    assert offline.rows("select distinct caption, colours, x from caption_analysis order by x") == [
        {"caption": "a dark left half", "colours": ["dark"], "x": 0},
        {"caption": "a dark right half", "colours": ["dark"], "x": 60},
    ]

    async def notebook_cell():
        return study.run(
            MODEL,
            references=study.scenes.references,
            model_options={"threshold": 255},
            analysis=COLOURS,
            analysis_options={"palette": "dark"},
            warehouse=other.warehouse,
            executor="prefect",
            dask_address=dask_address,
        )

    other = Capscope(study.folder / "other", **on_server)
    monkeypatch.setattr(os, "environ", other.environment)
    assert asyncio.run(notebook_cell()).findings["colourful_percent"] == 100
    assert "Finished in state Completed" in "".join(log.read_text() for log in other.warehouse.glob("logs/*"))
    assert other.results() == offline.results()


def test_a_function_captions_without_a_run(study, offline):
    [image] = offline.json(
        "caption", study.scenes.images / "00.png", "--model", MODEL, "--model-option", "threshold=0"
    )
    assert [one["caption"] for one in image["captions"]] == ["a bright left half", "a bright right half"]


def test_a_users_columns_are_everywhere_after_the_file_is_gone(study, page):
    file = shutil.copy(COLOURS, study.folder)
    coloured = study.imported(name="coloured", analysis=file, images=study.scenes.images)
    plain = study.imported({image: ["a dog"] for image in study.captions}, name="plain", analysis=file)
    Path(file).unlink()

    with duckdb.connect(study.warehouse / "warehouse.duckdb", read_only=True) as published:
        query = "select colours from caption_analysis where run = 'coloured' order by image_id, rank"
        assert published.sql(query).fetchall() == [(["red"],), ([],), (["blue", "red"],), ([],)]
        comments = "select comment from duckdb_columns() where column_name = 'colour_count'"
        assert {*published.sql(comments).fetchall()} == {("How many colours it names.",)}

    comparison = api.compare(plain, coloured, by="colour_count")
    [metric] = [one for one in comparison.metrics if one["metric"] == "colourful_percent"]
    assert (metric["a"], metric["b"]) == (0, 50) and metric["high"] > 50
    assert [(one["image_id"], one["b"]) for one in comparison.changed_images] == [("01", 2), ("00", 0.5)]

    write_report(Warehouse.open(study.warehouse), "coloured", report := study.folder / "report.html")
    page.goto(report.as_uri())
    assert "50" in page.locator("tr:visible", has_text="Captions that name a colour").first.inner_text()
    page.fill("#search", "blue")
    assert page.locator(".caption .added").all_text_contents() == ["colours [blue, red]", "colour_count 2"]


def test_a_package_adds_both_through_entry_points(study, monkeypatch):
    site = study.write("site/echo_plugin.py", PACKAGE).parent
    study.write("site/echo-1.dist-info/METADATA", "Name: echo\nVersion: 1")
    points = "[capscope.analyses]\nlength = echo_plugin:Length\n[capscope.backends]\necho = echo_plugin:Echo"
    study.write("site/echo-1.dist-info/entry_points.txt", points)
    monkeypatch.syspath_prepend(site)
    study.run("echo:dog", model_options={"times": "2"}, analysis="length")
    assert study.rows("select caption, letters from caption_analysis") == [("dog dog", 7)] * 3
    with pytest.raises(api.InputError, match="has no option loud; its options are times"):
        study.run("echo:dog", model_options={"loud": True})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def other(images): ...", "has no function named 'say'"),
        ("def say(images, prompt): ...", "missing a required argument: 'prompt'"),
        ("def say(images): return ['a dog']", "gave 1 answers for 3 images"),
        ("def say(images): return [{'text': 'a dog'}] * 3", "which is no text or Caption"),
        ("def say(images): return 1 / 0", "model.py, line 2: ZeroDivisionError"),
    ],
)
def test_a_faulty_model_is_named_in_one_line(study, source, message):
    with pytest.raises((api.InputError, api.RunFailedError), match=message) as caught:
        study.run(f"python:{study.write('model.py', source)}:say")
    assert "\n" not in str(caught.value)

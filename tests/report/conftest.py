import json
import re

import pytest

from capscope.report.html import write_report
from capscope.tasks.outcomes import captioned
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.parts import commit
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.runs import RunRecord
from capscope.warehouse.tables import MANIFEST, OUTCOMES


class Report:
    def __init__(self, path):
        self.path = path
        self.html = path.read_text(encoding="utf-8")
        self.text = " ".join(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", self.html).split())
        self.figures = re.findall(r'id="figure-(\w+)"', self.html)
        self.images = json.loads(re.search(r'id="gallery"[^>]*>(.*?)</script>', self.html)[1])


@pytest.fixture(scope="session")
def read_report():
    return Report


@pytest.fixture(scope="session")
def scenes_report(undisturbed, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "scenes.html"
    undisturbed("report", "scenes", "--out", path, "--figures", path.parent, "--figure-format", "PDF")
    return Report(path)


@pytest.fixture
def unanalysed(tmp_path):
    """Reports on a run that holds captions alone. Each image is a manifest row with its `captions`."""

    def report(listed, *, status="complete", size=(None, None), box_frame=None, **options):
        warehouse = Warehouse.create(tmp_path / "unanalysed")
        skipped = {"references": "scores need --references", "training": "novelty needs --training-captions"}
        bases = {"outcomes": "imported"}
        RunRecord("bare", "model", "0", {}, {}, "0", status, bases=bases, skipped=skipped).save(warehouse)
        rows = [
            {"image_id": str(number), "outcome_item": str(number), "reference_list": []} | image
            for number, image in enumerate(listed)
        ]
        write_run_table(warehouse, "bare", MANIFEST, rows)
        if outcomes := [captioned(row["outcome_item"], row["captions"], *size, box_frame) for row in rows]:
            commit(warehouse, OUTCOMES, "imported", outcomes)
        write_report(warehouse, "bare", tmp_path / "bare.html", **options)
        return Report(tmp_path / "bare.html")

    return report


@pytest.fixture
def visit(page):
    """Opens a report, and fails the test if the page logs an error or asks for anything but itself."""
    errors, opened = [], set()
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))

    def open_report(report, fragment=""):
        opened.add(address := getattr(report, "path", report).as_uri())
        page.goto("about:blank")
        page.goto(address + fragment)
        return page

    yield open_report
    assert errors == []
    assert {url.partition("#")[0] for url in page.requested if not url.startswith("data:")} == opened

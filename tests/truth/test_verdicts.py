"""Nothing is called invented, wrong or best without the evidence for it."""

import json
import re
from pathlib import Path

import pytest

from capscope import api

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
BUNDLED = Path(__file__).parents[2] / "cli" / "data"
SAID = {"red": "A bench. There are no people.", "green": "An orange bench.", "blue": "A dog on a bench."}
REFERENCES = {image: ["a bench in a park"] for image in SAID}
TRUE = {
    "cat": "A close view of a tabby cat with green eyes.",
    "rocket": "A white rocket stands on its launch pad at night.",
    "coffee": "A cup of espresso on a red saucer with a spoon.",
}
DETAILS = " The light is soft. The background is out of focus. Nothing else can be seen near the edges." * 4


@pytest.fixture
def imported(offline, write, photos):
    def run(name, objects=None, said=SAID, references=REFERENCES, **options):
        options |= {"objects": write(f"{name}.json", dict.fromkeys(said, objects))} if objects else {}
        usual = {"images": photos, "warehouse": offline.warehouse, "executor": "inline"}
        return api.import_run(said, references, name=name, **usual | options)

    return run


def marks_and_text(offline, tmp_path, *runs):
    offline("report", *runs, "--out", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()
    gallery = re.search(r'id="gallery"[^>]*>(.*?)</script>', html)[1]
    marks = re.findall(r'"(invented|unreferenced|mismatch)", ?"(\w*)"\]', json.dumps(json.loads(gallery)))
    return marks, " ".join(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", html).split())


def test_only_corrected_mentions_against_labels_are_invented(imported, offline, tmp_path):
    findings = imported("labelled", ["bench"]).findings
    assert (findings["chair_s"], findings["chair_s_corrected"]) == (1, pytest.approx(1 / 3))
    assert offline.column("select object from mentions_corrected where is_invented") == ["dog"]
    assert offline.column("select invented_count from image_analysis order by image_id") == [1, 0, 0]
    marks, text = marks_and_text(offline, tmp_path, "labelled")
    assert marks == [("invented", "dog")]
    assert "33.33 % of the captions name an object that is not in the image" in text
    assert "33.33 % of the captions name an object" in offline("rerun", "labelled").stdout


def test_without_labels_an_object_is_only_not_in_the_references(imported, offline, tmp_path):
    imported("bare")
    assert set(offline.column("select is_invented from mentions_corrected")) == {None}
    assert set(offline.column("select invented_count from image_analysis")) == {None}
    marks, text = marks_and_text(offline, tmp_path, "bare")
    assert marks == [("unreferenced", "dog")]
    assert "not in the references" in text and "invent" not in text.lower()


def test_runs_that_rest_on_other_truth_are_not_ranked_on_it(imported, offline):
    runs = imported("strict", ["bench"]), imported("lenient", ["bench", "dog", "person", "orange"])
    found = api.compare(*runs, metrics="chair_s,spice")
    assert {one["metric"]: one["is_ranked"] for one in found.columns} == {"chair_s": False, "spice": True}
    assert [one["difference"] for one in found.metrics if one["metric"] == "chair_s"] == [None]
    assert "have other objects" in " ".join(found.warnings)
    assert "**0.0**" not in api.compare(*runs, metrics="chair_s").table("markdown")
    assert "Not ranked: “CHAIRs”" in offline("compare", "strict", "lenient").stdout

    other = imported("other", ["bench"], references={image: ["a dog"] for image in SAID})
    assert not any(one["is_ranked"] for one in api.compare(runs[0], other, metrics="spice,cider").columns)


def test_siglip_sinks_no_true_text_and_judges_no_paragraph(imported, offline, tmp_path, page):
    swapped = dict(zip(TRUE, [*TRUE.values()][1:] + [*TRUE.values()][:1], strict=True))
    texts = {
        "short": TRUE,
        "long": {image: text + DETAILS for image, text in TRUE.items()},
        "liar": {
            image: f"{text} Two zebras sleep nearby. A man plays a tuba." for image, text in TRUE.items()
        },
        "swapped": swapped,
    }
    own = {"images": BUNDLED / "photos", "analysis": "image_match", "match_precision": "float32"}
    runs = {name: imported(name, None, said, None, **own) for name, said in texts.items()}
    matches = {name: run.findings["image_match"] for name, run in runs.items()}
    assert (
        matches["long"] == pytest.approx(matches["short"], abs=1e-4) and matches["short"] > matches["swapped"]
    )
    for view in ("caption_analysis", "sentences"):
        verdicts = {tuple(row.values()) for row in offline.rows(f"select run, is_probably_wrong from {view}")}
        assert verdicts == {("short", False), ("swapped", True), ("long", None), ("liar", None)}
    assert "probably_wrong_percent" not in runs["long"].findings
    [column] = api.compare(runs["long"], runs["liar"], metrics="image_match").columns
    marks, text = marks_and_text(offline, tmp_path, "long", "liar")
    assert not column["is_ranked"] and not marks and "liar is best" not in text
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("[name=mismatch], [data-finding=probably_wrong_percent]").count() == 0
    assert page.locator("#runs .text").count() == 2

    marks_and_text(offline, tmp_path, "swapped")
    page.reload()
    page.check("[name=mismatch]")
    assert page.inner_text("#matches") == f"{len(TRUE)} captions in {len(TRUE)} images."
    assert page.text_content("tr[data-finding=probably_wrong_percent] .value") == "100.00 %"

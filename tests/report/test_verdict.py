"""One verdict for the terminal, the tables and the page, and what each figure rests on."""

import csv
import html
import io
import json
import re
import shutil
import warnings
from dataclasses import replace
from functools import partial

import pytest

from capscope import api
from capscope.analyses import registry
from capscope.analyses.base import Analysis
from capscope.analyses.declaration import Column
from capscope.analyses.finding import QUESTIONS, Finding
from capscope.report.html import write_report
from capscope.warehouse import catalogue
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import load_run
from support.command import Capscope

ANIMALS = ["dog", "cat", "horse", "zebra", "sheep"]
SCENES = {f"{n:02}": ANIMALS[n % 5] for n in range(50)}
REFERENCES = {
    image: [f"a brown {animal} sits on a wooden bench", f"a man with a red kite stands near a {animal}"]
    for image, animal in SCENES.items()
}
OBJECTS = {image: [animal, "bench", "person", "kite"] for image, animal in SCENES.items()}
FULL = (
    "A brown {} sits on a wooden bench. A man stands near it. The man holds a red kite. "
    "The weather is mild and the light is soft and warm."
)
ASIDES = (
    " A tall fence runs behind a green hedge. White clouds drift over a distant hill and a small stone tower."
)


def said(text, lie_every=0, images=SCENES):
    lies = {image: " A truck waits." * bool(lie_every and int(image) % lie_every == 0) for image in images}
    return {image: text.format(SCENES[image]) + lies[image] for image in images}


def first(count, of):
    return dict(list(of.items())[:count])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """`terse` never lies and says little. `careful` lies on a tenth of the images, and `liar` on all."""
    warehouse = tmp_path_factory.mktemp("verdicts") / "warehouse"
    each = {
        "terse": (said("A {}."), {}),
        "careful": (said(FULL, 10), {}),
        "liar": (said(FULL + ASIDES, 1), {}),
        "bare": (said(FULL + ASIDES, 1), {"objects": None}),
        "few": (said(FULL, 2), {"objects": first(12, OBJECTS), "references": first(40, REFERENCES)}),
        "few-too": (said(FULL, 1), {"objects": first(12, OBJECTS), "references": first(40, REFERENCES)}),
        "start": (said(FULL, 2, first(14, SCENES)), {"objects": first(12, OBJECTS)}),
    }
    with warnings.catch_warnings(action="ignore"):
        for name, (captions, own) in each.items():
            inputs = {"references": REFERENCES, "objects": OBJECTS} | own
            api.import_run(captions, name=name, warehouse=warehouse, executor="inline", **inputs)
    return Capscope(warehouse)


def compared(runs, *names, **options):
    return api.compare(*names, warehouse=runs.warehouse, top=0, **options)


def verdict(comparison, question):
    [found] = (one for one in comparison.verdicts if one["question"] == question)
    return found


def page(runs, tmp_path, *names):
    """The text of each of its answers, and all its text."""
    write_report(Warehouse.open(runs.warehouse), names, tmp_path / "page.html", sample=0)
    source = (tmp_path / "page.html").read_text()

    def text(markup):
        return " ".join(html.unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", markup)).split())

    cards = [text(one) for one in re.findall(r"(?s)<article.*?</article>", source)]
    return [next((one for one in cards if one.startswith(f"How {how}")), "") for how in QUESTIONS], text(
        source
    )


def test_every_format_gives_the_same_verdict(runs, tmp_path):
    found = compared(runs, "careful", "liar")
    assert [(one["metric"], one["best"]) for one in found.verdicts] == [
        ("claim_f", ["careful"]),
        ("chair_s_corrected", ["careful"]),
    ]
    answers, _ = page(runs, tmp_path, "careful", "liar")
    assert "10.00 % invent an object: careful" in answers[1]
    terminal, spreadsheet = (runs("compare", "careful", "liar", "--format", one) for one in ("table", "csv"))
    for one, answer in zip(found.verdicts, answers, strict=False):
        for text in (answer, terminal.stdout, spreadsheet.stderr, found.table(), found.table("latex")):
            assert one["sentence"] in text


def test_saying_little_does_not_win_nor_saying_much(runs, tmp_path):
    found = compared(runs, "terse", "careful", "liar")
    truth = verdict(found, "true")
    assert truth["best"] == [] and "terse leads, but is far behind" in truth["sentence"]
    assert "Of the others, careful has the lowest" in truth["sentence"]
    assert verdict(found, "good")["best"] == ["careful"]
    crowned = {cell["metric"] for cell in found.scores if cell["is_best"]}
    assert crowned.isdisjoint({"chair_s", "chair_i", "chair_s_corrected", "claim_precision", "object_recall"})
    card = page(runs, tmp_path, "terse", "careful", "liar")[0][1]
    assert "0.00–100.00 % invent an object These" in card and "terse 0.00 % careful 10.00 %" in card
    alone = compared(runs, "terse", "careful", metrics="chair_s")
    assert not any(cell["is_best"] for cell in alone.scores) and alone.verdicts[0]["best"] == []


def test_a_run_without_objects_is_not_judged_by_weaker_truth(runs, tmp_path):
    truth = verdict(compared(runs, "bare", "careful", "liar"), "true")
    assert (truth["metric"], truth["best"]) == ("chair_s_corrected", [])
    assert "for bare, which needs --objects" in truth["sentence"]
    answers, text = page(runs, tmp_path, "bare", "careful", "liar")
    assert truth["sentence"] in answers[1] and "not measured for bare" in answers[1]
    assert "bare needs --objects careful of 50 images liar of 50 images truck – 5 50" in text
    [by_references] = compared(runs, "careful", "liar", metrics="claim_precision").verdicts
    assert by_references["best"] == [] and "Only --objects tells" in by_references["sentence"]


def test_a_table_is_of_the_scored_images_and_counts_those_of_each_column(runs):
    found = compared(runs, "few", "few-too", metrics="chair_s,claim_f,words_used,length_mean")
    assert found.shared_image_count == 40
    assert [one["image_count"] for one in found.columns] == [12, 40, 40, 40]
    assert [one["has_too_few_images"] for one in found.columns] == [True, False, False, False]
    assert verdict(found, "true")["best"] == [] and not found.scores[0]["is_best"]
    assert "| (images) | 12 | 40 | 40 | 40 |" in found.table()
    assert r"{\scriptsize images} & {\scriptsize 12} & {\scriptsize 40}" in found.table("latex")
    [row, _] = csv.DictReader(io.StringIO(found.table("csv")))
    assert (row["images"], row["chair_s_images"], row["claim_f_captions"]) == ("40", "12", "best")
    assert re.search(r"CHAIRs ↓ +0\.500 +1\.000 .* 12\n", runs("compare", "few", "few-too").stdout)


def test_a_run_with_references_for_more_images_is_ranked_on_those_that_both_have(runs):
    found = compared(runs, "careful", "few-too", metrics="claim_f")
    assert (found.shared_image_count, verdict(found, "good")["best"]) == (40, ["careful"])


def test_a_figure_on_a_handful_of_images_is_no_headline(runs, tmp_path):
    summary = runs("rerun", "few", "--executor", "inline").stdout
    answers, text = page(runs, tmp_path, "few")
    for said_of_truth in (summary, answers[1]):
        assert "Only 12 of the 50 images" in said_of_truth and "(40 of 50 images)" in said_of_truth
        assert "not in the image" not in said_of_truth
    assert "0.500, on too few images to go by 12 of 50 images" in text


def test_beside_a_shorter_run_all_is_counted_on_the_shared_images(runs, tmp_path):
    names = "start", "few", "few-too"
    answers, text = page(runs, tmp_path, *names)
    assert re.findall(r"objects are not known: (\d+)", text) == ["2"]
    assert "words" in answers[3] and "not measured" not in answers[3]
    found = compared(runs, *names, "terse", metrics="words_used")
    [own] = runs.column("select value from findings where run = 'start' and finding = 'words_used'")
    assert [(cell["value"], cell["image_count"]) for cell in found.scores] == [(own, 14)] * 3 + [(6, 14)]


def test_the_gate_fails_a_worse_run_and_passes_a_better_one(runs):
    gate = "--fail-if-worse", "--format", "json"
    failed = runs("compare", "liar", "--baseline", "careful", *gate, status=1)
    found = json.loads(failed.stdout)
    assert (
        found["is_worse"] is True
        and "Worse: 'liar' in CHAIRs (chair_s), 1.000 against 0.100" in failed.stderr
    )
    assert {cell["run"] for cell in found["regressions"]} == {"liar"}
    assert "words_per_caption" not in {cell["metric"] for cell in found["regressions"]}
    passed = runs("compare", "careful", "--baseline", "liar", "--metrics", "chair_s,claim_f", *gate)
    assert json.loads(passed.stdout)["is_worse"] is False
    silent = compared(runs, "terse", baseline="careful")
    assert silent.is_worse and "object_recall" in {cell["metric"] for cell in silent.regressions}


def test_a_gate_that_cannot_fail_is_refused(runs):
    assert "needs --baseline" in runs("compare", "liar", "careful", "--fail-if-worse", status=2).stderr
    flags = "--baseline", "careful", "--fail-if-worse", "--metrics", "chair_s"
    assert "Not tested: 'bare' in chair_s" in runs("compare", "bare", *flags, status=2).stdout
    for names, options in [
        (["liar"], {"metrics": "words_per_caption"}),
        (["liar"], {"resamples": 10}),
        (["few"], {"metrics": "chair_s"}),
        (["careful", "careful"], {}),
        (["terse", "bare"], {"metrics": "chair_s"}),
    ]:
        assert compared(runs, *names, baseline="careful", **options).is_worse is None, options


def test_a_partial_run_does_not_pass_the_gate(runs, tmp_path):
    warehouse = Warehouse(shutil.copytree(runs.warehouse, tmp_path / "copy"))
    gate = partial(api.compare, "careful", baseline="liar", metrics="chair_s", warehouse=warehouse.root)
    assert gate().is_worse is False
    replace(load_run(warehouse, "careful"), status="partial").save(warehouse)
    assert gate().is_worse is None


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_of_several_captions_an_image_each_figure_says_which(offline, tmp_path):
    captions = {
        image: [f"a brown {animal}", "a tall fence", "a green hedge"] for image, animal in SCENES.items()
    }
    for name in ("one", "two"):
        api.import_run(captions, REFERENCES, name=name, warehouse=offline.warehouse, executor="inline")
    answers, _ = page(offline, tmp_path, "one")
    assert (
        "support 33.33 % of the claims made" in answers[1]
        and "(50 images, ten best captions of each)" in answers[1]
    )
    assert "(50 images, all captions)" in answers[0] and "(50 images, best caption of each)" in answers[0]
    found = compared(offline, "one", "two", metrics="claim_precision,claim_precision_ten_best")
    assert "| (of captions) | best | ten best |" in found.table()


class Shouting(Analysis):
    """All that a built-in analysis needs besides its line in the registry."""

    name, columns = "shouting", (Column("is_loud", bool, "Whether it ends in an exclamation mark."),)
    findings = (
        Finding("loud_share", "Loud captions", "Those that exclaim.", "avg(is_loud::integer)", better="lower",
            headline=True, question="varied", sentence="{%} of the captions shout."),
    )  # fmt: skip

    def compute(self, items, context):
        return [{"is_loud": item.text.endswith("!")} for item in items]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_new_built_in_analysis_gets_its_sentence_column_and_verdict(
    offline, tmp_path, monkeypatch, request
):
    found = registry.Found(Shouting, Shouting.declaration(), "shouting")
    monkeypatch.setitem(registry.built_in(), "shouting", found)
    catalogue._built_in.cache_clear()
    request.addfinalizer(catalogue._built_in.cache_clear)
    for name, text in (("calm", "A {}."), ("loud", "A {}!")):
        api.import_run(said(text), name=name, warehouse=offline.warehouse, executor="inline")
    assert "100.00 % of the captions shout. (50 images)" in page(offline, tmp_path, "loud")[0][3]
    comparison = compared(offline, "calm", "loud")
    assert "loud_share" in [one["metric"] for one in comparison.columns]
    assert verdict(comparison, "varied")["best"] == ["calm"]

"""The table of one run, and what Markdown and LaTeX say in print of one run or several."""

import csv
import html
import io
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from capscope import api
from capscope.analyses.registry import built_in
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import load_run
from support.systems import HOSTILE
from support.tools import require

OF_SEVERAL = re.compile(
    r"\b(best|tie[sd]?|test(s|ed)?|differ\w*|share[sd]?|apart|baseline|bold|changed)\b", re.I
)
OWN_SPICE = "is capscope's own implementation and not the Java tool's"
FLOAT = r"\documentclass{article}\usepackage{booktabs}%s\begin{document}\begin{table}\centering %s\end{table}"
MINE = """
from capscope.api import Analysis, Column, Finding

class Mine(Analysis):
    name, level, columns = "mine", "image", [Column("cats", int, "Cats.")]
    findings = [
        Finding("cat_count", "Cats", "", "sum(cats)", "count", better="lower"),
        Finding("cow_count", "Cows", "", "count(*) filter (where cats > 5)", "count"),
        Finding("cats_each", "Cats an image", "", "sum(cats) / count(*)", "count"),
        Finding("cat_spice", "With cats", "", "avg(spice_all * cats)", source="image_analysis",
            paper_scale=10),
    ]

    def signature(self):
        return {"my_cats": "cats:7"}

    def compute(self, items, context):
        return [{"cats": item.texts[0].count("cat")} for item in items]
"""


def compared(systems, *runs, **options):
    return api.compare(*runs, warehouse=systems.warehouse, top=0, resamples=100, **options)


def bare(text):
    """Without what typesetting changes: white space and the shape of apostrophes."""
    return "".join(text.replace("’", "'").split())


def compiled(table, folder, packages="", around="%s"):
    """The PDF's text, and TeX's log."""
    (folder / "paper.tex").write_text(FLOAT % (packages, around % table) + r"\end{document}")
    command = [require(shutil.which("pdflatex"), "pdflatex"), "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    command = [require(shutil.which("pdftotext"), "pdftotext"), "-layout", "paper.pdf", "-"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout, done.stdout


def rendered(table):
    return html.unescape(re.sub(r"<[^>]*>", " ", MarkdownIt().enable("table").render(table)))


def signed_anew(systems, folder, run, **signatures):
    warehouse = Warehouse(shutil.copytree(systems.warehouse, folder / "copy"))
    record = load_run(warehouse, run)
    replace(record, signatures=record.signatures | signatures).save(warehouse)
    return warehouse.root


@pytest.mark.parametrize("form", ["table", "csv", "markdown", "latex"])
def test_the_table_of_one_run_compares_nothing(systems, form):
    done = systems("compare", "ba*", "--by", "domain", "--metrics", "chair_s,spice", "--format", form)
    said = done.stdout + done.stderr
    if form == "csv":
        rows = list(csv.DictReader(io.StringIO(done.stdout)))
        assert [row["images"] for row in rows] == ["30", "10", "20"] and "chair_s_p" not in rows[0]
        said = said.replace(",best", "")  # which of an image's captions a column is of
    assert re.search(r"0\.9|90\.0", said) and not OF_SEVERAL.search(said)


def test_one_run_has_the_figures_of_its_findings_and_is_no_gate(systems):
    found = systems.json("compare", "bad")
    stored = {row["finding"]: row for row in systems.rows("from findings where run = 'bad'")}
    assert len(found["scores"]) > 8
    for cell in found["scores"]:
        keys = "value", "low", "high", "image_count"
        assert [cell[key] for key in keys] == pytest.approx([stored[cell["metric"]][key] for key in keys])
        assert not cell["is_best"] and cell["against"] is None
    assert not any(found[key] for key in ("verdicts", "ties", "metrics", "changed_images", "test_count"))
    assert "needs --baseline" in systems("compare", "bad", "--fail-if-worse", status=2).stderr
    assert "only run" in systems("compare", "ba*", "--baseline", "bad", "--fail-if-worse", status=2).stderr
    with pytest.raises(api.InputError, match="only run"):
        compared(systems, "bad", baseline="bad")
    assert len(compared(systems, "bad", "ba*", metrics="cider").runs) == 1
    twice = compared(systems, "bad", "bad", metrics="cider")
    assert len(twice.runs) == 2 and twice.verdicts == twice.ties == []


@pytest.mark.parametrize("runs", [["bad"], ["bad", "good"]])
def test_counts_signatures_and_the_legend_are_in_print(systems, tmp_path, runs):
    found = compared(systems, *runs)
    found = replace(found, runs=[run | {"labels": {}} for run in found.runs])
    signatures = load_run(Warehouse.open(systems.warehouse), "bad").signatures
    printed, log = compiled(found.table("latex"), tmp_path)
    assert "too large" not in log
    for text in (printed, rendered(found.table())):
        counts = [count for row in re.findall(r"images\)?((?:\s+\d+\b)+)", text) for count in row.split()]
        assert counts == ["30"] * len(found.columns)
        for name in ("standard", "cider", "chair", "chair_corrected", "claims", "novelty", "cleaning"):
            assert bare(text).count(signatures[name]) == 1, name
        assert signatures["selector"] not in bare(text)
        for words in (
            OWN_SPICE,
            "± is half the width",
            "Multiplied by 100",
            f"“SPICE”: {signatures['spice']}",
        ):
            assert bare(words) in bare(text)
        assert ("Boldisthebest" in bare(text)) == (len(runs) > 1)


def test_spice_is_explained_wherever_a_column_rests_on_it(systems):
    for metric, is_said in {"claim_f": True, "spice_object_mean": True, "cider,chair_s": False}.items():
        assert (OWN_SPICE in compared(systems, "bad", metrics=metric).table()) == is_said, metric


@pytest.mark.parametrize("around", ["%s", r"\resizebox{\textwidth}{!}{%s}"])
def test_signatures_that_differ_are_by_run_and_stay_on_the_page(systems, tmp_path, around):
    odd = f"{'0123456789abcdef' * 12}|a_b-c--d|`x` \\input{{x}} & 50% #1 <b>~^$"
    warehouse = signed_anew(systems, tmp_path, "good", cider=odd)
    found = api.compare("bad", "good", metrics="cider", warehouse=warehouse, top=0)
    found = replace(found, runs=[run | {"labels": {}} for run in found.runs])
    printed, log = compiled(
        found.table("latex"), tmp_path, r"\usepackage{graphicx}" * (around != "%s"), around
    )
    assert not re.search("Overfull|too large", log)
    assert bare(f"of good: {odd.partition('`')[0]}") in bare(printed)
    assert bare(r"\input{x} & 50% #1 <b>~^$") in bare(printed)
    assert bare(f"of good: {odd}") in bare(rendered(found.table()))
    for text in (printed, rendered(found.table())):
        assert "“CIDEr”ofbad:cider-d:1" in bare(text) and bare(text).count("Textcleaning:") == 1


def test_chosen_columns_stay_in_one_row_and_shrink_to_the_line_with_graphicx(systems, tmp_path):
    table = compared(systems, "step=*", metrics="bleu,rouge_l,cider,spice,chair_s").table("latex")
    assert table.count(r"\toprule") == 1
    printed, log = compiled(table, tmp_path, r"\usepackage{graphicx}")
    assert "Overfull" not in log and bare(HOSTILE[:14]) in bare(printed)
    assert re.search(r"images( +30){8}", printed)
    printed, log = compiled(table, tmp_path)  # too wide for the page, which its notes must not be
    assert "Overfull" not in log and bare(OWN_SPICE) in bare(printed)


def test_runs_are_ranked_only_on_the_metrics_whose_signatures_agree(systems, tmp_path):
    standard = load_run(Warehouse.open(systems.warehouse), "good").signatures["standard"]
    warehouse = signed_anew(systems, tmp_path, "good", standard=f"{standard}0", spice="spice:0")
    found = api.compare("bad", "good", metrics="bleu_4,meteor*,spice_all_mean", warehouse=warehouse, top=0)
    assert [column["is_ranked"] for column in found.columns] == [True, False, False]


def test_every_built_in_finding_has_a_signature(systems):
    found = compared(systems, "good", metrics="all")
    signed = {metric for row in found.signatures if row["name"] != "cleaning" for metric in row["metrics"]}
    unsigned = {one.name for one in built_in()["answer_counts"].declaration.findings}
    assert signed == {column["metric"] for column in found.columns} - unsigned


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_total_has_no_interval_and_a_users_finding_says_what_it_reads(offline, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    own = {"warehouse": offline.warehouse, "executor": "inline", "analysis": tmp_path / "mine.py"}
    references = {str(n): ["a cat on a mat"] for n in range(40)}
    for name, every in (("few", 8), ("many", 2)):
        said = {image: "a dog" if int(image) % every else "a cat" for image in references}
        api.import_run(said, references, name=name, **own)
    has_interval = {"cat_count": False, "cow_count": False, "cats_each": True, "cat_spice": True}
    stored = {row["finding"]: row["low"] is not None for row in offline.rows("from findings")}
    assert {name: stored[name] for name in has_interval} == has_interval
    found = compared(offline, "many", baseline="few", metrics=has_interval)
    for rows in (found.scores, found.metrics):
        assert {row["metric"]: row["low"] is not None for row in rows} == has_interval
    assert found.is_worse and "| many | 20† | 0 | 0.5† ±" in found.table()
    assert "Multiplied by 10: “With cats”" in found.table() and OWN_SPICE in found.table()
    alone = compared(offline, "few", metrics="cat_count").table()
    assert "`cats:7|code:" in alone and OWN_SPICE not in alone and "±" not in alone

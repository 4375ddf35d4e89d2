import csv
import io
import json
import shutil
import subprocess

import numpy as np
import pytest
from markdown_it import MarkdownIt

from capscope.api import InputError, compare
from capscope.report.compare.significance import LEVEL, corrected_p_values, swapped_differences
from support.systems import HOSTILE
from support.tools import require


@pytest.fixture(scope="module")
def by_domain(systems):
    return compare("step=*", by="domain", warehouse=systems.warehouse)


def cells(comparison, metric, group=None):
    return {c["run"]: c for c in comparison.scores if (c["metric"], c["group"]) == (metric, group)}


def test_runs_are_picked_by_label_tested_and_split(by_domain):
    assert [one["run"] for one in by_domain.runs] == ["bad", "good", HOSTILE]
    assert by_domain.ties == [["good", HOSTILE]]
    assert [one["image_count"] for one in by_domain.groups] == [30, 10, 20]
    found = cells(by_domain, "chair_s")
    assert (found["bad"]["value"], found["bad"]["differs"], found["good"]["is_best"]) == (0.9, True, True)
    assert found["bad"]["low"] < 0.9 < found["bad"]["high"]
    assert cells(by_domain, "chair_s", "in")["bad"]["value"] == 18 / 20


def test_a_baseline_and_the_images_that_differ_most(systems):
    found = systems.json("compare", "good", HOSTILE, "--baseline", "bad", "--metrics", "cider")
    assert [cell["against"] for cell in found["scores"]] == [None, "bad", "bad"]
    assert len(found["changed_images"]) == 10
    assert all(
        one["difference"] > 0 and one["caption_a"] != one["caption_b"] for one in found["changed_images"]
    )
    with pytest.raises(InputError, match="domain"):
        compare("good", "bad", by="colour", warehouse=systems.warehouse)


def test_names_stay_text_in_a_spreadsheet_and_in_markdown(by_domain):
    rows = list(csv.DictReader(io.StringIO(by_domain.table("csv"))))
    assert (rows[2]["run"], rows[2]["note"], rows[0]["chair_s"]) == (f"'{HOSTILE}", f"'{HOSTILE}", "0.9")
    inline = [one for one in MarkdownIt().enable("table").parse(by_domain.table()) if one.children]
    texts = ["".join(part.content for part in one.children) for one in inline]
    assert HOSTILE in texts
    assert not [part for one in inline for part in one.children if part.type == "html_inline"]


def test_the_latex_compiles(by_domain, tmp_path):
    table = by_domain.table("latex")
    assert r"\textbackslash{}input\{x\}" in table and r"\textbf{0.0}" in table and "90.0" in table
    opening = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{opening}\n{table}\\end{{document}}")
    command = [require(shutil.which("pdflatex"), "pdflatex"), "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_changed_file_keeps_the_earlier_run(offline, tmp_path):
    file = tmp_path / "mine.json"
    (tmp_path / "truth.json").write_text('{"1": ["a brown dog"]}')
    for last in ("a cat", "a cow"):
        file.write_text(json.dumps({"1": "a dog", "2": last}))
        done = offline("import", file, "--references", tmp_path / "truth.json")
    assert "changed the captions of 1" in done.stdout
    kept = offline.rows("select run, caption from captions where image_id = '2' order by caption")
    assert [row["caption"] for row in kept] == ["a cat", "a cow"]
    assert kept[1]["run"] == "mine" and repr(kept[0]["run"]) in done.stdout
    [warning, *_] = compare("mine", kept[0]["run"], warehouse=offline.warehouse).warnings
    assert warning.startswith("only 1 of the 2 shared images have references")


class Simulated:
    """A system's three correlated scores on each image."""

    def __init__(self, values):
        self.values, self.image_ids = values, range(len(values))

    def sums(self, weights):
        return {name: weights @ self.values[:, [name]] for name in range(3)}

    def of_sums(self, sums):
        return {name: total[:, 0] / len(self.values) for name, total in sums.items()}


def claimed_differences(seed, advantage):
    random, pairs = np.random.default_rng(seed), [(a, b) for b in range(4) for a in range(b)]
    difficulty = random.exponential(size=(100, 1))
    noise = random.normal(size=(4, 100, 1)) + 0.5 * random.normal(size=(4, 100, 3))
    runs = [Simulated(difficulty + own + advantage * (place == 3)) for place, own in enumerate(noise)]
    found = {(pair, name): one for pair, name, one in swapped_differences(runs, pairs, 199, random)}
    return {pair for (pair, _), p_value in corrected_p_values(found).items() if p_value <= LEVEL}


def test_equal_systems_are_seldom_told_apart_and_a_real_difference_is_found():
    false_alarms = np.mean([bool(claimed_differences(seed, 0)) for seed in range(1000)])
    found = np.mean([(0, 3) in claimed_differences(seed, 0.7) for seed in range(100)])
    print(f"tables that claim a difference: {false_alarms:.1%}; real differences found: {found:.0%}")
    assert 0.02 < false_alarms < 0.06
    assert found > 0.9

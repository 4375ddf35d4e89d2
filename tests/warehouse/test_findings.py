"""What the view `findings` says a figure rests on, and how its SQL is read."""

import numpy as np
import pytest

from capscope import api
from capscope.analyses.declaration import Column, Declaration
from capscope.analyses.finding import Finding
from capscope.warehouse.declared_views import column_sql
from capscope.warehouse.formulas import formulas_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
MINE = """
from capscope.api import *

class Mine(Analysis):
    name, level, needs = "mine", "image", ["objects"]
    columns = [Column("things", int, "Objects.")]
    findings = [
        Finding("mean", "", "", "avg(things)"),
        Finding("filtered", "", "", "avg(things) filter (where things > 1)"),
        Finding("largest", "", "", "max(things)"),
        Finding("whole", "", "", "select min(things) from image_analysis where things > 1"),
        Finding("nested", "", "", "select count(*) from (select distinct things from image_analysis)"),
        Finding("told", "", "", "select 1", images="select 3", of_captions="longest"),
    ]

    def compute(self, items, context):
        return [{"things": len(item.objects)} for item in items]
"""


@pytest.mark.parametrize(
    ("formula", "aggregates"),
    [
        ("100 * avg(x = ')') -- a share, not max(x)", [("avg", "(x = ')')")]),
        ('sum("max(a)") / count(*)', [("sum", '"max(a)"'), ("count", "1")]),
        ("avg(list_max(xs) + median_width)", [("avg", "(list_max(xs) + median_width)")]),
        ("median(x)", []),
        ("count(distinct x)", []),
        ("avg(x) / entropy(x)", []),
        ("sum(x) / (select count(*) from captions)", []),
        ("-- all of them\nselect avg(x) from captions", []),
    ],
)
def test_only_sums_over_images_are_resampled(formula, aggregates):
    [found] = formulas_of([Finding("f", "", "", formula, source="captions")]).values()
    assert (list(found.aggregates.values()), found.is_resampled) == (aggregates, bool(aggregates))


def test_a_derived_column_keeps_its_texts():
    column = Column("c", str, "", sql="'é own.a' || own.a || grown.a")
    declared = Declaration("t", "t", "", "image", "texts", (), (column,), ())
    assert column_sql(declared, column).split() == ["'é", "own.a'", "||", 't."a"', "||", "grown.a"]


def test_each_figure_counts_the_images_that_it_rests_on(offline, tmp_path):
    said = {str(n): ["a dog on a bench", "a red cat"][: 1 + (n < 7)] for n in range(40)}
    references = {str(n): ["a dog in a park"] for n in range(32)}
    objects = {str(n): ["dog", "bench"][: 1 + (n < 5)] for n in range(12)}
    (tmp_path / "mine.py").write_text(MINE)
    own = {"warehouse": offline.warehouse, "executor": "inline", "analysis": tmp_path / "mine.py"}
    api.import_run(said, references, objects=objects, **own)
    rows = {row["finding"]: row for row in offline.rows("from findings where value is not null")}
    expected = {"chair_s": 12, "cider": 32, "distinct_size_max": 32, "types": 40, "mbleu_4": 7, "div_1": 7}
    expected |= {"mean": 12, "filtered": 5, "largest": 12, "whole": 5, "nested": 12, "told": 3}
    assert {name: rows[name]["image_count"] for name in expected} == expected
    assert all(row["image_count"] and row["of_captions"] for row in rows.values())
    scopes = {"cider": "best", "chair_s": "all", "claim_precision": "best", "told": "longest"}
    assert {name: rows[name]["of_captions"] for name in scopes} == scopes
    assert rows["mean"]["low"] < rows["mean"]["high"] and rows["filtered"]["low"] is None

    [supported] = offline.column("select avg(is_supported::integer) from claims")
    assert rows["claim_precision_ten_best"]["value"] == pytest.approx(supported)
    assert supported < rows["claim_precision"]["value"]


def test_histograms_have_their_empty_bins_and_a_ratio_says_how_many_captions_are_repeats(offline):
    said = {"1": ["a dog", "a dog", "a dog", "two tall men ride horses"], "2": ["a dog"]}
    own = {"warehouse": offline.warehouse, "executor": "inline", "training_captions": ["a dog"]}
    api.import_run(said, {"1": ["a dog"], "2": ["a brown dog"]}, **own)
    assert offline.column("select caption_count from distance_histogram") == [4, 0, 0, 0, 0, 1]
    assert offline.column("select image_count from caption_count_histogram") == [1, 0, 0, 1]
    for query, size in [
        ("mso_histogram where against = 'training'", 21),
        ("spice_histogram where is_creative", 101),
    ]:
        bins = offline.rows(f"from {query}")
        assert [one["bin_end"] for one in bins] == [*(one["bin_start"] for one in bins[1:]), 1]
        assert len(bins) == size and np.sum([one["share"] for one in bins]) == pytest.approx(1)
    [caveat] = offline.column("select caveat from findings where finding = 'distinct_ratio_mean'")
    assert caveat.startswith("40 % of the captions are repeats")

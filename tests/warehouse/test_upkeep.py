"""`delete` removes all that was a run's own, and `clean` nothing that a run needs."""

import shutil

import duckdb
import pyarrow.parquet as pq
import pytest

from capscope import api
from support.command import Capscope

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_deleted_runs_captions_are_nowhere(offline):
    own = {"warehouse": offline.warehouse, "executor": "inline"}
    api.import_run(
        {"1": "a dog", "2": "a confidential zebra"}, {"1": ["a dog"], "2": ["a zebra"]}, name="gone", **own
    )
    api.import_run(
        {"1": "a dog"}, {"1": ["a dog"]}, name="kept", **own
    )  # its rows are in the first one's parts
    before = offline.results("kept")
    offline("delete", "gone")
    assert offline.results("kept") == before
    with duckdb.connect(offline.warehouse / "warehouse.duckdb", read_only=True) as published:
        tables = published.sql(
            "select table_name from duckdb_tables() where schema_name = 'parts'"
        ).fetchall()
        stored = [published.sql(f"from parts.{name}").fetchall() for (name,) in tables]
    stored += [pq.read_table(file).to_pylist() for file in offline.warehouse.rglob("*.parquet")]
    assert "a dog" in repr(stored) and "zebra" not in repr(stored)
    assert not [one for one in offline.warehouse.rglob("*") if one.is_file() and b"zebra" in one.read_bytes()]
    assert offline.json("rerun", "kept")["shards"] == []


def test_records_given_in_memory_outlive_clean_and_a_move(offline, tmp_path):
    corpus = {str(number): [f"a dog and {number} cats"] for number in range(5)}
    inputs = {"cider_corpus": corpus, "training_captions": ["a dog"], "executor": "inline"}
    first = api.import_run({"1": "a dog"}, {"1": ["a red dog"]}, warehouse=offline.warehouse, **inputs)
    offline("clean")
    moved = Capscope(shutil.move(offline.warehouse, tmp_path / "moved"))
    assert moved.json("rerun", first.name)["status"] == "complete"
    assert moved.column("select cider from run_scores") == [pytest.approx(first.findings["cider"])]

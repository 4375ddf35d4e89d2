"""Runs of release 0.2: a served model's, and one whose model and analysis were given a key."""

import shutil
from pathlib import Path

import duckdb
import pytest

from support.command import INLINE, Capscope

KEY = "Zq81-hunter2-Zq81"
INPUTS = ["--images", "photos", "--references", "references.json"]


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "format_2" / "keys_and_answers.zip", tmp_path)
    return Capscope(tmp_path / "warehouse")


def holders(folder):
    return {one.name for one in folder.rglob("*") if one.is_file() and KEY.encode() in one.read_bytes()}


def test_no_output_shows_a_stored_secret_and_the_first_write_removes_it(stored, tmp_path):
    assert holders(stored.warehouse) == {"run.json", "warehouse.duckdb"}
    said = [
        stored(*words, cwd=tmp_path)
        for words in (
            ("report", "keyed"),
            ("report", "keyed", "served", "--out", "both.html"),
            ("compare", "keyed", "served", "--format", "json"),
            ("sql", "from runs", "--format", "csv"),
            ("status", "--format", "json"),
        )
    ]
    assert KEY not in "".join(one.stdout + one.stderr for one in said)
    assert holders(tmp_path) == {"run.json", "warehouse.duckdb"}
    before = stored.results("keyed")
    stored("clean")
    assert holders(tmp_path) == set() and stored.results("keyed") == before
    with duckdb.connect(stored.warehouse / "warehouse.duckdb", read_only=True) as published:
        assert KEY not in repr(published.sql("from runs").fetchall())


def test_stored_runs_keep_their_answers_and_captions(stored, tmp_path):
    [endpoint] = stored.column("select request -> 'captioning' ->> 'endpoint' from runs where run = 'served'")
    served = ["--name", "served", "--model", "openai:seer", "--endpoint", endpoint]
    keyed = ["--name", "keyed", "--model", "python:model.py:say", "--model-option", f"api_key={KEY}"]
    keyed += ["--model-option", f'client={{"token": "{KEY}"}}']
    before = stored.rows("from captions order by all")
    assert stored.json("check", *INPUTS, *served, cwd=tmp_path)["counts"]["requests"] == 0
    for flags in (served, keyed):
        assert stored.json("run", *INPUTS, *flags, *INLINE, cwd=tmp_path)["status"] == "complete"
    assert stored.rows("from captions order by all") == before


@pytest.mark.parametrize("damage", [Path.unlink, lambda part: part.write_bytes(part.read_bytes()[:-99])])
def test_a_part_without_a_checksum_is_missed_all_the_same(stored, damage):
    for part in stored.warehouse.glob("parts/outcomes/*/*.parquet"):
        damage(part)
    assert "capscope status" in stored("sql", "select count(*) from captions", status=2).stderr
    assert "capscope rerun served" in stored("status", status=1).stderr

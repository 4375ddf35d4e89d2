"""No command believes a damaged or missing part, and the same run again restores it."""

import random
import shutil
import signal
import subprocess
import sys
import warnings

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from capscope import api
from capscope.cli.main import app
from capscope.warehouse import layout
from capscope.warehouse.catalogue import Catalogue
from capscope.warehouse.connection import connect
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.scope import runs_asked_for
from capscope.warehouse.seals import condition_of
from support.command import Capscope, environment

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SAID = {str(n): [f"a red dog on mat {n}. It sleeps.", f"a cat and {n} cars"] for n in range(6)}
REFERENCES = {image: ["a dog on a mat", "a red car"] for image in SAID}
VIEWS = ["caption_analysis", "image_analysis", "findings", "image_scores", "sentences", "claims", "mentions"]


def flip(part, draws):
    content = bytearray(part.read_bytes())
    content[draws.randrange(len(content))] ^= 1 << draws.randrange(8)
    part.write_bytes(content)


def cut(part, draws):
    part.write_bytes(part.read_bytes()[: draws.randrange(part.stat().st_size)])


def delete(part, draws):
    part.unlink()


def imported(warehouse, name="mine", said=SAID, **options):
    options = {"training_captions": ["a cat and 1 cars"], "shard_size": 3, "executor": "inline"} | options
    return api.import_run(said, REFERENCES, name=name, warehouse=warehouse, **options)


def rows_of(warehouse, run="mine"):
    with connect(Warehouse.open(warehouse), relations=VIEWS) as connection:
        return [connection.sql(f"from {view} where run = '{run}' order by all").fetchall() for view in VIEWS]


def one_part_of_each_table(warehouse):
    tables = Warehouse(warehouse).run_tables("mine").values()
    return [*(min(folder.glob("*/*.parquet")) for folder in sorted(warehouse.glob("parts/*"))), *tables]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    with warnings.catch_warnings(action="ignore"):
        return imported(tmp_path_factory.mktemp("whole") / "warehouse").warehouse


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "warehouse")


@pytest.fixture
def shown(copy, capsys, tmp_path):
    """What a command prints and writes, or None if it refuses."""

    def run(*words):
        (out := tmp_path / "out.csv").write_text("")
        capsys.readouterr()
        try:
            status = app(
                [*(word.format(out=out) for word in words), "--warehouse", str(copy)], standalone_mode=False
            )
        except api.InputError as error:
            assert "is damaged" in str(error) or "is missing" in str(error)
            return None
        return None if status else (capsys.readouterr().out, out.read_text())

    return run


def test_no_command_shows_a_wrong_number(copy, shown):
    quick = [
        ("sql", f"from {view} order by all", "--format", "csv") for view in ("captions", "findings", "runs")
    ]
    quick += [("export", "mine", "--out", "{out}")]
    slow = [("compare", "mine", "mine", "--format", "json"), ("report", "mine", "--out", "{out}")]
    right, draws, parts = (
        {words: shown(*words) for words in quick + slow},
        random.Random(0),
        one_part_of_each_table(copy),
    )
    assert all(right.values()) and len(parts) >= 17
    for part in parts:
        content, chosen = part.read_bytes(), draws.choice([flip, cut, delete])
        for damage in (flip, cut, delete):
            damage(part, draws)
            assert shown("status") is None, (part, damage)
            for words in quick + slow * (damage is chosen):
                assert shown(*words) in (None, right[words]), (part, damage, words)
            part.write_bytes(content)


def test_the_same_run_again_restores_the_same_rows(copy):
    right, draws = rows_of(copy), random.Random(1)
    for number in range(len(one_part_of_each_table(copy))):
        draws.choice([flip, cut, delete])(one_part_of_each_table(copy)[number], draws)
        assert imported(copy).status == "complete"
        assert rows_of(copy) == right, number
    for damage in (flip, cut, delete):
        for part in one_part_of_each_table(copy):
            damage(part, draws)
        imported(copy)
        assert rows_of(copy) == right, damage
        with duckdb.connect(copy / "warehouse.duckdb", read_only=True) as published:
            assert published.sql("from image_analysis order by all").fetchall() == right[1]


@given(st.data())
def test_any_change_of_bytes_is_noticed(whole, tmp_path_factory, data):
    source = min(whole.glob("parts/scores/*/*.parquet"))
    content = bytearray(source.read_bytes())
    start = data.draw(st.integers(0, len(content) - 1))
    for place, mask in enumerate(data.draw(st.lists(st.integers(1, 255), min_size=1, max_size=64)), start):
        content[place % len(content)] ^= mask
    (part := tmp_path_factory.mktemp("part") / source.name).write_bytes(content)
    assert condition_of(source) == "whole" and not Warehouse(whole).is_whole(part)


def test_a_run_under_a_new_name_mends_what_it_shares(copy):
    right = rows_of(copy)
    flip(min(copy.glob("parts/scores/*/*.parquet")), random.Random(2))
    assert any("discarded 1 damaged part" in one for one in imported(copy, "other").warnings)
    assert rows_of(copy) == right
    assert [row[1:] for row in rows_of(copy, "other")[1]] == [row[1:] for row in right[1]]


def test_a_small_run_is_read_and_made_beside_a_damaged_one(copy, shown, monkeypatch):
    theirs = {*copy.glob("parts/outcomes/*/*.parquet")}
    imported(copy, "small", {"0": "a kite"})
    flip(min(theirs), random.Random(3))
    checked = []
    monkeypatch.setattr(layout, "condition_of", lambda part: checked.append(part) or condition_of(part))
    assert "a kite" in shown("sql", "select caption from captions where run = 'small'")[0]
    assert shown("status", "small") and "a kite" in shown("export", "small", "--out", "{out}")[1]
    assert checked and theirs.isdisjoint(checked)
    assert shown("sql", "select count(*) from captions") is None
    assert imported(copy, "third", {"1": "a boat"}).status == "complete"
    with duckdb.connect(copy / "warehouse.duckdb", read_only=True) as published:
        found = published.sql("select run, status from runs order by run").fetchall()
    assert found == [("mine", "partial"), ("small", "complete"), ("third", "complete")]


@pytest.mark.parametrize(
    ("query", "runs"),
    [
        ("select * from captions where run = 'a' and rank = 1", {"a"}),
        ("with own as (from Findings where RUN in ('a', 'b')) from own", {"a", "b"}),
        ("from captions where run = 'a' or rank = 1", None),
        ("from captions where run = 'a' and rank < (select max(rank) from captions)", None),
        ("from captions join runs using (run) where run = 'a'", None),
        ("from captions as one(other, run) where run = 'a'", None),
        ("from captions where run != 'a'", None),
        ("from captions where run = caption", None),
        ("from parts.manifest where run = 'a'", None),
        ("from captions where run = 'a'; from query_table('runs')", None),
        ("select run frm", None),
    ],
)
def test_a_query_is_narrowed_only_where_that_changes_nothing(query, runs):
    assert runs_asked_for(query, Catalogue()) == runs


def test_clean_lets_what_is_left_be_read_and_loses_no_more(copy):
    command, right = Capscope(copy), rows_of(copy)
    part = min(copy.glob("parts/scores/*/*.parquet"))
    part.write_bytes(bytes(one ^ 255 for one in part.read_bytes()))
    assert "capscope rerun mine" in command("status", status=1).stderr
    assert "is now partial" in command("clean").stdout and not part.exists()
    left = command("sql", "select count(spice_all) from image_analysis", "--format", "csv")
    assert left.stdout.split()[-1] == "3" and "not complete: 'mine'" in left.stderr
    assert [one["shard"] for one in command.json("rerun", "mine")["shards"]] == ["spice 1 of 1"]
    assert rows_of(copy) == right


@pytest.mark.parametrize("pattern", ["indexes/*/index/*.npy", "warehouse.duckdb", "inputs/*"])
def test_other_damaged_files_are_made_again(copy, pattern):
    right = rows_of(copy)
    for file in copy.glob(pattern):
        file.chmod(0o644)
        file.write_bytes(
            file.read_bytes()[:128] + b"\1" * (file.stat().st_size - 128) + b"\1" * (pattern == "inputs/*")
        )
    shutil.rmtree(copy / "parts" / "novelty")
    imported(copy)
    assert rows_of(copy) == right
    with duckdb.connect(copy / "warehouse.duckdb", read_only=True) as published:
        assert published.sql("from image_analysis order by all").fetchall() == right[1]


@pytest.mark.parametrize("fault", ["is damaged", "is missing"])
def test_a_run_whose_record_is_lost_keeps_its_rows_and_its_job_restores_it(copy, fault):
    command, right, record = Capscope(copy), rows_of(copy), next(copy.glob("runs/*/run.json"))
    record.write_text(record.read_text().replace('"training_size": 1', '"training_size": 3'))
    if fault == "is missing":
        record.unlink()
    parts, cure = {*copy.glob("parts/*/*/*.parquet")}, f"{fault}: run its job again"
    for words, status in [(["sql", "from runs"], 2), (["status"], 1), (["clean"], 2)]:
        assert cure in command(*words, status=status).stderr
    assert command.column("select count(*) from captions where run = 'another'") == [0]
    assert {*copy.glob("parts/*/*/*.parquet")} == parts
    imported(copy)
    assert rows_of(copy) == right


def test_a_cut_format_file_names_a_cure_that_works(copy):
    command, right = Capscope(copy), rows_of(copy)
    (copy / "format.json").write_text('{"format_v')
    assert "delete that file" in command("status", status=2).stderr
    (copy / "format.json").unlink()
    assert rows_of(copy) == right


KILLED_WHILE_PUBLISHING = """
import os, sys
from capscope import api
from capscope.warehouse import publish
publish._add_rows = lambda *_: os.kill(os.getpid(), 9)
api.import_run({"1": "a dog"}, name="mine", warehouse=sys.argv[1], executor="inline")
"""


def test_a_run_is_complete_only_once_it_is_published(tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_PUBLISHING, tmp_path], env=environment())
    assert killed.returncode == -signal.SIGKILL and list(tmp_path.glob(".*.tmp"))
    command = Capscope(tmp_path)
    assert command.column("select status from runs") == ["partial"]
    assert command.json("rerun", "mine")["status"] == "complete"
    assert not list(tmp_path.rglob(".*.tmp*"))
    with duckdb.connect(tmp_path / "warehouse.duckdb", read_only=True) as published:
        assert published.sql("select status, caption_count from runs").fetchall() == [("complete", 1)]

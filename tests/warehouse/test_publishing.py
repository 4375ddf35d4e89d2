import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from capscope.api import import_run
from capscope.formats.records import Caption
from capscope.tasks.outcomes import captioned
from capscope.warehouse import open_run, parts
from capscope.warehouse.catalogue import Catalogue
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.maintenance import delete_run
from capscope.warehouse.parts import commit, lookup
from capscope.warehouse.publish import publish
from capscope.warehouse.tables import OUTCOMES
from support.records import reopened
from support.tools import require

MARTS = [name for name in Catalogue().views if "." not in name]
READER = """
import duckdb, json, sys
with duckdb.connect(sys.argv[1], read_only=True) as connection:
    rows = {view: connection.sql(f"from {view}").fetchall() for view in sys.argv[2:]}
print(json.dumps([duckdb.__version__, rows], default=str))
"""


def read_by(path, database):
    command = [sys.executable, "-c", READER, database, *MARTS]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(path)})
    version, views = json.loads(printed, parse_float=lambda text: round(float(text), 9))
    return version, {view: sorted(rows, key=repr) for view, rows in views.items()}


def test_every_view_gives_the_same_rows_in_duckdb_1_2(undisturbed, systems):
    old = Path(sys.prefix, "duckdb-1.2")
    require(old.is_dir(), "DuckDB 1.2, which `make test` installs")
    for command in (undisturbed, systems):
        (version, rows), (_, expected) = (
            read_by(one, command.warehouse / "warehouse.duckdb") for one in (old, "")
        )
        assert version.startswith("1.2") and rows["captions"]
        for view in MARTS:
            assert rows[view] == expected[view], view


def stored(warehouse):
    with duckdb.connect(warehouse.database, read_only=True) as connection:
        return {
            name: connection.sql(f"from parts.{name} order by all").fetchall() for name in Catalogue().tables
        }


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_updated_database_equals_a_rebuilt_one(tmp_path):
    warehouse = Warehouse(tmp_path)
    for name, said in [("a", {"1": "a dog"}), ("b", {"1": "a secret"}), ("a", {"1": "a cat", "2": "a cow"})]:
        import_run(said, {"1": ["a dog"]}, name=name, warehouse=tmp_path, executor="inline", replace=True)
    updated = stored(warehouse)
    warehouse.database.unlink()
    warehouse.database.write_bytes(b"no database")
    publish(warehouse)
    assert stored(warehouse) == updated
    assert len(updated["manifest"]) == 3
    delete_run(warehouse, "b")
    assert [row[0] for row in stored(warehouse)["manifest"]] == ["a", "a"]


def test_a_commit_adds_no_item_twice_whatever_became_of_the_index(tmp_path):
    warehouse, other = Warehouse.create(tmp_path / "one"), Warehouse.create(tmp_path / "other")

    def add(target, *items):
        commit(target, OUTCOMES, "imported", [captioned(one, [Caption("a")], 1, 1, None) for one in items])
        return duckdb.read_parquet(list(map(str, target.parts("outcomes", "imported")))).shape[0]

    assert (add(warehouse, "a", "b"), add(warehouse, "b", "c")) == (2, 3)
    add(other, "d")
    shutil.copy(*other.parts("outcomes", "imported"), warehouse.parts_folder("outcomes", "imported"))
    assert add(warehouse, "d") == 4
    index = warehouse.item_index("outcomes", "imported")
    index.write_bytes(b"damaged" * 1000)
    assert add(warehouse, "a", "e") == 5
    for part in warehouse.parts("outcomes", "imported"):
        part.unlink()
    assert add(warehouse, "a") == len(lookup(warehouse, "outcomes", "imported", "abc")) == 1


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_run_in_a_crowded_warehouse_opens_only_its_own_parts(tmp_path, monkeypatch):
    def imported(name, text):
        said = {"1": [text, "a kite. It is red."]}
        return import_run(said, {"1": ["a dog"]}, name=name, warehouse=tmp_path, executor="inline").findings

    imported("other", "a cat")
    monkeypatch.setattr(parts, "MANY_PARTS", 0)
    assert imported("mine", "a dog")["spice"] == 1
    monkeypatch.setattr(open_run, "MANY_PARTS", 0)
    warehouse = Warehouse(tmp_path)
    assert len(Snapshot.take(warehouse, ["mine"]).files_of("scores")) == 1
    reopened(warehouse, "mine")
    whole, own = Snapshot.take(warehouse, ["mine"]), open_run.OpenRun.named(warehouse, "mine")
    assert [len(one.files_of("scores")) for one in (whole, own)] == [2, 1]
    views = ["caption_analysis", "image_analysis", "image_scores", "sentences", "reference_captions"]
    with whole.connect(views) as one, own.connect(*(f"from {view}" for view in views)) as other:
        for view in views:
            rows = [sorted(map(repr, side.sql(f"from {view}").fetchall())) for side in (one, other)]
            assert rows[0] == rows[1] != [], view

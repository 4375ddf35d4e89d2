import os

import pytest

from capscope.warehouse.connection import connect
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.maintenance import clear_orphans, discard_damaged_parts
from capscope.warehouse.run_tables import write_run_table
from capscope.warehouse.runs import RunRecord, load_run
from capscope.warehouse.tables import FIGURES

VALUES = "select value from parts.figures"


@pytest.fixture
def warehouse(tmp_path):
    warehouse = Warehouse.create(tmp_path)
    RunRecord("run", "model", "hash", {}, {}, "0", status="complete").save(warehouse)
    return warehouse


def write(warehouse, *values):
    write_run_table(warehouse, "run", FIGURES, [{"finding": "cider", "value": value} for value in values])
    return warehouse.run_table_versions("run", "figures")


def current(warehouse):
    with connect(warehouse, relations=["parts.figures"]) as connection:
        return [value for (value,) in connection.sql(VALUES).fetchall()]


def test_a_reader_keeps_its_snapshot_while_the_run_moves_on(warehouse):
    write(warehouse, 1)
    with connect(warehouse, relations=["parts.figures"]) as reader:
        write(warehouse)
        assert current(warehouse) == []
        write(warehouse, 2, 3)
        assert current(warehouse) == [2, 3]
        assert reader.sql(VALUES).fetchall() == [(1,)]


def test_superseded_files_do_not_pile_up(warehouse):
    assert write(warehouse, 1) == write(warehouse, 1)
    _, second = write(warehouse, 2)
    os.utime(second, (0, 0))
    assert write(warehouse, 3)[0] == second
    assert clear_orphans(warehouse) > 0
    assert len(warehouse.run_table_versions("run", "figures")) == 1
    assert current(warehouse) == [3]


def test_an_old_version_never_stands_in_for_a_damaged_one(warehouse):
    write(warehouse, 1)
    write(warehouse, 2)[-1].write_bytes(b"cut short")
    assert len(discard_damaged_parts(warehouse)) == 1
    assert current(warehouse) == []


def test_a_damaged_old_version_leaves_the_current_one(warehouse):
    write(warehouse, 1)
    old, new = write(warehouse, 2)
    old.write_bytes(b"cut short")
    discard_damaged_parts(warehouse)
    assert warehouse.run_table_versions("run", "figures") == [new]
    assert current(warehouse) == [2]
    assert load_run(warehouse, "run").status == "complete"

import csv
import io
import json
import subprocess
import sys

import pytest

from capscope.warehouse.layout import Warehouse


@pytest.fixture
def empty(offline):
    Warehouse.create(offline.warehouse)
    return offline


def test_json_is_a_list_of_row_objects(empty):
    query = "select 1 as a, 2.5 as a, 'nan'::double as b, ['x'] as c, null as d"
    assert empty.json("sql", query) == [{"a": 1, "a_1": 2.5, "b": None, "c": ["x"], "d": None}]
    assert empty.json("sql", "select * from findings") == []


def test_text_stays_text(empty):
    query = "select '=1+1' as formula, -1 as number, '[red]' || chr(27) || '[2J</script>' as markup"
    [_, row] = csv.reader(io.StringIO(empty("sql", query, "--format", "csv").stdout))
    assert row[:2] == ["'=1+1", "-1"]
    assert r"[red]\x1b[2J</script>" in empty("sql", query).stdout


def test_a_long_table_says_that_it_was_cut(empty):
    assert "first 1,000 rows" in empty("sql", "from range(1001)").stderr
    assert len(empty.json("sql", "from range(1001)")) == 1001


@pytest.mark.parametrize("query", ["select * from nowhere", "selec 1", " "])
def test_a_bad_query_is_one_line(empty, query):
    assert len(empty("sql", query, status=2).stderr.splitlines()) == 1


def test_a_missing_or_newer_warehouse_is_refused(offline):
    assert "not a warehouse" in offline("sql", "select 1", status=2).stderr
    offline.warehouse.mkdir()
    (offline.warehouse / "format.json").write_text(json.dumps({"format_version": 99}))
    assert "format 99" in offline("status", status=2).stderr


@pytest.mark.parametrize("arguments", [["--help"], ["sql", "from findings"], ["status"]])
def test_reading_commands_import_no_heavy_library(undisturbed, arguments):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "from capscope.cli.main import main; main()",
        *arguments,
    ]
    done = subprocess.run(command, env=undisturbed.environment, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "prefect", "dask", "pyarrow", "numpy"}

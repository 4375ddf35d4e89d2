import re
import shutil
import stat
import tomllib
from pathlib import Path

import duckdb
import pytest

from capscope.warehouse.catalogue import Catalogue
from support.command import Capscope

ROOT = Path(__file__).parents[2]
QUERIES = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "queries.md").read_text(), re.DOTALL)
MARTS = [name for name in Catalogue().views if "." not in name]
CONTRACT = {
    "runs": "run model settings status",
    "captions": "run image_id file_name caption_id rank caption x y w h score",
    "caption_analysis": "run image_id file_name caption_id rank caption x y w h score levenshtein "
    "nearest_training_caption mso_training mso_reference nearest_reference spice spice_delta is_distinct "
    "is_selected",
    "image_analysis": "run image_id caption_count distinct_count spice_all spice_distinct spice_selected",
    "findings": "run finding value published_value",
    "rejected": "run source record reason",
}


@pytest.fixture(scope="module")
def published(undisturbed, tmp_path_factory):
    """The database alone, far from its folder."""
    copy = shutil.copy(
        undisturbed.warehouse / "warehouse.duckdb", tmp_path_factory.mktemp("alone") / "x.duckdb"
    )
    with duckdb.connect(copy, read_only=True) as connection:
        yield connection


def test_the_published_database_is_read_only_and_has_every_row(undisturbed, published):
    assert stat.S_IMODE((undisturbed.warehouse / "warehouse.duckdb").stat().st_mode) == 0o444
    for view in MARTS:
        [count] = undisturbed.column(f"select count(*) from {view}")
        assert len(published.sql(f"select * from {view}").fetchall()) == count


@pytest.mark.parametrize("view", CONTRACT)
def test_the_promised_columns_exist(published, view):
    assert set(CONTRACT[view].split()) <= set(published.table(view).columns)


def test_every_view_and_column_has_a_comment(published, undisturbed):
    for catalogue in ("duckdb_views()", "duckdb_columns()"):
        query = f"select count(*), count(comment) as commented from {catalogue} where not internal"
        [(total, commented)] = published.sql(query).fetchall()
        assert total == commented > 20
        assert undisturbed.json("sql", query)[0]["commented"] >= total - 2  # of published_sources
    query = (
        "select column_name from duckdb_columns() where not internal and table_name != 'published_sources'"
    )
    names = {name for (name,) in published.sql(query).fetchall()}
    glossary = tomllib.loads((ROOT / "sql" / "columns.toml").read_text())
    declared = {column.name for one in Catalogue().declarations.values() for column in one.columns}
    explained = {name for section in glossary.values() for name in section}
    assert names - declared <= explained <= names


def test_the_manual_names_every_view():
    manual = (ROOT / "docs" / "warehouse.md").read_text()
    assert [view for view in MARTS if f"`{view}`" not in manual] == []


def test_the_documented_queries_give_rows(undisturbed):
    assert len(QUERIES) == 10
    for query in QUERIES:
        assert undisturbed.rows(query.replace("'demo'", "'scenes'")), query


def test_the_folder_can_be_moved(undisturbed, tmp_path):
    moved = tmp_path / "it's [moved] *here" / "run=x"
    shutil.copytree(undisturbed.warehouse, moved)
    assert Capscope(moved).results() == undisturbed.results()

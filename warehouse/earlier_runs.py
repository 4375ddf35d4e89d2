"""Keeping a run whose imported file has changed, so that no captions are lost to a reused name."""

import re
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from capscope.warehouse.connection import read_parquet
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.parts import write_sealed
from capscope.warehouse.runs import RunRecord, find_run
from capscope.warehouse.syntax import cursor

EARLIER = re.compile(r"\.earlier-\d+$")


def keep_earlier(warehouse: Warehouse, record: RunRecord) -> str:
    """Copy the run under a free name, and return that. The two share their parts."""
    names = (f"{record.run}.earlier-{number}" for number in count(1))
    name = next(one for one in names if not find_run(warehouse, one))
    shutil.rmtree(warehouse.run_folder(name), ignore_errors=True)  # what an interrupted copy left
    for file in warehouse.run_tables(record.run).values():
        rows = pq.read_table(file)
        renamed = rows.set_column(rows.column_names.index("run"), "run", pa.repeat(name, rows.num_rows))
        write_sealed(renamed, warehouse.run_folder(name) / file.name)
    # As another model it is refused a rerun, which would read the changed file.
    replace(record, run=name, model=f"{record.model} (as it was before)").save(warehouse)
    return name


def discard_earlier(warehouse: Warehouse, name: str) -> None:
    with warehouse.lock("publish"):
        shutil.rmtree(warehouse.run_folder(name))


def changes_between(before: Path, after: Path) -> tuple[int, int, int]:
    """Of two manifests of an import: the images of the first, those with other captions, and those gone."""
    query = (
        "select count(*), count(*) filter (new.outcome_item != old.outcome_item), "
        f"count(*) filter (new.image_id is null) from {read_parquet([before])} as old "
        f"left join {read_parquet([after])} as new using (image_id)"
    )
    with cursor() as connection:
        return connection.sql(query).fetchall()[0]

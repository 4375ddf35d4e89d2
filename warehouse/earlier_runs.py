"""Keeping a run whose imported file has changed, so that no captions are lost to a reused name."""

import re
import shutil
from dataclasses import replace
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq

from capscope.warehouse.layout import Warehouse
from capscope.warehouse.parts import write_sealed
from capscope.warehouse.runs import RunRecord, find_run
from capscope.warehouse.tables import MANIFEST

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


def outcome_items(warehouse: Warehouse, run: str) -> dict[str, str]:
    """By image. For an import, an item is the hash of the image's captions."""
    if not (file := warehouse.run_tables(run).get(MANIFEST.name)):
        return {}
    return dict(
        zip(*pq.read_table(file, columns=["image_id", "outcome_item"]).to_pydict().values(), strict=True)
    )

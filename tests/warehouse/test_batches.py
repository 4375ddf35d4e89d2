import shutil

from capscope.warehouse import batches
from capscope.warehouse.layout import Warehouse
from capscope.warehouse.runs import load_runs
from capscope.warehouse.views import read_sql


def test_batches_give_the_rows_of_the_whole_run(tmp_path, request, monkeypatch):
    """The stored warehouse has a mirrored run, which is the one kind with two bases in one table."""
    shutil.unpack_archive(request.config.rootpath / "tests/compatibility/format_1/warehouse.zip", tmp_path)
    warehouse = Warehouse.open(tmp_path)
    [record] = load_runs(warehouse)
    queries = read_sql("queries/image_terms"), "select count(*) from parts.manifest"
    whole, one = batches.query_in_batches(warehouse, record.run, *queries)
    monkeypatch.setattr(batches, "CAPTIONS_PER_BATCH", 1)
    pieces, several = batches.query_in_batches(warehouse, record.run, *queries)

    assert len(one) == 1 < len(several)
    assert whole["tuple_change"].null_count == 0
    assert pieces.sort_by("image_id") == whole.sort_by("image_id")

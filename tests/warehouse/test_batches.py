import shutil

from capscope.warehouse import open_run
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.layout import Warehouse


def test_batches_give_the_rows_of_the_whole_run(tmp_path, request, monkeypatch):
    """The stored warehouse has a mirrored run, which is the one kind with two bases in one table."""
    shutil.unpack_archive(request.config.rootpath / "tests/compatibility/format_1/warehouse.zip", tmp_path)
    run = Snapshot.take(Warehouse.open(tmp_path))
    queries = (
        "from image_analysis left join mirror_images using (run, image_id)",
        "select count(*) from parts.manifest",
    )
    whole, one = open_run.OpenRun(run).in_batches(*queries)
    monkeypatch.setattr(open_run, "CAPTIONS_PER_BATCH", 1)
    pieces, several = open_run.OpenRun(run).in_batches(*queries)

    assert len(one) == 1 < len(several)
    assert whole["tuple_change"].null_count == 0
    assert pieces.sort_by("image_id") == whole.sort_by("image_id")

"""Exports that meet the user's own files, and what a sample has beside its photo and caption."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from capscope.base.errors import InputError
from support.training_sets import FAULTS, caption, loaded, photo, tar_files, versions, write_tar

CUT, WHOLE = FAULTS[3][1], "A horse stands on a hill."


def cleaned(cleaning, source, **options):
    cleaning.imported(source, **options)
    cleaning.curated("noisy", trim=True)


def test_an_export_that_has_become_a_source_is_not_written_over(clean, shards, tmp_path):
    for form in ("webdataset", "sidecar"):
        clean.exported(form, shard_size=6)
    shutil.rmtree(shards)
    before = versions(tmp_path / "webdataset")
    with pytest.raises(InputError, match="holds the run's photos"):
        clean.exported("webdataset", images=tmp_path / "webdataset", shard_size=4, overwrite=True)
    assert versions(tmp_path / "webdataset") == before
    before = versions(tmp_path / "sidecar")
    clean.imported(tmp_path / "sidecar", "copy")
    clean.curated("copy", keep="image_id = '00001'", replace=True)
    clean.exported("sidecar")
    assert versions(tmp_path / "sidecar") == before


def test_a_file_of_results_replaces_no_input_and_no_other_runs_bundle(cleaning, tmp_path):
    pq.write_table(pa.table({"jpg": [photo(1)], "caption": [caption(1)]}), table := tmp_path / "set.parquet")
    cleaning.imported(table, "table")
    cleaned(cleaning, {"1": CUT})
    cleaning.exported("bundle", bundle := tmp_path / "a.bundle", "table")
    for file in (table, tmp_path / "noisy.json", bundle):
        before = file.read_bytes()
        assert "--overwrite" in cleaning("export", "clean", "--out", file, status=2).stderr
        assert file.read_bytes() == before
    cleaning.exported("bundle", bundle, "table")
    cleaning.exported("coco", tmp_path / "noisy.json", overwrite=True)
    assert WHOLE in (tmp_path / "noisy.json").read_text()


def test_only_the_field_that_held_the_caption_changes_and_a_mask_stays(cleaning, tmp_path):
    fields = {"caption": "alt text", "long_caption": CUT, "text": "STOP", "title": CUT}
    files = {"3.jpg": photo(3), "3.seg.png": photo(9, "PNG"), "3.json": json.dumps(fields).encode()}
    write_tar(tmp_path / "0.tar", files)
    cleaned(cleaning, tmp_path / "0.tar", columns={"caption": "long_caption"})
    cleaning.exported("webdataset")
    written = tar_files(tmp_path / "webdataset" / "0.tar")
    assert json.loads(written["3.json"]) == fields | {"long_caption": WHOLE}
    assert (written["3.seg.png"], written["3.txt"]) == (files["3.seg.png"], WHOLE.encode())
    assert "no place for the samples' .seg.png" in cleaning.exported("imagefolder").warnings[0]


def test_the_files_beside_a_photo_go_with_it(cleaning, tmp_path):
    files = {
        "3.jpg": photo(3),
        "3.txt": CUT.encode(),
        "3.cls": b"7",
        "3.json": b'{"caption": "alt", "text": "STOP"}',
    }
    (folder := tmp_path / "set").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    cleaned(cleaning, folder)
    cleaning.exported("webdataset", tmp_path / "one.tar")
    assert tar_files(tmp_path / "one.tar") == files | {"3.txt": WHOLE.encode()}


def test_a_tables_rows_keep_their_columns(cleaning, tmp_path):
    import datasets

    row = {
        "text": CUT,
        "objects": {"bbox": [[1.5, 2.0]]},
        "tags": ["a", "b"],
        "score": 0.5,
        "story": "x" * 2000,
    }
    (folder := tmp_path / "set").mkdir()
    (folder / "dog training.jpg").write_bytes(photo(3))
    (folder / "metadata.jsonl").write_text(json.dumps({"file_name": "dog training.jpg"} | row))
    cleaned(cleaning, folder, columns={"caption": "text"})
    cleaning.exported("imagefolder", folder, overwrite=True)
    assert sorted(file.name for file in folder.iterdir()) == ["dog training.jpg", "metadata.jsonl"]
    assert json.loads((folder / "metadata.jsonl").read_text()) == {"file_name": "dog training.jpg"} | row | {
        "text": WHOLE
    }
    (folder / "metadata.jsonl").rename(folder / "metadata.csv")
    with pytest.raises(InputError, match="one file of metadata"):
        cleaning.exported("imagefolder", folder, overwrite=True)

    images = {
        "image": {"bytes": photo(3, "PNG"), "path": None},
        "depth": {"bytes": photo(9, "PNG"), "path": None},
    }
    table = datasets.Dataset.from_list([images | row]).cast_column("image", datasets.Image())
    table.cast_column("depth", datasets.Image()).to_parquet(tmp_path / "set.parquet")
    cleaned(cleaning, tmp_path / "set.parquet", columns={"caption": "text"}, replace=True)
    cleaning.exported("parquet")
    [read] = datasets.load_dataset(
        "parquet", data_dir=str(tmp_path / "parquet"), cache_dir=str(tmp_path / "c")
    )["train"]
    assert (read.pop("image").width, read.pop("depth").width, read) == (13, 19, row | {"text": WHOLE})
    cleaning.exported("webdataset")
    assert sorted(tar_files(tmp_path / "webdataset" / "00000.tar")) == [
        "0.depth.png",
        "0.json",
        "0.png",
        "0.txt",
    ]
    assert loaded(tmp_path / "webdataset", "webdataset", None) == {3: WHOLE}


@pytest.mark.parametrize("suffix", [".txt", ".caption", ".jpg.txt"])
def test_photos_stay_where_they_are_and_their_own_texts_are_mended(cleaning, tmp_path, suffix):
    (folder := tmp_path / "set").mkdir()
    stems = ["what?", "shot 10:30", "Cat", "cat"]
    for number, stem in enumerate(stems):
        (folder / f"{stem}.jpg").write_bytes(photo(number))
        (folder / f"{stem}{suffix}").write_text(f"A dog of {number} rests. It is next to the")
    cleaned(cleaning, folder)
    with pytest.raises(InputError, match="4 files"):
        cleaning.exported("sidecar", folder)
    assert cleaning.exported("sidecar", folder, overwrite=True).warnings == []
    assert sorted(file.stem for file in folder.glob("*.jpg")) == sorted(stems)
    assert [(folder / f"{stem}{suffix}").read_text() for stem in stems] == [
        f"A dog of {n} rests." for n in range(4)
    ]

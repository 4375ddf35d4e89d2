"""`export` of data sets, read back by the trainers' libraries."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from capscope.api import RunFailedError
from capscope.base.errors import InputError
from support.training_sets import (
    caption,
    clean_captions,
    loaded,
    noisy_caption,
    photo,
    sample,
    tar_files,
    versions,
    write_shards,
    write_sidecars,
    write_tar,
)

FORMATS = ["sidecar", "imagefolder", "webdataset", "parquet"]


def table(folder):
    rows = [
        {"image": {"bytes": photo(n), "path": "../a.jpg"}, "image_id": f"p.{n}", "text": noisy_caption(n)}
        for n in range(24)
    ]
    pq.write_table(pa.Table.from_pylist(rows), folder.with_suffix(".parquet"), row_group_size=5)
    return folder.with_suffix(".parquet")


def named_as_splits(folder):
    folder.mkdir()
    for number in range(24):
        name = f"{('', 'val2014/', 'train/more/')[number % 3]}COCO_val2014_{number:012}"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.jpg").write_bytes(photo(number))
        (folder / f"{name}.txt").write_text(noisy_caption(number))
    return folder


def unsorted(folder):
    files = {name: one for number in range(24) for name, one in sample(number).items()}
    write_tar(folder / "0.tar.gz", dict(sorted(files.items(), key=lambda pair: pair[0][::-1])))
    return folder


SOURCES = {
    "shards": write_shards,
    "keys that restart": lambda folder: write_shards(folder, restarting=True),
    "gzipped and unsorted": unsorted,
    "sidecars": write_sidecars,
    "COCO's names": named_as_splits,
    "parquet": table,
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_caption_has_its_photo_in_every_format(cleaning, tmp_path, source):
    cleaning.imported(SOURCES[source](tmp_path / "set"))
    cleaning.curated("noisy", trim=True)
    for form in FORMATS:
        assert cleaning.exported(form).photo_count == 21
        assert loaded(tmp_path / form, form, tmp_path / "cache") == clean_captions(), form
    cleaning.exported("webdataset", tmp_path / "small", shard_size=4)
    assert len(list((tmp_path / "small").iterdir())) == 6
    assert loaded(tmp_path / "small", "webdataset", None) == clean_captions()
    assert {file.read_bytes() for file in (tmp_path / "sidecar").rglob("*.jpg")} == set(
        map(photo, clean_captions())
    )
    assert not list(tmp_path.glob("*.jpg"))


def test_a_sample_keeps_its_key_its_bytes_and_its_other_files(clean, tmp_path):
    import datasets

    for form in FORMATS:
        clean.exported(form)
    written = tar_files(tmp_path / "webdataset" / "00.tar")
    mended = json.loads(sample(3)["00003.json"]) | {"caption": clean_captions()[3]}
    expected = {name: one for number in range(6) for name, one in sample(number).items()}
    expected |= {"00003.txt": clean_captions()[3].encode(), "00003.json": json.dumps(mended).encode()}
    assert written == expected
    assert {name: (tmp_path / "sidecar" / name).read_bytes() for name in expected} == expected
    for form in ("imagefolder", "parquet"):
        row = datasets.load_dataset(form, data_dir=str(tmp_path / form), cache_dir=str(tmp_path / "c"))[
            "train"
        ][3]
        assert (row["url"], row["size"], row["source_run"]) == ("https://example.com/3", 1.5, "noisy")
        assert json.loads(row["json"]) == mended and "caption" not in row
    rows = datasets.load_dataset(
        "webdataset", data_dir=str(tmp_path / "webdataset"), cache_dir=str(tmp_path / "c")
    )
    assert {row["jpg"].width - 10: row["txt"] for row in rows["train"]} == clean_captions()
    for form in FORMATS:
        clean.imported(tmp_path / form, form)
        assert clean.captions(form) == clean.captions("clean")
        assert clean.column("select count(image_hash) from image_analysis where run = ?", form) == [21]


@pytest.mark.parametrize("form", FORMATS)
def test_a_later_export_writes_what_has_changed_and_removes_only_its_own(clean, shards, tmp_path, form):
    out = tmp_path / form
    clean.exported(form)
    before = versions(out)
    assert (clean.exported(form).written_count, versions(out)) == (0, before)
    (shards / "03.tar").unlink()
    write_tar(shards / "02.tar", sample(13) | {"00013.txt": b"A new caption."})
    (out / "README.md").write_text("mine")
    clean.imported(shards)
    clean.curated("noisy", trim=True)
    assert clean.exported(form).written_count == 1
    expected = {number: text for number, text in clean_captions().items() if number < 12} | {
        13: "A new caption."
    }
    assert loaded(out, form, tmp_path / "cache") == expected
    first = min(before)
    assert versions(out)[first] == before[first] and (out / "README.md").exists()
    first.unlink()
    assert (clean.exported(form).written_count, first.exists()) == (1, True)


def test_a_users_captions_are_never_overwritten_unless_told(cleaning, tmp_path):
    cleaning.imported(folder := write_sidecars(tmp_path / "set"))
    cleaning.curated("noisy", trim=True)
    before = versions(folder)
    refused = cleaning("export", "clean", "--format", "SIDECAR", "--out", folder, status=2).stderr
    assert "2 files" in refused and "odd/00003.txt" in refused and "--overwrite" in refused
    assert versions(folder) == before
    warned = cleaning("export", "clean", "--format", "sidecar", "--out", folder, "--overwrite").stderr
    assert "also has 3 photos that this run lacks" in warned
    changed = {file.name for file, version in versions(folder).items() if before.get(file) != version}
    assert changed == {"00003.txt", "00016.txt"}
    (folder / "odd/00003.txt").write_text("My own words.")
    with pytest.raises(InputError, match=r"1 file .* such as odd/00003\.txt"):
        cleaning.exported("sidecar", folder)
    cleaning.curated("noisy", keep="image_id = '00000'", replace=True)
    cleaning.exported("sidecar", folder)
    assert (len(list(folder.rglob("*.jpg"))), (folder / "odd/00003.txt").read_text()) == (24, "My own words.")
    assert (folder / "even/00016.txt").exists()


@pytest.mark.parametrize(
    ("form", "name"), [("imagefolder", "metadata.jsonl"), ("webdataset", "01.tar"), ("sidecar", "00001.jpg")]
)
def test_somebody_elses_file_stops_an_export_before_it_writes(clean, tmp_path, form, name):
    (out := tmp_path / form).mkdir()
    (out / name).write_text("theirs")
    with pytest.raises(InputError, match=f"such as {name}"):
        clean.exported(form)
    assert [file.name for file in out.iterdir()] == [name]
    clean.exported(form, overwrite=True)
    assert loaded(out, form, tmp_path / "cache") == clean_captions()


def test_a_place_that_will_not_do_is_refused_by_name(clean, shards, tmp_path):
    (tmp_path / "file").touch()
    for form in [*FORMATS, "bundle", "csv"]:
        with pytest.raises(InputError, match=r"--out .*file/below.* cannot be written"):
            clean.exported(form, tmp_path / "file" / "below")
    with pytest.raises(InputError, match=r"00\.tar holds the run's photos"):
        clean.exported("webdataset", shards, overwrite=True)
    clean.imported({"00001": caption(1)}, "bare")
    with pytest.raises(InputError, match="has no photos: name their place with --images"):
        clean.exported("sidecar", run="bare")
    shutil.move(shards, moved := tmp_path / "moved")
    with pytest.raises(InputError, match="photos are gone"):
        clean.exported("webdataset")
    for run, count in {"bare": 1, "clean": 21}.items():
        assert clean.exported("webdataset", tmp_path / f"{run}.tar", run, images=moved).photo_count == count
    assert tar_files(tmp_path / "bare.tar")["00001.jpg"] == photo(1)


def test_a_photo_that_has_changed_gets_no_other_photos_caption(clean, shards, tmp_path):
    whole = (shards / "00.tar").read_bytes()
    (shards / "00.tar").write_bytes(whole.replace(photo(1), photo(1)[:-9] + b"1234567\xff\xd9")[:-8000])
    done = clean("export", "clean", "--format", "webdataset", "--out", tmp_path / "out", status=1)
    assert "Left out 00001" in done.stderr and "Left out 00005" in done.stderr
    assert loaded(tmp_path / "out", "webdataset", None).keys() == clean_captions().keys() - {1, 5}
    (shards / "00.tar").unlink()
    with pytest.raises(RunFailedError, match=r"1 shard of 1 failed.*00\.tar"):
        clean.exported("webdataset", tmp_path / "out")
    (shards / "00.tar").write_bytes(whole)
    assert clean.exported("webdataset", tmp_path / "out").written_count == 1
    assert loaded(tmp_path / "out", "webdataset", None) == clean_captions()

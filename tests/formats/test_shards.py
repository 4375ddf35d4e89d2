"""WebDataset and Parquet as sources of photos, references and corpora."""

import gzip
import io
import json
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import load_dataset
from capscope.formats.errors import InputError
from capscope.formats.images import image_size
from support.rows import RIGHT, SAID, TRUTH, photo, read, rows, truth_of

WIDTHS = {key: int(key) for key in SAID}


def jpeg(key):
    file = io.BytesIO()
    Image.new("RGB", (int(key), 8)).save(file, "JPEG")
    return file.getvalue()


def tar(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as shard:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            shard.addfile(member, io.BytesIO(content))
    return file.getvalue()


def sample(key):
    fields = json.dumps({"caption": SAID[key], "key": key, "site": f"s{key}"})
    return {f"{key}.jpg": jpeg(key), f"{key}.txt": SAID[key].encode(), f"{key}.json": fields.encode()}


def widths(entries):
    return {entry.image_id: image_size(entry.path)[0] for entry in entries}


MEMBERS = sample("11") | sample("52") | sample("93")
LAYOUTS = {
    "0.tar": {"0.tar": tar(MEMBERS)},
    "0.tar.gz": {"0.tar.gz": gzip.compress(tar(MEMBERS))},
    "mixed.tar": {"mixed.tar": tar({f"./a/{n}": MEMBERS[n] for n in sorted(MEMBERS, key=lambda n: n[-2:])})},
    "json.tar": {"json.tar": tar({name: one for name, one in MEMBERS.items() if "txt" not in name})},
    "unpacked": {f"unpacked/{name}": one for name, one in MEMBERS.items()},
    "both": {f"both/0/{name}": one for name, one in MEMBERS.items()} | {"both/0.tar": tar(MEMBERS)},
    "shards": {f"shards/{key}.tar": tar(sample(key)) for key in SAID}
    | {"shards/11_stats.json": {"count": 1}},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_shard_gives_its_photos_and_each_caption_once(write, tmp_path, name):
    for file, content in LAYOUTS[name].items():
        write(file, content)
    dataset = load_dataset(tmp_path / name, tmp_path / name)
    assert (truth_of(dataset.images), widths(dataset.images)) == (RIGHT, WIDTHS)
    assert (dataset.images[0].metadata["site"], dataset.warnings, dataset.rejected) == ("s11", [], [])
    assert list(read_corpus(tmp_path / name)) == list(SAID.values())


def test_photos_are_unpacked_once_and_again_if_one_is_lost(write):
    path = write("0.tar", tar({"7.jpg": jpeg(7), "../../8.jpg": jpeg(8), "/tmp/9.jpg": jpeg(9)}))
    first = load_dataset(path, None).images
    assert (widths(first), len({entry.path.parent for entry in first})) == ({"7": 7, "9": 9}, 1)
    written = first[0].path.stat().st_mtime_ns
    assert load_dataset(path, None).images[0].path.stat().st_mtime_ns == written
    first[1].path.unlink()
    assert widths(load_dataset(path, None).images) == {"7": 7, "9": 9}


@pytest.mark.parametrize("size", [100, 700, 1536, 2560])
def test_a_shard_that_is_cut_short_is_refused(write, size):
    path = write("0.tar", tar(MEMBERS)[:size])
    for images, references in [(path, None), (None, path)]:
        with pytest.raises(InputError, match="cut short"):
            load_dataset(images, references)


def test_a_bad_member_costs_only_itself(write):
    dataset = load_dataset(None, write("0.tar", tar(MEMBERS | {"52.json": b"{"})))
    assert (truth_of(dataset.images), [one.record for one in dataset.rejected]) == (RIGHT, ["52.json"])


TABLES = {
    "pairs": rows(
        lambda _, key: {"image": {"bytes": jpeg(key), "path": f"{key}.jpg"}, "caption": TRUTH[key]}
    ),
    "no path": rows(
        lambda _, key: {"id": key, "image": {"bytes": jpeg(key), "path": None}, "text": TRUTH[key]}
    ),
    "one path": rows(
        lambda _, key: {
            "img_id": key,
            "image": {"bytes": jpeg(key), "path": "a.jpg"},
            "sentences": TRUTH[key],
        }
    ),
    "bytes, a row to a caption": [{"key": k, "jpg": jpeg(k), "caption": t} for k in TRUTH for t in TRUTH[k]],
    "lmms-lab": rows(
        lambda n, key: {"id": n, "file_name": photo(key), "image": {"bytes": jpeg(key)}, "answer": TRUTH[key]}
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_parquet_gives_its_photos(write, tmp_path, name):
    pq.write_table(pa.Table.from_pylist(TABLES[name]), path := tmp_path / "data.parquet")
    dataset = load_dataset(path, path)
    assert (truth_of(dataset.images), widths(dataset.images)) == (TRUTH, WIDTHS)
    assert list(read_corpus(path)) == [text for texts in TRUTH.values() for text in texts]
    assert widths(image.entry for image in read(write("p.json", SAID), None, path)[1].values()) == WIDTHS


def test_photos_without_names_go_by_their_rows(tmp_path):
    table = pa.Table.from_pylist(rows(lambda _, key: {"image": {"bytes": jpeg(key)}, "caption": SAID[key]}))
    for name in "ab":
        pq.write_table(table, tmp_path / f"{name}.parquet")
    assert widths(load_dataset(tmp_path / "a.parquet", tmp_path / "a.parquet").images) == {
        "0": 11,
        "1": 52,
        "2": 93,
    }
    assert widths(load_dataset(tmp_path, tmp_path).images)["b-1"] == 52

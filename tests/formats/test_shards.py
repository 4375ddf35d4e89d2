"""WebDataset and Parquet as sources of photos, references and corpora."""

import gzip
import io
import json
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from capscope.base.errors import InputError
from capscope.base.storage import hash_input
from capscope.base.typed_paths import named_paths
from capscope.formats.corpora import read_corpus
from capscope.formats.datasets import load_dataset
from capscope.formats.images import image_size
from support.rows import RIGHT, SAID, TRUTH, lines, photo, read, rows, said, truth_of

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
DOTTED = {
    name.replace(".txt", ".en.txt").replace(".json", ".meta.json"): one for name, one in MEMBERS.items()
}
LAYOUTS = {
    "0.tar": {"0.tar": tar(MEMBERS)},
    "0.tar.gz": {"0.tar.gz": gzip.compress(tar(MEMBERS))},
    "mixed.tar": {"mixed.tar": tar({f"./a/{n}": MEMBERS[n] for n in sorted(MEMBERS, key=lambda n: n[-2:])})},
    "json.tar": {"json.tar": tar({name: one for name, one in MEMBERS.items() if "txt" not in name})},
    "dots.tar": {"dots.tar": tar(DOTTED)},
    "dots": {f"dots/{name}": one for name, one in DOTTED.items()},
    "photo.tar": {"photo.tar": tar({name.replace(".jpg", ".rgb.jpg"): one for name, one in MEMBERS.items()})},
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


@pytest.mark.parametrize("name", ["0.tar", "0.tar.gz"])
def test_photos_are_read_in_place_and_follow_their_shard(write, tmp_path, monkeypatch, name):
    monkeypatch.setenv("CAPSCOPE_CACHE", str(cache := tmp_path / "cache"))
    packed = gzip.compress if name.endswith(".gz") else bytes
    path = write(name, packed(tar({"7.jpg": jpeg(7), "../../8.jpg": jpeg(8), "/tmp/9.jpg": jpeg(9)})))
    assert widths(reversed(load_dataset(path, None).images)) == {"7": 7, "9": 9}
    assert not any(jpeg(7) in file.read_bytes() for file in cache.rglob("*") if file.is_file())
    write(name, packed(tar({"9.jpg": jpeg(19), "7.jpg": jpeg(17), "1.jpg": jpeg(1)})))
    assert widths(load_dataset(path, None).images) == {"7": 17, "9": 19, "1": 1}


@pytest.mark.parametrize("size", [100, 700, 1536])
def test_a_shard_without_a_whole_sample_is_refused(write, size):
    path = write("0.tar", tar(MEMBERS)[:size])
    for images, references in [(path, None), (None, path)]:
        with pytest.raises(InputError, match="cut short"):
            load_dataset(images, references)


def start_of(name):
    return tarfile.open(fileobj=io.BytesIO(tar(MEMBERS))).getmember(name).offset


def overwritten(start, filling):
    return tar(MEMBERS)[:start] + filling + tar(MEMBERS)[start + len(filling) :]


DAMAGED = {
    "cut in a photo": (tar(MEMBERS)[: start_of("93.jpg") + 700], "93"),
    "cut before a text": (tar(MEMBERS)[: start_of("93.txt")], "93"),
    "a photo's header": (overwritten(start_of("52.jpg") + 20, b"rubbish"), "52"),
    "a text's header": (overwritten(start_of("52.txt"), b"\xff" * 512), "52"),
    "the first header": (overwritten(0, bytes(512)), "11"),
    "zeros for a file": (overwritten(start_of("52.txt"), bytes(1024)), "52"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_costs_only_its_sample_and_names_it(write, name):
    content, lost = DAMAGED[name]
    dataset = load_dataset(path := write("0.tar", content), path)
    assert truth_of(dataset.images) == {key: texts for key, texts in RIGHT.items() if key != lost}
    assert widths(dataset.images) == {key: width for key, width in WIDTHS.items() if key != lost}
    assert [one.record.split()[0] for one in dataset.rejected] == ["sample", "bytes"]
    assert dataset.rejected[0].record == f"sample {lost}"


def test_a_cut_between_samples_is_named_and_joined_shards_are_whole(write):
    dataset = load_dataset(None, write("0.tar", tar(MEMBERS)[: start_of("93.jpg")]))
    assert list(truth_of(dataset.images)) == ["11", "52"]
    assert ["cut short after sample 52" in one.reason for one in dataset.rejected] == [True]
    dataset = load_dataset(None, write("1.tar", b"".join(tar(sample(key)) for key in SAID)))
    assert (truth_of(dataset.images), dataset.rejected) == (RIGHT, [])


def test_a_gzipped_shard_that_is_cut_short_keeps_its_first_samples(write):
    members = {
        name: one for key in range(1, 400) for name, one in [(f"{key}.jpg", jpeg(key)), (f"{key}.txt", b"A")]
    }
    packed = gzip.compress(tar(members))
    dataset = load_dataset(path := write("0.tar.gz", packed[: len(packed) // 2]), path)
    assert 100 < len(dataset.images) < 300 and "cut short" in dataset.rejected[-1].reason
    assert all(int(key) == width for key, width in widths(dataset.images).items())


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
    "a list of one": rows(
        lambda _, key: {
            "images": [{"bytes": jpeg(key), "path": f"{key}.jpg"}],
            "messages": [{"role": "assistant", "content": text} for text in TRUTH[key]],
        }
    ),
    "a list of bytes": rows(lambda _, key: {"id": key, "images": [jpeg(key)], "captions": TRUTH[key]}),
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


def test_a_key_keeps_the_dots_that_its_photo_and_text_share(write):
    members = {f"a.{key}.jpg": jpeg(key) for key in SAID} | {
        f"a.{k}.txt": t.encode() for k, t in SAID.items()
    }
    dataset = load_dataset(path := write("0.tar", tar(members)), path)
    assert truth_of(dataset.images) == {f"a.{key}": texts for key, texts in RIGHT.items()}


def test_of_a_samples_several_texts_the_prompt_is_no_caption(write):
    members = {"11.jpg": jpeg(11), "11.prompt.txt": b"Describe it.", "11.long.txt": SAID["11"].encode()}
    assert truth_of(load_dataset(None, write("0.tar", tar(members))).images) == {"11": RIGHT["11"]}


def restarting(key, *kinds):
    return {name.replace(key, "0"): one for name, one in sample(key).items() if name.endswith(kinds)}


def unpacked(*kinds):
    return {f"{key}/{name}": one for key in SAID for name, one in restarting(key, *kinds).items()}


def table(key):
    pq.write_table(pa.table({"id": [0], "jpg": [jpeg(key)], "caption": [SAID[key]]}), file := io.BytesIO())
    return file.getvalue()


RESTARTING = {
    "tars": {f"{key}.tar": tar(restarting(key, "jpg", "txt", "json")) for key in SAID},
    "gzipped": {f"{key}.tar.gz": gzip.compress(tar(restarting(key, "jpg", "txt"))) for key in SAID},
    "folders in a tar": {"0.tar": tar(unpacked("jpg", "txt"))},
    "unpacked": unpacked("jpg", "txt", "json"),
    "sidecars": unpacked("jpg", "txt"),
    "parquet": {f"{key}.parquet": table(key) for key in SAID},
}


@pytest.mark.parametrize("name", RESTARTING)
def test_keys_that_restart_are_told_apart_by_their_shard(write, tmp_path, name):
    for file, content in RESTARTING[name].items():
        write(f"set/{file}", content)
    dataset, ids = load_dataset(tmp_path / "set", tmp_path / "set"), {key: f"{key}/0" for key in SAID}
    assert truth_of(dataset.images) == {ids[key]: RIGHT[key] for key in SAID}
    assert widths(dataset.images) == {ids[key]: WIDTHS[key] for key in SAID}
    for suffix in ("", ".jpg"):
        predictions = write("p.json", {ids[key] + suffix: SAID[key] for key in SAID})
        assert said(predictions, dataset) == truth_of(dataset.images)
    assert said(tmp_path / "set", dataset) == truth_of(dataset.images)
    with pytest.raises(InputError, match=r"could be '11/0\.jpg' or '52/0\.jpg'"):
        read(write("p.json", {"0": "Whose?"}), dataset)


def test_photos_alone_are_told_apart_too(write, tmp_path):
    for file, content in RESTARTING["tars"].items():
        write(f"set/{file}", content)
    assert widths(load_dataset(tmp_path / "set", None).images) == {"11/0": 11, "52/0": 52, "93/0": 93}


def test_a_key_twice_in_one_shard_is_refused(write):
    joined = tar(restarting("11", "txt"))[:1024] + tar(restarting("52", "txt"))
    with pytest.raises(InputError, match=r"two of its files are named '0\.txt'"):
        load_dataset(None, write("0.tar", joined))


@pytest.mark.parametrize("pattern", ["{00..02}.tar", "0{0,1,2}.tar", "0*.tar"])
def test_a_pattern_stands_for_its_shards(write, tmp_path, pattern):
    for number, key in enumerate(SAID):
        write(f"{number:02}.tar", tar(sample(key)))
    before = hash_input(path := tmp_path / pattern)
    write("10.tar", tar(restarting("11", "jpg", "txt")))
    dataset = load_dataset(path, path)
    assert (truth_of(dataset.images), widths(dataset.images), said(path)) == (RIGHT, WIDTHS, RIGHT)
    assert (list(read_corpus(path)), hash_input(path)) == (list(SAID.values()), before)
    assert [one.name for one in named_paths(str(path))] == ["00.tar", "01.tar", "02.tar"]
    write("02.tar", tar(sample("11")))
    assert hash_input(path) != before


def test_a_pattern_of_tables_keeps_their_ids_and_a_missing_file_is_named(write, tmp_path):
    for number, key in enumerate(SAID):
        write(f"part{number}.jsonl", lines([{"id": key, "caption": SAID[key]}] * 2))
    assert said(tmp_path / "part{0..2}.jsonl") == {key: texts * 2 for key, texts in RIGHT.items()}
    for load in (
        read,
        read_corpus,
        lambda path: load_dataset(path, None),
        lambda path: load_dataset(None, path),
    ):
        with pytest.raises(InputError, match=r"1 of its 4 files are missing: .*part3\.jsonl"):
            load(tmp_path / "part{0..3}.jsonl")
    assert said(write("{1,2}.json", SAID)) == RIGHT


@pytest.mark.parametrize("empty", [b"", b" \r\n", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("kind", ["tar", "unpacked", "sidecars"])
def test_an_empty_text_is_a_photo_without_a_caption(write, tmp_path, kind, empty):
    members = {n: one for n, one in MEMBERS.items() if kind != "sidecars" or "json" not in n} | {
        "11.txt": empty
    }
    for name, content in ({"0.tar": tar(members)} if kind == "tar" else members).items():
        write(f"set/{name}", content)
    dataset = load_dataset(tmp_path / "set", tmp_path / "set")
    assert (truth_of(dataset.images), dataset.rejected) == (RIGHT | {"11": []}, [])
    assert "1 of 3 images have no references" in dataset.warnings[-1]
    assert list(read_corpus(tmp_path / "set")) == list(SAID.values())[1:]
    assert {key: "".join(texts) for key, texts in said(tmp_path / "set").items()} == SAID | {"11": ""}


def test_a_missing_text_is_not_replaced_by_the_alt_text(write):
    path = write("0.tar", tar({name: one for name, one in MEMBERS.items() if name != "52.txt"}))
    assert list(said(path)) == ["11", "93"]


def test_a_row_with_several_photos_is_refused(tmp_path):
    pq.write_table(
        pa.table({"images": [[jpeg(7), jpeg(8)]], "caption": ["Two."]}), path := tmp_path / "a.parquet"
    )
    with pytest.raises(InputError, match="row 1: 'images' has 2 photos"):
        load_dataset(path, None)

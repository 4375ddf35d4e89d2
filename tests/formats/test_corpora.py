import errno
import gzip
import tracemalloc
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from capscope.api import import_run
from capscope.base.errors import InputError
from capscope.formats.corpora import read_corpus


def test_lines_are_captions_whatever_they_look_like(write):
    lines = ["[sign] on a wall", "1,000 birds", '"stop', "caption", "a\u2028b", "1,000 birds"]
    corpus = read_corpus(write("phrases.txt", "\ufeff" + "\r\n\r\n".join(lines)))
    assert list(corpus) == list(corpus) == lines


def test_a_line_past_the_limit_is_rejected_by_number(write):
    corpus = read_corpus(write("phrases.txt", f"a dog\n\n{'x' * 50_001}\na cat"))
    assert list(corpus) == ["a dog", "a cat"]
    assert [rejection.record for rejection in corpus.rejected] == ["line 3"]


@pytest.mark.parametrize(
    ("name", "content"), [("a.json", '["a, b", "c"]'), ("a.csv", 'n,Text\n1,"a, b"\n2,c')]
)
def test_a_corpus_needs_no_ids(write, name, content):
    assert list(read_corpus(write(name, content))) == ["a, b", "c"]


@pytest.mark.parametrize("header", ["image_id,split", "Our data,\n\nn;legend;split"])
def test_a_row_is_not_taken_for_the_header_of_a_corpus(write, header):
    rows = "1,test\n2,train" if "image_id" in header else "1;a dog;test\n2;a cat;train"
    with pytest.raises(InputError, match="--training-column caption=NAME"):
        list(read_corpus(write("a.csv", f"{header}\n{rows}")))


def test_a_corpus_under_a_title_may_have_a_vague_name_for_its_captions(write):
    assert list(read_corpus(write("a.csv", "Our data,\n,\nn,label\n1,a dog"))) == ["a dog"]


def test_a_missing_file_is_refused_before_iteration(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_corpus(tmp_path / "gone.txt")


def test_a_large_document_is_streamed(write):
    path = write("regions.json", [{"id": n, "regions": [{"phrase": "x" * 4000}] * 10} for n in range(500)])
    tracemalloc.start()
    count = sum(1 for _ in read_corpus(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 5000
    assert peak < path.stat().st_size / 2


@pytest.mark.parametrize(
    ("name", "character", "limit"),
    [("a.json.gz", b" ", "200 times its size"), ("a.txt.gz", b"x", "characters")],
)
def test_endless_content_is_refused(write, name, character, limit):
    path = write(name, gzip.compress(character * 1_000_000) * 100)
    with pytest.raises(InputError, match=limit):
        list(read_corpus(path))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-32"])
def test_other_encodings_are_refused(write, encoding):
    with pytest.raises(InputError, match=r"c\.txt: not UTF-8 text; save it with the UTF-8 encoding$"):
        list(read_corpus(write("c.txt", "a café\n".encode(encoding))))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_its_mark_is_read_rightly_or_refused(write, encoding):
    assert list(read_corpus(write("c.txt", "a dog\na cat\n".encode(encoding)))) == ["a dog", "a cat"]
    for text in ("рыжая собака\n", "собака\n"):
        with pytest.raises(InputError, match="control codes; save the file as UTF-8 text"):
            list(read_corpus(write("c.txt", text.encode(encoding))))


def test_a_mark_and_a_stray_nul_are_still_utf8(write):
    assert list(read_corpus(write("c.txt", "\ufeffa red café\0\na dog\n"))) == ["a red café", "a dog"]


def test_a_fault_of_the_disk_does_not_reject_a_file_of_a_folder(write, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.EIO, "fault")

    corpus = read_corpus(write("corpus/a.txt", "a dog").parent)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="fault"):
        patch.setattr(Path, "open", fail)
        list(corpus)


def karpathy(*splits):
    images = [{"filename": f"{one}.jpg", "split": one, "sentences": [{"raw": f"a {one}"}]} for one in splits]
    return {"images": images}


def test_a_file_with_splits_means_its_training_splits(write, tmp_path):
    path = write("karpathy.json", karpathy("test", "train", "val", "restval"))
    assert list(read_corpus(path)) == ["a train", "a restval"]
    assert list(read_corpus(path, split="val, Test")) == ["a test", "a val"]
    with pytest.warns(UserWarning, match="test, val are no training captions"):
        said, own = {"1": "a train", "2": "a test"}, {"warehouse": tmp_path / "w", "executor": "inline"}
        assert import_run(said, training_captions=path, **own).findings["distance_0_percent"] == 50


@pytest.mark.parametrize(
    "files",
    [
        {"c.csv": "caption,subset\na dog,Train\na cat,Test"},
        {"c.csv": "caption,split\na dog,\na cat,test"},
        {"c.json": [{"text": "a dog", "meta": {"set": "train"}}, {"text": "a cat", "meta": {"set": "val"}}]},
        {"c.json": {"train": ["a dog"], "test": ["a cat"]}},
        {"c.json": {"train": [{"image": "a", "text": "a dog"}], "dev": [{"image": "b", "text": "a cat"}]}},
        {"train-00000-of-00001.csv": "caption\na dog", "test-00000-of-00001.csv": "caption\na cat"},
        {"captions_train2014.json": ["a dog"], "captions_val2014.json": ["a cat"]},
        {"train/1.txt": "a dog", "validation/2.txt": "a cat"},
    ],
)
def test_splits_are_told_by_columns_keys_and_file_names(write, tmp_path, files):
    paths = [write(f"corpus/{name}", content) for name, content in files.items()]
    corpus = read_corpus(paths[0] if len(paths) == 1 else tmp_path / "corpus")
    assert list(corpus) == ["a dog"] and "are no training captions" in corpus.warnings[-1]


def test_a_name_that_only_looks_like_a_split_leaves_nothing_out(write, tmp_path):
    for name in ("train_station.txt", "test_tube.txt", "test_1.txt"):
        write(f"corpus/{name}", "a dog")
    assert len(list(read_corpus(tmp_path / "corpus"))) == 3
    assert len(list(read_corpus(write("c.csv", "caption,subset\na dog,pets\na car,traffic")))) == 2


def test_splits_of_unknown_meaning_are_asked_about(write):
    assert list(read_corpus(write("one.json", karpathy("fold1")))) == ["a fold1"]
    with pytest.raises(InputError, match="fold1, fold2; name those for training"):
        list(read_corpus(write("two.json", karpathy("fold1", "fold2"))))


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False}])
def test_parquet_that_unpacks_past_the_limit_is_refused(tmp_path, options):
    with pq.ParquetWriter(
        tmp_path / "c.parquet", pa.schema({"caption": pa.string()}), compression="zstd", **options
    ) as writer:
        for _ in range(10):
            writer.write_table(pa.table({"caption": ["a dog " * 8_000] * 200}))
    with pytest.raises(InputError, match="unpacks"):
        next(iter(read_corpus(tmp_path / "c.parquet")))

import errno
import gzip
import tracemalloc
from pathlib import Path

import pytest

from capscope.formats.corpora import read_corpus
from capscope.formats.errors import InputError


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


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("a café\n", name) for name in ("cp1252", "utf-16", "utf-32")),
        *((text, name) for text in ("a dog\n", "рыжая собака\n") for name in ("utf-16-le", "utf-16-be")),
        ("собака\n", "utf-16-le"),
    ],
)
def test_other_encodings_are_refused(write, text, encoding):
    with pytest.raises(InputError, match=r"c\.txt: not UTF-8 text; save it with the UTF-8 encoding$"):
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

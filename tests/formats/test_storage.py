import os
from unittest.mock import patch

from capscope.base import storage
from capscope.base.storage import hash_file, hash_input, hash_value
from capscope.formats.corpora import read_corpus


def test_a_folder_is_hashed_by_the_names_and_contents_of_its_visible_files(write, tmp_path):
    listed = [(name, hash_file(write(f"corpus/{name}", name))) for name in ("a/z.txt", "a.txt", "b.txt")]
    assert hash_input(tmp_path / "corpus") == hash_value(listed)
    write("corpus/.DS_Store", "never read")
    assert hash_input(tmp_path / "corpus") == hash_value(listed)


def test_a_linked_folder_is_hashed_as_it_is_read_even_in_a_cycle(write, tmp_path):
    corpus = write("corpus/a.txt", "a dog").parent
    linked = write("elsewhere/b.txt", "a cat").parent
    (corpus / "more").symlink_to(linked)
    (linked / "back").symlink_to(corpus)
    write("copy/a.txt", "a dog")
    write("copy/more/b.txt", "a cat")
    assert list(read_corpus(corpus)) == ["a dog", "a cat"]
    assert hash_input(corpus) == hash_input(tmp_path / "copy")
    write("elsewhere/b.txt", "a bird")
    assert hash_input(corpus) != hash_input(tmp_path / "copy")


def test_a_large_files_noted_hash_follows_a_change_that_keeps_its_size_and_time(write, monkeypatch):
    monkeypatch.setattr(storage, "_NOTED_BYTES", 0)
    monkeypatch.setattr(storage, "_SETTLED_SECONDS", -1)
    path = write("weights", "one")
    first, status = storage.current_hash(path), path.stat()
    with patch.object(storage, "_hash_of_version", None):
        assert storage.current_hash(path) == first == hash_file(path)
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_text("two")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert storage.current_hash(path) == hash_file(path) != first

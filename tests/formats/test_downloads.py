import hashlib
import random
import subprocess
import sys

import pytest

from capscope.base import fetching as downloads
from capscope.base.errors import InputError
from capscope.base.fetching import (
    SILENT,
    Listener,
    download_path,
    fetch,
    fetch_unpacked,
    fetch_zip,
)
from support.hosts import zipped

URL, NAME = "https://host.invalid/file.zip", "file.zip"
CONTENT = zipped({"inner/a.txt": random.Random(0).randbytes(10_000)})


@pytest.fixture(autouse=True)
def served(hosts, monkeypatch):
    monkeypatch.setattr(downloads, "_RETRY_DELAYS_SECONDS", (0, 0, 0))
    hosts.files["host.invalid/file.zip"] = CONTENT


def test_a_download_says_its_size_and_happens_once(hosts):
    said = []
    path = fetch(URL, NAME, Listener(said.append))
    assert path.read_bytes() == CONTENT
    assert "(0.0 MB)" in said[0]
    assert fetch(URL, NAME, SILENT) == path
    assert len(hosts.requests) == 1


@pytest.fixture
def no_retries(monkeypatch):
    monkeypatch.setattr("capscope.base.fetching._RETRY_DELAYS_SECONDS", ())


def test_an_interrupted_download_is_not_taken_for_whole_and_resumes(hosts, no_retries):
    hosts.cuts = 1
    with pytest.raises(InputError, match="cannot download"):
        fetch(URL, NAME, SILENT)
    assert not download_path(NAME).exists()
    assert fetch(URL, NAME, SILENT).read_bytes() == CONTENT
    assert [start for _, start in hosts.requests] == [0, 999]


def test_a_file_that_changed_meanwhile_starts_again(hosts, no_retries):
    hosts.cuts = 1
    with pytest.raises(InputError):
        fetch(URL, NAME, SILENT)
    hosts.files["host.invalid/file.zip"] = CONTENT[::-1]
    assert fetch(URL, NAME, SILENT).read_bytes() == CONTENT[::-1]


@pytest.mark.parametrize("content", [None, b"<html>Please sign in</html>"])
def test_a_failure_says_what_to_get_and_where_to_put_it(hosts, content):
    hosts.files["host.invalid/file.zip"] = content
    with pytest.raises(InputError) as error:
        fetch_zip(URL, NAME, SILENT)
    [line] = str(error.value).splitlines()
    assert "host.invalid/file.zip" in line
    assert line.endswith(str(download_path(NAME)))
    download_path(NAME).write_bytes(CONTENT)
    assert (fetch_unpacked(URL, NAME, SILENT) / "inner" / "a.txt").stat().st_size == 10_000


@pytest.mark.parametrize("name", ["../escaped.txt", "inner/../../escaped.txt", "..\\escaped.txt"])
def test_an_archive_cannot_write_outside_its_folder(hosts, tmp_path, name):
    hosts.files["host.invalid/file.zip"] = zipped({"fine.txt": "a", name: "b"})
    with pytest.raises(InputError, match="outside its folder"):
        fetch_unpacked(URL, NAME, SILENT)
    assert not list(tmp_path.rglob("*.txt"))


def test_reading_a_local_file_loads_no_library_that_it_does_not_need(write):
    script = """
import pathlib, sys
import capscope.formats.readers.options
print(sorted({"numpy", "pyarrow"} & sys.modules.keys()))
import capscope.formats.downloads.presets
from capscope.formats.predictions import open_predictions
print(len(list(open_predictions(pathlib.Path(sys.argv[1])))))
print(sorted({"httpx", "filelock", "scipy", "pyarrow"} & sys.modules.keys()))
"""
    command = [sys.executable, "-c", script, write("p.json", {"1": ["a dog"]})]
    assert subprocess.check_output(command, text=True).split() == ["[]", "1", "[]"]


def test_an_archive_with_another_digest_is_refused_unless_it_is_a_mirrors(hosts, monkeypatch):
    said, own = [], f"http://127.0.0.1:{hosts.server_port}/host.invalid/file.zip"
    fetch_zip(URL, "mirrored.zip", Listener(said.append), "0" * 32)
    assert "is not the published file" in said[-1]
    monkeypatch.delenv("CAPSCOPE_MIRROR")
    with pytest.raises(InputError, match="is another file"):
        fetch_zip(own, NAME, SILENT, "0" * 32)
    assert fetch_zip(own, NAME, SILENT, hashlib.md5(CONTENT).hexdigest()).read_bytes() == CONTENT
